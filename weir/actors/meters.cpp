#include "weir/actors/meters.hpp"

#include <algorithm>
#include <cmath>

#include "weir/state/schema.hpp"

namespace weir {
namespace {

OperatorVitals::Role role_of(const Node& node) {
  using enum OperatorVitals::Role;
  if (node.source) return source;
  if (node.sink) return node.saves_late ? late_sink : sink;
  if (node.is_helper) return helper;
  return node.is_transform ? transform : other;
}

double per_second(std::uint64_t count, Instant::duration interval) {
  return count == 0 ? 0 : static_cast<double>(count) / std::max(std::chrono::duration<double>(interval).count(), 1e-3);
}

}  // namespace

void KeySample::take_from(const KeyColumn& keys) {
  constexpr std::size_t from_each_batch = 4;
  constexpr std::size_t longest_kept = 200;
  for (std::size_t taken = 0; taken < std::min(keys.size(), from_each_batch); ++taken) {
    // Not a fixed stride, which keys that take turns would fool.
    const Key& key = keys[Key::fold(count_ + 1, 0x9e3779b97f4a7c15) % keys.size()];
    Taken& place = ring_[count_++ % ring_.size()];
    place.hash = key.hash();
    place.is_whole = key.bytes().size() <= longest_kept;
    if (place.is_whole) place.bytes = key.bytes();
  }
}

void KeySample::describe(const Node& node, OperatorVitals& vitals) const {
  constexpr std::size_t fewest = 32;
  constexpr double least_share = 0.4;
  const auto sample = std::span(ring_).first(std::min<std::size_t>(count_, ring_.size()));
  if (sample.size() < fewest) return;
  const auto occurrences = [&](const Taken& taken) { return std::ranges::count(sample, taken.hash, &Taken::hash); };
  const Taken& commonest = *std::ranges::max_element(sample, {}, occurrences);
  const double share = static_cast<double>(occurrences(commonest)) / static_cast<double>(sample.size());
  if (share < least_share) return;
  vitals.commonest_key_share = share;
  if (!commonest.is_whole) {
    vitals.commonest_key = "(too long to show)";
  } else if (KeyArena arena; node.key_text) {
    vitals.commonest_key = node.key_text(arena.make(commonest.bytes));
  } else {
    vitals.commonest_key = render_key(schema_of(*node.key_type), commonest.bytes);
  }
}

OperatorMeter::OperatorMeter(const Node& node) : node_(node), now_{.name = node.name, .role = role_of(node)} {}

void OperatorMeter::on_input(const Batch& batch) {
  now_.rows_in += batch.size();
  if (!batch.marks.empty() && !node_.assigns_time) now_.watermark = batch.marks.back().time;
  if (node_.key_type != nullptr && !node_.is_helper) keys_.take_from(batch.keys);
}

void OperatorMeter::on_step(const Counters& before, const Counters& after) {
  now_.late_rows += after.late_saved + after.late_handled - before.late_saved - before.late_handled;
  if (node_.source) now_.rows_in += after.records_in - before.records_in;
}

void OperatorMeter::on_output(const Batch& batch, std::size_t port) {
  if (port == 0 || node_.has_side_outputs) now_.rows_out += batch.size();
  if (!batch.marks.empty() && (node_.assigns_time || node_.source)) now_.watermark = batch.marks.back().time;
}

OperatorVitals OperatorMeter::read(Instant::duration interval) {
  if (now_.rows_out > rows_out_before_) {
    now_.fruitless_rows = 0;
    now_.fruitless_for = {};
  } else if (now_.rows_in > rows_in_before_) {
    now_.fruitless_rows += now_.rows_in - rows_in_before_;
    now_.fruitless_for += std::chrono::floor<Duration>(interval);
  }
  OperatorVitals vitals = now_;
  vitals.rows_in_per_second = per_second(now_.rows_in - std::exchange(rows_in_before_, now_.rows_in), interval);
  vitals.rows_out_per_second = per_second(now_.rows_out - std::exchange(rows_out_before_, now_.rows_out), interval);
  if (vitals.rows_in_per_second > 0) keys_.describe(node_, vitals);
  charged_ = {};
  return vitals;
}

Instant::duration TaskMeter::change_to(Activity activity, Instant now) {
  const Instant::duration lasted = now - std::exchange(since_, now);
  spent_[static_cast<std::size_t>(std::exchange(activity_, activity))] += lasted;
  if (activity != Activity::idle) stir(now);
  return lasted;
}

void TaskMeter::stir(Instant now) {
  has_stirred_ = true;
  if (!std::exchange(is_at_rest_, false)) return;
  start(now);
  spent_ = {};
}

Instant::duration TaskMeter::read(Instant now, Vitals& vitals) {
  change_to(activity_, now);
  const Instant::duration length = now - std::exchange(began_, now);
  vitals.busy = share_of(spent_[static_cast<std::size_t>(Activity::busy)], length);
  vitals.back_pressure = share_of(spent_[static_cast<std::size_t>(Activity::back_pressured)], length);
  spent_ = {};
  is_at_rest_ = !std::exchange(has_stirred_, false);
  return length;
}

double share_of(Instant::duration part, Instant::duration whole) {
  if (whole <= Instant::duration::zero()) return 0;
  return std::round(100.0 * static_cast<double>(part.count()) / static_cast<double>(whole.count())) / 100;
}

}  // namespace weir
