// A query as a graph of relational operators. Columns go by their id, never by position, so that a pass can move or
// drop a node without renumbering anything. A table or a view that is used twice is one node with two readers.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "weir/operators/windows/window_grid.hpp"
#include "weir/sql/connectors/connectors.hpp"
#include "weir/sql/operators/closing_operator.hpp"
#include "weir/sql/operators/time_operators.hpp"
#include "weir/sql/syntax/ast.hpp"

namespace weir::sql {

using ColumnIds = std::vector<ColumnId>;
using ColumnSet = std::set<ColumnId>;

/// The columns of one plan.
class Columns {
 public:
  ColumnId add(std::string name, DataType type);
  /// One that is named after what it holds.
  ColumnId add(const Expr& value) { return add(describe(value), value->type); }
  const NamedType& operator[](ColumnId id) const { return all_[id]; }
  Expr reference(ColumnId id) const { return column(id, all_[id].type); }
  std::string describe(const Expr& value) const;
  std::string describe(const ColumnIds& ids) const;

 private:
  std::deque<NamedType> all_;
};

struct Relation;
using Rel = std::shared_ptr<Relation>;

namespace rel {

/// Its output is the table's stored columns.
struct Scan {
  std::shared_ptr<const StoredTable> table;
  Locale locale;
  bool is_version_history = false;  // a temporal join reads its changes, also in batch mode
  std::vector<Expr> filter;
};

/// Frames that the job's own graph supplies.
struct External {
  std::size_t node = 0;
  std::string name;
  std::optional<ColumnId> event_time;  // the stream's timestamps, if it has any
};

struct Values {
  std::vector<std::vector<Expr>> rows;
};

/// A value for each output column.
struct Project {
  std::vector<Expr> values;
};

struct Filter {
  std::vector<Expr> conditions;
};

struct Watermark {
  ColumnId time = 0;
  Duration delay{0};
  ColumnIds primary_key;
  bool diverts_late_rows = false;
};

/// The rows that the Watermark below has diverted.
struct LateRows {};

/// Adds the watermark as it is when each row comes.
struct CurrentWatermark {
  static constexpr const char* usage =
      "CURRENT_WATERMARK takes a time column with a WATERMARK, of rows that only append";

  ColumnId time = 0;
  ColumnId result = 0;
};

/// Adds each row's windows.
struct Window {
  std::optional<WindowGrid> grid;  // none for sessions
  Duration gap{0};
  std::optional<ColumnIds> partition;  // of sessions; in the older syntax, whatever they are grouped by
  TimeZone zone{"UTC"};                // in which `start` and `end` are shown
  ColumnId time = 0;
  ColumnId start = 0;
  ColumnId end = 0;
  ColumnId last_time = 0;
  bool follows_clock = false;

  bool is_bound(ColumnId id) const { return id == start || id == end || id == last_time; }
};

struct Call {
  BoundAggregate function;  // its arguments are columns
  bool is_distinct = false;
  std::optional<ColumnId> filter;
  ColumnId result = 0;
};

/// Its output is its keys, its calls' results, and the bounds of its window.
struct Aggregate {
  ColumnIds keys;
  std::vector<Call> calls;
  std::optional<Window> window;
  std::string split_for;  // what it and the other parts of a split aggregate compute together
};

struct JoinKey {
  ColumnId left;
  ColumnId right;
  bool matches_null;
};

struct Join {
  enum class Method : std::uint8_t { regular, interval, temporal, lookup };

  JoinKind kind = JoinKind::inner;
  std::vector<Expr> conditions;  // those that are not among `keys`
  ColumnId mark = 0;
  Expr as_of;

  std::vector<JoinKey> keys;
  Method method = Method::regular;
  ColumnId left_time = 0;
  ColumnId right_time = 0;
  Duration lower{0};
  Duration upper{0};
  bool follows_clock = false;  // of an interval join
};

/// For each input, the column that fills each output column.
struct Union {
  std::vector<ColumnIds> sources;
};

struct OrderKey {
  ColumnId column;
  bool descending = false;
  bool nulls_first = true;

