#include "weir/transport/lockstep.hpp"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

// A replay is event time that passes this many times as fast as the clock, for this many periods.
constexpr int replay_speed = 10;
constexpr int periods_of_replay = 3;

}  // namespace

void Lockstep::update(Timestamp watermark, Instant now, bool is_holding) {
  watermark_ = watermark;
  if (now < next_check()) return;
  const Instant::duration elapsed = now - std::exchange(period_began_, now);
  const Timestamp before = std::exchange(watermark_then_, watermark);
  const Duration advance = before == start_of_time ? Duration{0} : time_between(before, watermark);
  if (advance / replay_speed >= std::chrono::floor<Duration>(elapsed)) {
    quick_periods_ = std::min(quick_periods_ + 1, periods_of_replay);
    stride_ = advance;
    least_lead_ -= least_lead_ / 64;
    return;
  }
  quick_periods_ = 0;
  // The input that waits may feed the one that is behind, as in a self-join. It then needs a lead.
  if (is_holding) least_lead_ = 2 * std::min(std::max(least_lead_, stride_), Duration::max() / 2);
}

Timestamp Lockstep::limit() const {
  return quick_periods_ < periods_of_replay ? end_of_time : saturating_add(watermark_, std::max(stride_, least_lead_));
}

}  // namespace weir
