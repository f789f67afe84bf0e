// The relational operators that follow time or order: OVER, ORDER BY, and the interval and temporal joins.
//
// They take and emit frames. A keyed one gets batches whose keys make_keys() made, and one that follows event time gets
// each row's time in Batch::times. A row that is late goes to the late port of its input, with Output::late().
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "weir/operators/graph.hpp"
#include "weir/sql/aggregates/accumulator.hpp"
#include "weir/sql/data/row_codec.hpp"
#include "weir/sql/expression/evaluator.hpp"

namespace weir::sql {

/// One end of an OVER frame, relative to the current row: in rows, or in the units of the first ORDER BY column.
struct FrameBound {
  bool is_unbounded = false;
  Value offset;  // std::int64_t for ROWS, and otherwise of that column's layout; negative precedes; NULL: current row
};

struct OverCall {
  enum class Kind : std::uint8_t { aggregate, row_number, rank, dense_rank, percent_rank, cume_dist, ntile, lag, lead };

  Kind kind = Kind::aggregate;
  std::size_t aggregate = 0;            // its index in the accumulator
  std::size_t argument = 0;             // LAG and LEAD: the column
  std::int64_t count = 1;               // their offset, which is not negative, or NTILE's number
  std::optional<std::size_t> fallback;  // their default, a column of the argument's type
};

/// Emits each row of an input that only appends, followed by a column for each call. Its key is the PARTITION BY.
struct OverSpec {
  enum class Order : std::uint8_t {
    event_time,  // rising; a row is emitted, with its time, once the watermark has reached that
    arrival,     // processing time
    sorted,  // by `order`, when the input has ended. Only this has frames that look ahead, LEAD, NTILE and the like.
  };

  Order kind = Order::sorted;
  RowType input;
  std::vector<SortOrder> order;
  bool is_range = true;  // in the two orders of time, RANGE offsets are milliseconds
  FrameBound lower{.is_unbounded = true};
  FrameBound upper;
  /// Its functions can take rows back unless `lower` is unbounded.
  std::shared_ptr<const Accumulator> accumulator;
  std::vector<OverCall> calls;
  bool wants_only_first = false;  // in event time, of a lone ROW_NUMBER: the other rows need not be emitted

  /// How long after its last row a partition can matter, if not for ever.
  std::optional<Duration> lifetime() const;
};
OperatorFactory over_operator(OverSpec spec);

/// Sorts an input that only appends, in one subtask.
struct SortSpec {
  RowType input;
  std::vector<SortOrder> order;
  /// Rows come out as the watermark passes them, by their time and then by `order`. Otherwise when the input has ended.
  bool follows_time = false;
};
OperatorFactory sort_operator(SortSpec spec);

enum class JoinKind : std::uint8_t {
  inner,
  left,
  right,
  full,
  semi,  // the left rows that have a partner
  anti,  // those that have none
  mark,  // each left row, with a BOOLEAN that says which
};

/// What all joins share. Input 0 is the left. A pair is the left row's columns, then the right's.
struct JoinShape {
  JoinKind kind = JoinKind::inner;
  RowType left;
  RowType right;
  /// Each side's key columns in which a NULL matches nothing.
  std::vector<std::size_t> left_strict_keys;
  std::vector<std::size_t> right_strict_keys;
  /// The rest of the condition, over pairs, for Evaluator::select().
  std::optional<Evaluator> condition;
  /// The columns of a pair that are emitted. In a mark join, the mark is the column after the left's.
  std::vector<std::size_t> output;
};

/// Inner or outer, of inputs that only append, and so does the result: an unmatched row comes when no partner can. A
/// right row's time is within [lower, upper] of the left's. A result bears the later of its times, and the watermark is
/// held back so far that neither of them, nor an unmatched row, is late downstream.
OperatorFactory sql_interval_join_operator(JoinShape shape, Duration lower, Duration upper);

/// Inner or left. Each left row meets the version of its key that was valid at its time, once the watermark has reached
/// that, and keeps its time. Each right row is a new version; a Change::remove ends one, and an update_before is
/// ignored.
OperatorFactory temporal_join_operator(JoinShape shape);

}  // namespace weir::sql
