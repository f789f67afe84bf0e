// A script as it is written. The parser and the Table API both make these; nothing in them is resolved yet.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/sql/data/value.hpp"

namespace weir::sql::ast {

struct ScriptText {
  std::string name;  // such as its path
  std::string text;
};

/// A place in a script, or nowhere.
struct Position {
  std::shared_ptr<const ScriptText> script;
  std::size_t offset = 0;
};

/// "NAME:LINE:COLUMN: ", or nothing for nowhere.
std::string locate(const Position& position);
/// Throws a usage error: "NAME:LINE:COLUMN: message", then the line with a caret under the place.
[[noreturn]] void fail(const Position& position, const std::string& message);

struct Name {
  std::string text;  // as written, without quotes: names are case-sensitive
  Position position;
};

struct Expression;
struct Query;
struct TableRef;
using Expr = std::shared_ptr<const Expression>;
using QueryPtr = std::shared_ptr<const Query>;
using TablePtr = std::shared_ptr<const TableRef>;

struct OrderItem {
  Expr value;
  bool descending = false;
  std::optional<bool> nulls_first;
};

struct FrameEnd {
  enum class Kind : std::uint8_t { unbounded_preceding, preceding, current_row, following, unbounded_following };

  Kind kind = Kind::current_row;
  Expr offset;
};

struct WindowSpec {
  Position position;
  std::optional<Name> base;  // a window of the WINDOW clause
  std::vector<Expr> partition_by;
  std::vector<OrderItem> order_by;
  bool has_frame = false;
  bool is_range = true;
  FrameEnd lower{FrameEnd::Kind::unbounded_preceding};
  FrameEnd upper;
};

struct Expression {
  enum class Kind : std::uint8_t {
    literal,   // `value` of `type`. Numbers are INT, BIGINT, DECIMAL or DOUBLE, as written; text is STRING
    name,      // `path`, such as t.address.city
    star,      // * or t.* (`path`), in a select list
    call,      // `function`, as functions.hpp spells it; COUNT(*) has no arguments. BETWEEN, and a CASE with an
               // operand, come as comparisons. CURRENT_DATE and its kin are calls, and (a, b) is ROW(a, b).
    cast,      // of arguments[0] to `type`; `function` is CAST or TRY_CAST
    exists,    // `query`
    in_query,  // `arguments`, one for each column of `query`
    subquery,  // `query`, as a scalar
  };

  Kind kind = Kind::literal;
  Position position;
  Value value;
  DataType type;
  std::vector<Name> path;
  std::string function;  // in upper case
  std::vector<Expr> arguments;
  bool is_distinct = false;
  Expr filter;
  std::optional<WindowSpec> over;
  QueryPtr query;
};

struct Option {
  Name key;
  std::string value;
};

struct TableRef {
  enum class Kind : std::uint8_t {
    table,     // `name`, without a catalog and database
    file,      // FROM 'path', in `name`
    query,     // `query`, also for VALUES
    join,      // `left`, `right`, `join`, and a condition, USING or NATURAL; a comma is an inner join without any
    unnest,    // arguments[0]
    function,  // LATERAL TABLE(name(arguments)), with `name` in upper case
    window,    // TUMBLE, HOP, CUMULATE or SESSION (`name`) of `left` by `time_column`; `arguments` are the intervals in
               // their positional order, and `partition_by` is SESSION's
  };
  enum class Join : std::uint8_t { inner, left, right, full };

  Kind kind = Kind::table;
  Position position;
  Name name;
  std::optional<Name> alias;
  std::vector<Name> column_aliases;
  std::vector<Option> hinted_options;  // from an OPTIONS hint; other hints are comments
  Expr as_of;                          // FOR SYSTEM_TIME AS OF
  QueryPtr query;
  TablePtr left;
  TablePtr right;
  Join join = Join::inner;
  Expr condition;
  std::vector<Name> using_columns;
  bool is_natural = false;
  bool is_lateral = false;  // a query that can name the columns of the tables before it
  std::vector<Expr> arguments;
  bool has_ordinality = false;
  Name time_column;
  std::vector<Name> partition_by;
};

struct SelectItem {
  Expr value;
  std::optional<Name> alias;
};

struct NamedQuery {
  Name name;
  std::vector<Name> columns;
  QueryPtr query;
};

struct Query {
  enum class Kind : std::uint8_t { select, values, union_of, intersect, except };

  Kind kind = Kind::select;
  Position position;
  std::vector<NamedQuery> with;

  bool is_distinct = false;  // SELECT DISTINCT, or a set operation without ALL
  std::vector<SelectItem> items;
  TablePtr from;
  Expr where;
  /// ROLLUP, CUBE and GROUPING SETS are spelt out. A plain GROUP BY is one set, and there is none without GROUP BY.
  std::vector<std::vector<Expr>> grouping_sets;
  Expr having;
  std::vector<std::pair<Name, WindowSpec>> windows;
  Expr qualify;

  std::vector<std::vector<Expr>> rows;  // of VALUES
  std::vector<QueryPtr> operands;       // of a set operation: two or more, from left to right

  std::vector<OrderItem> order_by;
  std::optional<std::int64_t> limit;
  std::int64_t offset = 0;
};

struct ColumnDefinition {
  Name name;
  DataType type;
  bool is_not_null = false;
  Expr computed;
  std::string computed_text;  // as written
  std::optional<std::string> metadata_key;
  bool is_virtual = false;
  std::string comment;
};

struct Watermark {
  Name column;
  Expr value;
  std::string text;  // of the value, as written
};

struct LikeClause {
  enum class Way : std::uint8_t { including, excluding, overwriting };

  Name table;
  /// Each with ALL, CONSTRAINTS, GENERATED, METADATA, OPTIONS, PARTITIONS or WATERMARKS, in the order written.
  std::vector<std::pair<Way, std::string>> features;
};

struct Statement {
  enum class Kind : std::uint8_t {
    create_table,  // with a `query` for CREATE TABLE AS
    create_view,   // `name`, `column_names`, `query`
    drop_table,
    drop_view,
    set,            // `options`, which is empty for a bare SET
    reset,          // `name`, which is empty for all
    insert,         // `name`, `column_names`, `query`; `options` from a hint, and `partition` for static values
    query,          // a bare SELECT
    group,          // a statement set, in either syntax: `statements`
    show,           // `name` is what follows SHOW, such as TABLES or CURRENT CATALOG
    show_create,    // of the table or view `name`
    describe,       // also SHOW COLUMNS FROM
    describe_file,  // the path is `name`
    explain,        // statements[0]
  };

  Kind kind = Kind::query;
  Position position;
  std::string text;  // as written
  Name name;
  bool is_conditional = false;  // IF EXISTS or IF NOT EXISTS
  std::vector<ColumnDefinition> columns;
  std::optional<Watermark> watermark;
  std::vector<Name> primary_key;
  std::vector<Name> partition_keys;
  std::vector<Option> options;
  std::optional<LikeClause> like;
  std::vector<Name> column_names;
  std::vector<std::pair<Name, Expr>> partition;
  bool overwrites = false;
  QueryPtr query;
  std::vector<Statement> statements;
  bool is_temporary = false;
  std::optional<Option> pattern;  // of SHOW; its key is LIKE or ILIKE, perhaps after NOT
};

}  // namespace weir::sql::ast