  bool operator==(const OrderKey&) const = default;
};

struct WindowCall {
  OverCall::Kind kind = OverCall::Kind::aggregate;
  Call call;  // LAG and LEAD have the value and any default as arguments
  std::int64_t count = 1;
};

struct Over {
  ColumnIds partition;
  std::vector<OrderKey> order;
  bool is_range = true;
  FrameBound lower{.is_unbounded = true};
  FrameBound upper;
  std::vector<WindowCall> calls;
  OverSpec::Order method = OverSpec::Order::sorted;
};

/// Keeps the rows whose rank in their partition is from `first` to `last`.
struct Rank {
  Over ranking;  // with one call
  std::int64_t first = 1;
  std::int64_t last = 1;
  bool prefers_later = false;  // among rows that tie
};

/// Only just below a sink.
struct Sort {
  std::vector<OrderKey> order;
  bool follows_time = false;
};

/// Adds a row for each element of an array or entry of a map.
struct Unnest {
  ColumnId collection = 0;
  ColumnIds parts;
  bool spreads_rows = false;  // the parts are the fields of each element
  std::optional<ColumnId> ordinal;
  bool keeps_empty = false;
};

/// Gives each row `count` times.
struct Repeat {
  ColumnId count = 0;
};

/// A root of the plan. With neither a table nor `prints`, the job's own graph takes the rows.
struct Sink {
  ColumnIds columns;
  RowType row;
  std::shared_ptr<const StoredTable> table;
  bool prints = false;
  bool overwrites = false;
  std::map<std::string, Value> static_partition;
  Locale locale;
};

}  // namespace rel

/// What a column is to time.
struct TimeRole {
  enum class Kind : std::uint8_t { event_time, processing_time, window_start, window_end };

  Kind kind;
  std::string windows;  // which ones

  bool operator==(const TimeRole&) const = default;
};

struct Relation {
  std::variant<rel::Scan, rel::External, rel::Values, rel::Project, rel::Filter, rel::Watermark, rel::LateRows,
               rel::CurrentWatermark, rel::Window, rel::Aggregate, rel::Join, rel::Union, rel::Over, rel::Rank,
               rel::Sort, rel::Unnest, rel::Repeat, rel::Sink>
      op;
  std::vector<Rel> inputs;
  ColumnIds output;
  ast::Position position;
  std::size_t depth = 1;

  // The optimiser's findings.
  std::size_t readers = 0;
  bool is_updating = false;
  Closing closing = Closing::never;  // of a group, a join or a rank
  std::map<ColumnId, TimeRole> roles;
  ColumnSet needed;         // of its output
  bool needs_time = false;  // a reader follows its timestamps and watermarks

  template <class Op>
  Op* as() {
    return std::get_if<Op>(&op);
  }
  template <class Op>
  const Op* as() const {
    return std::get_if<Op>(&op);
  }
  bool has(ColumnId id) const;
  bool has_all(const Expr& value) const;
  bool has_role(ColumnId id, TimeRole::Kind kind) const { return roles.contains(id) && roles.at(id).kind == kind; }
};

/// Throws for a plan that is unreasonably deep.
Rel make_rel(decltype(Relation::op) op, std::vector<Rel> inputs, ColumnIds output, ast::Position position = {});
rel::Project identity_of(const ColumnIds& ids, const Columns& columns);
/// Gives `input` itself if there are no conditions.
Rel filtered(Rel input, std::vector<Expr> conditions);
Rel joined(rel::Join join, Rel left, Rel right, ast::Position position);
Rel grouped(rel::Aggregate aggregate, Rel input, ast::Position position);
/// Gives each of `values` a column of `input`, which gets a projection on top if any has to be computed.
ColumnIds materialize(Rel& input, std::span<const Expr> values, Columns& columns);
/// New columns with the values of `ids`, which it replaces.
Rel renamed(Rel input, ColumnIds& ids, Columns& columns);

/// Of a scan.
ColumnIds primary_key_of(const Relation& node);
ColumnIds concatenated(ColumnIds first, const ColumnIds& second);
bool contains(const ColumnIds& ids, ColumnId id);
ColumnSet columns_of(const Expr& value);
/// `value` with each of `ids` replaced by the value at the same index.
Expr substituted(const Expr& value, const ColumnIds& ids, std::span<const Expr> values);

/// A timestamp column plus a constant.
struct ShiftedTime {
  ColumnId column;
  Duration shift;
};
std::optional<ShiftedTime> as_shifted_time(const Expr& value);

/// Every node once, each after its inputs. It also counts their readers.
std::vector<Rel> inputs_first(std::span<const Rel> roots);

}  // namespace weir::sql
