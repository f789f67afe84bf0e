// Estimates the memory that a table's values own outside themselves, at a small cost for each use of the table.
#pragma once

#include <cstddef>
#include <map>

#include "weir/core/column.hpp"
#include "weir/state/key_index.hpp"

namespace weir {

/// A random sample gives the usual size, but would miss a few values that are far larger. Those are looked for among
/// new values and those in use, and counted one by one.
class HeapEstimate {
 public:
  explicit HeapEstimate(const Type& type);

  void note_uses(std::size_t count, Slot last) {
    uses_ += count;
    last_used_ = last;
  }
  void forget(Slot slot) {
    if (const auto outlier = outliers_.extract(slot)) outlier_bytes_ -= outlier.mapped();
  }
  /// The values at the rising slots `kept` have moved to the front, and the others have left.
  void renumber(std::span<const Slot> kept);
  void forget_all();
  std::size_t bytes(const Column& values);

 private:
  std::size_t check_for_outlier(const Column& values, Slot slot);
  void sample(const Column& values);

  bool owns_heap_;
  std::size_t uses_ = 0;  // since the last sample
  Slot last_used_ = no_slot;
  Slot first_new_ = 0;
  std::size_t last_sample_bytes_ = 0;
  std::size_t draws_ = 0;
  std::size_t usual_bytes_ = 0;  // of a value, beyond what outliers_ has for it
  std::map<Slot, std::size_t> outliers_;
  std::size_t outlier_bytes_ = 0;
};

}  // namespace weir
