#include "weir/operators/per_record_operator.hpp"

#include <algorithm>

namespace weir {

PerRecordOperator::PerRecordOperator(OperatorContext& context, TimeSource source)
    : TimedOperator(context, source),
      event_timers_(context.state(), "event-time timers"),
      processing_timers_(context.state(), "processing-time timers") {}

void PerRecordOperator::open() {
  event_timers_.open();
  processing_timers_.open();
  TimedOperator::open();
}

void PerRecordOperator::set_timer(TimeDomain domain, const Key& key, const Timer& timer) {
  if (domain == TimeDomain::event || !is_draining_clock()) timers(domain).set(key, timer);
}

std::size_t PerRecordOperator::on_rows(Batch& batch, std::size_t first, std::size_t end) {
  constexpr std::size_t rows_ahead = 128;
  if (first == 0) {
    prefetched_ = 0;
    event_timers_.tidy();
    processing_timers_.tidy();
  }
  std::size_t row = first;
  do {
    if (row == prefetched_ && !batch.keys.empty()) {
      prefetched_ = std::min(batch.size(), row + rows_ahead);
      prefetch_all(batch.keys.span().subspan(row, prefetched_ - row));
    }
    on_record(batch, row);
  } while (++row < end && !output().should_yield());
  return row;
}

bool PerRecordOperator::on_time(TimeDomain domain, Timestamp time) {
  const auto upcoming = [this](std::span<const Key> keys) { prefetch_all(keys); };
  while (const std::optional<Timers::Due> due = timers(domain).pop(time, upcoming)) {
    on_timer(domain, due->key, due->timer);
    output().spend(1);
    if (output().should_yield()) return false;
  }
  return true;
}

std::optional<Timestamp> PerRecordOperator::deadline(TimeDomain domain) const {
  return (domain == TimeDomain::event ? event_timers_ : processing_timers_).earliest();
}

void PerRecordOperator::prefetch_all(std::span<const Key> keys) {
  prefetch(keys);
  event_timers_.prefetch(keys);
  processing_timers_.prefetch(keys);
}

}  // namespace weir
