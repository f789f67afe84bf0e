// Resolves the names and types of queries, and turns them into relations. One binder serves one job, so that its
// statements share the tables and views that they read.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "weir/core/settings.hpp"
#include "weir/sql/plan/catalog.hpp"
#include "weir/sql/plan/relation.hpp"

namespace weir::sql {

class SelectBinder;

/// A column as a query can name it.
struct Visible {
  std::string table;
  std::string name;
  ColumnId id = 0;
  bool needs_table = false;  // USING has merged it with its twin
};

/// What a FROM clause, or a part of one, gives.
struct BoundFrom {
  Rel rel;
  std::vector<Visible> scope;
  ColumnIds carried;  // if it is correlated: the outer values that each row belongs to
};

struct BoundQuery {
  Rel rel;
  ColumnIds columns;
  std::vector<std::string> names;
  ColumnIds carried;                 // if it is correlated: the outer values that each row belongs to
  std::vector<rel::OrderKey> order;  // which only a sink heeds
  bool has_one_row_at_most = false;  // for each combination of those
};

/// How a subquery reaches the query around it. It is joined to the `domain`, the distinct combinations of the outer
/// values that it uses, which turns any correlation into a plain join.
struct Correlation {
  SelectBinder& outer;
  std::vector<Expr> values;  // outer columns
  ColumnIds ids;             // the same, in the domain
  Rel domain;                // null in the first pass, which only finds the values
  std::size_t uses = 0;      // how often a name has led to one of them

  std::set<const ast::TableRef*> users;  // the parts of FROM in which that happened
};

/// Calls `action`, and gives a usage error that it throws the position.
void at_position(const ast::Position& position, FunctionRef<void()> action);

class Binder {
 public:
  /// Takes effect for the statements that follow.
  void use(std::shared_ptr<const Catalog> catalog, Locale locale, StoreOptions stores = {});

  BoundQuery bind_query(const ast::Query& query, Correlation* correlation = nullptr);
  BoundFrom bind_from(const ast::TableRef& table, Correlation* correlation = nullptr);
  /// Gives each row once for each combination of outer values, unless the rows have theirs already.
  void carry(BoundFrom& from, const Correlation* correlation);
  /// A table's columns, computed ones too. It checks their expressions and the watermark.
  BoundFrom bind_table(const TableDefinition& table, std::span<const ast::Option> hints = {});

  // These add a root to the plan, and return it.
  Rel insert(const ast::Statement& statement);
  Rel select(const ast::Query& query, bool prints);

  Columns& columns() { return columns_; }
  const Locale& locale() const { return locale_; }
  const Catalog& catalog() const { return *catalog_; }
  std::vector<Rel>& roots() { return roots_; }

  /// bind_call() and bind_cast() for what the binder makes up.
  Expr call(const std::string& name, std::vector<Expr> arguments) const;
  Expr cast(Expr value, const DataType& type, const ast::Position& position) const;
  /// Puts a Window on top of `input`. `name` is TUMBLE, HOP, CUMULATE or SESSION.
  Rel add_window(Rel input, ColumnId time, const ast::Name& name, std::span<const ast::Expr> intervals);
  /// Applies the query's LIMIT and OFFSET in the result's order.
  void limit(BoundQuery& result, const ast::Query& query);

 private:
  struct CommonTable {
    const ast::NamedQuery* definition;
    BoundFrom bound;
  };

  BoundQuery bind_values(const ast::Query& query);
  BoundQuery bind_set_operation(const ast::Query& query, Correlation* correlation);
  BoundQuery unite(std::span<const BoundQuery> parts, const ast::Position& position);
  BoundQuery subtract_or_intersect(const BoundQuery& left, const BoundQuery& right, const ast::Query& query);

  BoundFrom bind_aliased(const ast::TableRef& table, Correlation* correlation);
  BoundFrom bind_named(const ast::TableRef& table);
  BoundFrom bind_entry(const CatalogEntry& entry, const ast::TableRef& table);
  BoundFrom bind_file(const ast::Name& path);
  BoundFrom bind_join(const ast::TableRef& join, Correlation* correlation);
  BoundFrom join_on(BoundFrom left, BoundFrom right, rel::Join op, const ast::TableRef& join, Correlation* correlation);
  /// Joins the rows that belong to the same outer values.
  BoundFrom join_sides(const BoundFrom& left, const BoundFrom& right, rel::Join op, const ast::TableRef& join);
  BoundFrom join_using(BoundFrom left, BoundFrom right, rel::Join op, const ast::TableRef& join);
  BoundFrom bind_unnest(BoundFrom left, const ast::TableRef& table, const ast::TableRef* join,
                        Correlation* correlation);
  BoundFrom bind_lateral_query(BoundFrom left, const ast::TableRef& join, Correlation* correlation);
  BoundFrom bind_window(const ast::TableRef& table);
  void add_watermark(BoundFrom& bound, const TableDefinition& table);
  void divert_late_rows(const BoundFrom& bound, const ast::Option& option);
  /// A new reader of a table, a view or a common table.
  BoundFrom read(const BoundFrom& shared, const std::string& name);

  Rel add_sink(BoundQuery query, rel::Sink sink, const ast::Position& position);
  Rel write(BoundQuery query, const ast::Statement& statement);

  std::shared_ptr<const Catalog> catalog_;
  Locale locale_;
  StoreOptions stores_;
  Columns columns_;
  std::vector<Rel> roots_;
  std::vector<CommonTable> common_tables_;                                                   // innermost last
  std::map<std::pair<std::shared_ptr<const CatalogEntry>, std::string>, BoundFrom> shared_;  // by entry and time zone
  bool reads_versions_ = false;
  std::size_t nesting_ = 0;
  std::size_t queries_ = 0;
};

/// Gives `from` the name, and its columns theirs.
BoundFrom aliased(BoundFrom from, const std::string& name, std::span<const ast::Name> column_names);
BoundFrom as_from(const BoundQuery& query);

}  // namespace weir::sql
