#include "weir/core/watermark_merger.hpp"

#include <algorithm>

namespace weir {

std::size_t WatermarkMerger::add(Timestamp watermark) {
  inputs_.push_back({watermark, true});
  ++active_;
  const bool grows = 2 * inputs_.size() > least_.size();
  if (grows) least_.assign(2 * std::bit_ceil(inputs_.size()), end_of_time);
  for (std::size_t input = grows ? 0 : inputs_.size() - 1; input < inputs_.size(); ++input) update(input);
  return inputs_.size() - 1;
}

void WatermarkMerger::update(std::size_t input) {
  const auto [watermark, active] = inputs_[input];
  if (watermark != end_of_time) highest_ = std::max(highest_, watermark);
  std::size_t node = least_.size() / 2 + input;
  least_[node] = active ? watermark : end_of_time;
  for (node /= 2; node > 0; node /= 2) least_[node] = std::min(least_[2 * node], least_[2 * node + 1]);
}

void WatermarkMerger::set_active(std::size_t input, bool active) {
  if (std::exchange(inputs_[input].active, active) == active) return;
  active ? ++active_ : --active_;
  update(input);
}

void WatermarkMerger::merge(std::size_t input, std::vector<Mark>& marks) {
  std::size_t kept = 0;
  for (const Mark mark : marks) {
    if (mark.time <= inputs_[input].watermark) continue;
    inputs_[input].watermark = mark.time;
    update(input);
    if (const auto risen = poll()) marks[kept++] = {mark.row, *risen};
  }
  marks.resize(kept);
}

std::optional<Timestamp> WatermarkMerger::poll() {
  // An idle input may come back, so only the inputs' unanimous word ends time.
  const bool is_held = any_active() && (least_[1] != end_of_time || active_ == inputs_.size());
  const Timestamp result = is_held ? least_[1] : highest_;
  if (result <= given_) return std::nullopt;
  return given_ = result;
}

}  // namespace weir
