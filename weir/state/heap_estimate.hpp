// Estimates the memory that a table's values own outside themselves, at a small cost for each use of the table.
#pragma once

#include <cstddef>
#include <map>

#include "weir/core/column.hpp"
#include "weir/state/key_index.hpp"

namespace weir {

/// A random sample gives the usual size. It would miss the few values that grow large because they are used all the
/// time, so the value that was used last is measured too, and counted on its own if it is far larger.
class HeapEstimate {
 public:
  void note_uses(std::size_t count, Slot last) {
    uses_ += count;
    last_used_ = last;
  }
  /// Call it when the values have moved to other slots, or left.
  void forget_slots();
  std::size_t bytes(const Column& values);

 private:
  void measure(const Column& values);

  std::size_t uses_ = 0;  // since the last measurement
  Slot last_used_ = no_slot;
  std::size_t last_measured_bytes_ = 0;
  std::size_t samples_ = 0;
  std::size_t usual_bytes_ = 0;
  std::map<Slot, std::size_t> outliers_;
  std::size_t outlier_bytes_ = 0;
};

}  // namespace weir
