// How the window cores fold records without knowing their type: one call for an array of rows and slots.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "weir/operators/windows/window.hpp"
#include "weir/state/table.hpp"

namespace weir {

/// Each subtask has its own. A default-constructed accumulator is an empty one.
class Aggregation {
 public:
  virtual ~Aggregation() = default;

  /// Adds rows[first + i] to accumulators[slots[i]].
  virtual void add(Column& accumulators, std::span<const Slot> slots, const Column& rows, std::size_t first) = 0;
  /// The same for accumulators that come after those in `accumulators`.
  virtual void merge(Column& accumulators, std::span<const Slot> slots, const Column& others, std::size_t first) = 0;
  /// Appends one result for each entry of the chunk.
  virtual void emit(const Window& window, const Table::Chunk& chunk, Column& results) = 0;
};

struct AggregationSpec {
  std::function<std::unique_ptr<Aggregation>()> make;
  const Type* accumulator_type = nullptr;
  bool can_merge = false;
  /// The result is the same however the records are grouped and ordered, so slices and combiners may be used.
  bool any_order = false;
};

}  // namespace weir
