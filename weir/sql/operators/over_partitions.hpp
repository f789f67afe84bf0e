// Computes the calls of an OVER for rows that come in each partition's order, whatever has put them in that order.
//
// A partition numbers its rows, and keeps those that a frame, LAG or LEAD may still need. Its accumulator slides: each
// row is added once and taken back at most once. Rows lie in pages, the last of which is part of the partition's own
// entry.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/sql/operators/accumulator_steps.hpp"
#include "weir/sql/operators/time_operators.hpp"

namespace weir::sql {

/// Where a row stands in its partition's order.
struct OverPlace {
  std::int64_t rank = 0;
  std::int64_t dense_rank = 0;
  Timestamp moment;        // in the two orders of time
  std::string_view value;  // in a sorted RANGE with an offset: the ORDER BY column, packed. It lies in the row's page.
};
WEIR_RECORD(OverPlace, rank, dense_rank, moment)

struct OverRow {
  std::string_view bytes;
  Timestamp time;
  std::uint64_t origin = 0;
  OverPlace place;
};

struct OverPartition {
  std::int64_t total = 0;  // known only for a sorted input
  // How many of its rows have come, and how far each use of them has got.
  std::int64_t arrived = 0;
  std::int64_t added = 0;
  std::int64_t taken_back = 0;
  std::int64_t peers_end = 0;
  std::int64_t emitted = 0;
  std::int64_t dropped = 0;
  OverPlace last;
  std::string last_order;
  std::int64_t accumulator = 0;  // its sub-key: 0, unless the key's last partition had yet to let go of that
  std::string page;              // the rows that it keeps of the page that is being filled
};
WEIR_RECORD(OverPartition, total, arrived, added, taken_back, peers_end, emitted, dropped, last, last_order,
            accumulator, page)

class OverPartitions {
 public:
  OverPartitions(OperatorContext& context, OverSpec spec, Output& output, Stamps& stamps);

  const OverSpec& spec() const { return spec_; }
  void prefetch(std::span<const Key> keys);
  /// For a sorted input whose rows have not been counted: the next one to be pushed is the partition's last.
  void expect_last(const Key& key) {
    auto& partition = partitions_.value<OverPartition>(partitions_.change(key));
    partition.total = partition.arrived + 1;
  }
  /// For a sorted input: counts a row, before the first is pushed.
  void expect(const Key& key) { ++partitions_.value<OverPartition>(partitions_.change(key)).total; }
  /// Rows with the same `order` are peers. In the orders of time, `awaits_peer` says that another is about to come.
  /// Returns whether it is the partition's first.
  bool push(const Key& key, const OverRow& row, std::string_view order, bool awaits_peer);
  /// The last push has more to do, and resume() must be called before anything else but settle().
  bool has_backlog() const { return has_backlog_; }
  void resume();

  /// Drops a partition whose lifetime is over at `now`, or else returns when it will be.
  std::optional<Timestamp> expire(const Key& key, Timestamp now, Duration lifetime);
  void forget(const Key& key);

  /// Emits the rows that are complete. Call it at the end of each turn.
  void settle();

 private:
  /// Where one partition's work goes on.
  struct Cursor {
    const Key& key;
    OverPartition& partition;
    Slot accumulator;
    // The last two rows that were read, since the current row and a frame's edge are asked for again and again.
    mutable std::array<std::int64_t, 2> numbers{-1, -1};
    mutable std::array<OverRow, 2> rows{};
  };

  void advance(const Key& key, Slot slot);
  /// The reference lasts until the next call, and its bytes until the partition changes.
  const OverRow& row_at(const Cursor& cursor, std::int64_t number);
  int compare_with_bound(const Cursor& cursor, std::int64_t number, const OverPlace& current, const FrameBound& bound);
  bool slide_frame(const Cursor& cursor, const OverPlace& current);
  bool look_ahead(const Cursor& cursor, const OverPlace& current);
  void emit_row(const Cursor& cursor, const OverPlace& current);
  void drop_rows(const Cursor& cursor, std::int64_t end);
  void drop_partition(const Cursor& cursor, Slot slot);

  /// What has been gathered for one call that is not an aggregate.
  struct Gathered {
    std::vector<Value> numbers;
    RowBuffer neighbours;
    std::vector<std::uint32_t> without_neighbour;
  };
  Vector take_result(const OverCall& call, Gathered& gathered, const Frame& rows);

  OperatorContext& context_;
  OverSpec spec_;
  Output& output_;
  Stamps& stamps_;
  Table& partitions_;
  Table& full_pages_;
  Table* accumulators_ = nullptr;
  std::optional<AccumulatorSteps> steps_;
  std::int64_t most_lag_ = 0;
  std::int64_t most_lead_ = 0;
  bool needs_peers_end_ = false;

  ByteWriter scratch_;
  bool awaits_peer_ = false;
  bool has_backlog_ = false;
  KeyColumn backlog_key_;
  RowBuffer complete_;
  std::vector<Gathered> gathered_;
  std::vector<Slot> unused_accumulators_;  // erased once the steps have run
};

}  // namespace weir::sql
