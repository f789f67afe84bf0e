#include "weir/operators/timed_operator.hpp"

#include <algorithm>

namespace weir {

TimedOperator::TimedOperator(OperatorContext& context, TimeSource source)
    : Operator(context),
      source_(source),
      output_(context),
      stored_(context.state().list(watermark_state_name, type_of<StoredWatermark>(), Scope::all)) {}

void TimedOperator::open() {
  // Key groups that no stored watermark covers come from a subtask that had none yet.
  const GroupRange own = context().state().groups();
  std::uint32_t covered = 0;
  for (const StoredWatermark& stored : stored_.as<StoredWatermark>()) {
    const GroupRange shared = stored.groups.intersection(own);
    if (shared.empty()) continue;
    restored_.push_back({shared, stored.time});
    covered += shared.size();
    highest_restored_ = std::max(highest_restored_, stored.time);
  }
  if (covered == own.size()) lowest_restored_ = std::ranges::min(restored_, {}, &StoredWatermark::time).time;
  // In a stream a closed window stays closed, so after a rescale the keys of a subtask that was behind catch up. In
  // batch mode their records are still to come, so the others wait instead.
  watermark_ = context().subtask().batch_mode ? lowest_restored_ : highest_restored_;
  // Nothing may fire otherwise: a timer that was set in the past waits for the next watermark, as it would have.
  if (lowest_restored_ < watermark_) steps_.push_back({TimeDomain::event, watermark_});
  schedule_wake();
}

void TimedOperator::on_batch(Batch batch) {
  if (source_ == TimeSource::clock) {
    batch.times.clear();
    batch.marks.clear();
    raise_watermark(context().environment().now() - Duration{1});
  }
  // Time can end before the input does, if part of the input has no timestamps.
  if (context().node().needs_end) batch.marks.clear();
  if (batch.times.empty()) batch.times.assign(batch.size(), saturating_add(watermark_, Duration{1}));
  batch_ = std::move(batch);
  next_row_ = 0;
  next_mark_ = 0;
}

void TimedOperator::on_wake() {
  const Timestamp now = context().environment().now();
  if (source_ == TimeSource::clock) raise_watermark(now - Duration{1});
  steps_.push_back({TimeDomain::processing, now});
}

void TimedOperator::on_end() {
  ending_ = true;
  watermark_ = end_of_time;
  // Processing-time timers may set event-time timers.
  steps_ = {{TimeDomain::event, end_of_time}, {TimeDomain::processing, end_of_time}, {TimeDomain::event, end_of_time}};
}

void TimedOperator::on_barrier(const Barrier& /*barrier*/) {
  stored_.clear();
  const auto store = [this](GroupRange groups, Timestamp time) {
    if (!groups.empty() && time != start_of_time) stored_.emplace<StoredWatermark>(groups, time);
  };
  GroupRange rest = context().state().groups();
  for (const StoredWatermark& restored : restored_) {
    if (restored.time <= watermark_) continue;
    store({rest.first, restored.groups.first}, watermark_);
    store(restored.groups, restored.time);
    rest.first = restored.groups.end;
  }
  store(rest, watermark_);
}

void TimedOperator::add_vitals(OperatorVitals& vitals) const {
  if (source_ == TimeSource::input) vitals.watermark = watermark_;
  if (ending_) return;
  if (const std::optional<Timestamp> time = deadline(TimeDomain::event)) {
    const bool needs_end = context().node().needs_end || *time >= end_of_time - Duration{1};
    const Due::Kind kind = has_windows() ? Due::Kind::window : Due::Kind::timer;
    vitals.due = Due{needs_end ? Due::Kind::end_of_input : kind, *time, source_ == TimeSource::clock};
  }
}

void TimedOperator::work() {
  do {
    if (output_.has_deferred()) {
      output_.produce_deferred();
    } else if (steps_.empty()) {
      advance_in_batch();
    } else if (take_step(steps_.front())) {
      steps_.pop_front();
    }
  } while (has_work() && !output_.is_full());
  if (ending_ && !has_work()) on_drained();
  settle();
  output_.flush();
  schedule_wake();
}

bool TimedOperator::take_step(const Step& step) {
  draining_clock_ = draining_clock_ || (ending_ && step.domain == TimeDomain::processing);
  if (!on_time(step.domain, step.time) || output_.has_deferred()) return false;
  if (step.domain == TimeDomain::event && !ending_) pass_mark(step.time);
  return true;
}

void TimedOperator::advance_in_batch() {
  const bool has_mark = next_mark_ < batch_->marks.size();
  const std::size_t end = has_mark ? batch_->marks[next_mark_].row : batch_->size();
  if (next_row_ < end) {
    next_row_ = on_rows(*batch_, next_row_, end);
  } else if (has_mark) {
    const Timestamp time = batch_->marks[next_mark_++].time;
    raise_watermark(time == end_of_time ? time : saturating_add(time, -input_lag_));
  } else {
    batch_.reset();
  }
}

void TimedOperator::raise_watermark(Timestamp time) {
  if (time <= watermark_) return;
  watermark_ = time;
  steps_.push_back({TimeDomain::event, time});
}

void TimedOperator::schedule_wake() {
  Timestamp due = deadline(TimeDomain::processing).value_or(end_of_time);
  if (source_ == TimeSource::clock) {
    due = std::min(due, saturating_add(deadline(TimeDomain::event).value_or(end_of_time), Duration{1}));
  }
  if (due == end_of_time || ending_) return context().wake_at(never);
  // Never for long, since the wall clock may be set meanwhile.
  Environment& environment = context().environment();
  const Timestamp now = environment.now();
  context().wake_at(environment.steady_now() + (std::clamp(due, now, now + std::chrono::minutes{1}) - now));
}

}  // namespace weir
