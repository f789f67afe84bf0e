// The unit in which records move: one message between subtasks, and one virtual call between operators.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weir/core/column.hpp"
#include "weir/core/key.hpp"
#include "weir/core/time.hpp"

namespace weir {

/// A watermark inside a batch. It follows the rows before `row`.
struct Mark {
  std::size_t row;
  Timestamp time;

  bool operator==(const Mark&) const = default;
};

/// `times`, `origins` and `keys` are each either empty or as long as `rows`. Marks rise in both row and time.
struct Batch {
  Column rows;
  std::vector<Timestamp> times;        // on streams that have timestamps
  std::vector<std::uint64_t> origins;  // in batch mode: where each row stood in the input, to break ties in time
  KeyColumn keys;                      // on the way into a keyed operator
  std::vector<Mark> marks;
  std::size_t input = 0;  // which input of the receiving operator this is for

  Batch() = default;
  explicit Batch(const Type& type) : rows(type) {}

  std::size_t size() const { return rows.size(); }
  bool empty() const { return rows.empty() && marks.empty(); }
  Batch copy() const;
  /// Readies a batch without rows for `count` rows of the kind that `model` has.
  void reserve_like(const Batch& model, std::size_t count);
  /// Adds a watermark after the last row.
  void add_mark(Timestamp time) { marks.push_back({rows.size(), time}); }

  /// Moves the rows at the rising `indexes` to the end of this batch, with all that belongs to them but marks.
  void take_rows(Batch& from, std::span<const std::uint32_t> indexes);
  /// The same for the rows [first, first + count).
  void take_rows(Batch& from, std::size_t first, std::size_t count);
  /// As take_rows(), and each of `from`'s marks keeps its place among the rows.
  void take_rows_and_marks(Batch& from, std::span<const std::uint32_t> indexes);

  /// Replaces the rows with `results`, of which row i gave those before `ends[i]`. Times, origins and marks follow.
  void expand(Column results, std::span<const std::uint32_t> ends);
};

}  // namespace weir
