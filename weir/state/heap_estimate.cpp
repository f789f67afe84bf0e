#include "weir/state/heap_estimate.hpp"

#include <algorithm>

namespace weir {
namespace {

bool owns_heap(const Type& type) {
  if (type.kind == Kind::optional) return owns_heap(*type.element);
  if (!has_fields(type.kind)) return !is_fixed_width(type.kind);
  return std::ranges::any_of(type.fields, [](const Field& field) { return owns_heap(*field.type); });
}

}  // namespace

HeapEstimate::HeapEstimate(const Type& type) : owns_heap_(owns_heap(type)) {}

void HeapEstimate::forget_all() {
  last_used_ = no_slot;
  first_new_ = 0;
  last_sample_bytes_ = 0;
  outliers_.clear();
  outlier_bytes_ = 0;
}

void HeapEstimate::renumber(std::span<const Slot> kept) {
  const auto renumbered = [&](Slot slot) {
    return static_cast<Slot>(std::ranges::lower_bound(kept, slot) - kept.begin());
  };
  std::map<Slot, std::size_t> outliers;
  for (const auto& [slot, bytes] : outliers_) outliers.emplace(renumbered(slot), bytes);  // erased ones are forgotten
  outliers_ = std::move(outliers);
  first_new_ = renumbered(first_new_);
  last_used_ = no_slot;
}

std::size_t HeapEstimate::bytes(const Column& values) {
  if (!owns_heap_ || values.empty()) return 0;
  for (; first_new_ < values.size(); ++first_new_) check_for_outlier(values, first_new_);
  // Measuring a value may take time in proportion to its size, so large ones are measured less often.
  if (uses_ > std::max(std::min<std::size_t>(values.size() / 8, 1024), last_sample_bytes_ / 4096)) sample(values);
  return values.size() * usual_bytes_ + outlier_bytes_;
}

/// Returns the value's size.
std::size_t HeapEstimate::check_for_outlier(const Column& values, Slot slot) {
  const std::size_t size = heap_bytes(values.type(), values.at(slot));
  if (size > 8 * usual_bytes_ + 4096) {
    outliers_.emplace(slot, size);
    outlier_bytes_ += size;
  }
  return size;
}

void HeapEstimate::sample(const Column& values) {
  uses_ = 0;
  last_sample_bytes_ = 0;
  if (last_used_ < values.size()) {
    forget(last_used_);
    last_sample_bytes_ = check_for_outlier(values, last_used_);
  }
  const std::size_t count = std::clamp<std::size_t>(values.size() / 64, 1, 16);
  std::size_t uncounted = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto slot = static_cast<Slot>(Key::fold(++draws_, 0x9e3779b97f4a7c15) % values.size());
    const std::size_t size = heap_bytes(values.type(), values.at(slot));
    const auto outlier = outliers_.find(slot);
    uncounted += size - (outlier != outliers_.end() ? std::min(size, outlier->second) : 0);
    last_sample_bytes_ += size;
  }
  // It rises faster than it falls: too low an estimate breaks the budget, and too high a one only spills early.
  const std::size_t mean = uncounted / count;
  usual_bytes_ = mean > usual_bytes_ ? (usual_bytes_ + mean + 1) / 2 : (7 * usual_bytes_ + mean) / 8;
}

}  // namespace weir
