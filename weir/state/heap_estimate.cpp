#include "weir/state/heap_estimate.hpp"

#include <algorithm>

namespace weir {

void HeapEstimate::forget_slots() {
  last_used_ = no_slot;
  last_measured_bytes_ = 0;
  outliers_.clear();
  outlier_bytes_ = 0;
}

std::size_t HeapEstimate::bytes(const Column& values) {
  if (values.type().plain || values.empty()) return 0;
  // Measuring a value may take time in proportion to its size, so large ones are measured less often.
  if (uses_ > std::max(std::min<std::size_t>(values.size() / 8, 1024), last_measured_bytes_ / 4096)) measure(values);
  return values.size() * usual_bytes_ + outlier_bytes_;
}

void HeapEstimate::measure(const Column& values) {
  const auto size_at = [&](Slot slot) { return heap_bytes(values.type(), values.at(slot)); };
  const std::size_t count = std::clamp<std::size_t>(values.size() / 64, 1, 16);
  std::size_t sampled = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto slot = static_cast<Slot>(Key::fold(++samples_, 0x9e3779b97f4a7c15) % values.size());
    if (!outliers_.contains(slot)) sampled += size_at(slot);
  }
  const std::size_t mean = sampled / count;
  // It rises faster than it falls: too low an estimate breaks the budget, and too high a one only spills early.
  usual_bytes_ = mean > usual_bytes_ ? (usual_bytes_ + mean + 1) / 2 : (7 * usual_bytes_ + mean) / 8;
  uses_ = 0;
  last_measured_bytes_ = sampled;
  if (last_used_ >= values.size()) return;

  const std::size_t last = size_at(last_used_);
  last_measured_bytes_ += last;
  if (const auto earlier = outliers_.extract(last_used_)) outlier_bytes_ -= earlier.mapped();
  if (last < 8 * usual_bytes_ + 4096) return;
  outliers_.emplace(last_used_, last);
  outlier_bytes_ += last;
}

}  // namespace weir
