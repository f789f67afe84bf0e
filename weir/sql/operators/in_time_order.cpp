#include "weir/sql/operators/in_time_order.hpp"

#include <algorithm>

namespace weir::sql {
namespace {

constexpr std::size_t rows_fetched_together = 128;
// It also bounds what a barrier waits for.
constexpr std::size_t most_queued_bytes = std::size_t{16} << 20U;

}  // namespace

InTimeOrder::InTimeOrder(OperatorContext& context, const RowType& input, bool has_ttl)
    : FrameOperator(context),
      stored_(declare_rows(context, "waiting rows", input)),
      queue_limit_(std::min(context.state().memory_budget() / 16, most_queued_bytes)),
      ttl_(context.settings().state_ttl) {
  if (has_ttl && ttl_ > Duration::zero()) last_written_ = &context.state().table("last written", type_of<Timestamp>());
}

void InTimeOrder::wait_for_watermark(const Batch& batch, std::size_t row) {
  const TimePlace place = new_place(batch.times[row]);
  if (queue_.memory_bytes() >= queue_limit_) return hold(stored_, key_of(batch, row), place, held_row(batch, row));
  queue_.push(key_of(batch, row), place, origin_of(batch, row), bytes_of(batch, row));
}

void InTimeOrder::on_barrier(const Barrier& barrier) {
  while (queue_.earliest()) {
    for (const RowQueue::Row& row : queue_.pop(end_of_time, rows_fetched_together)) {
      hold(stored_, row.key, row.place, {std::string(row.bytes), row.origin});
    }
  }
  FrameOperator::on_barrier(barrier);
}

// Queued rows go first, each after its key's earlier stored ones. The timers then find only stored rows that follow.
bool InTimeOrder::on_time(TimeDomain domain, Timestamp time) {
  return (domain != TimeDomain::event || release_queued(time)) && FrameOperator::on_time(domain, time);
}

bool InTimeOrder::release_queued(Timestamp time) {
  while (!output().should_yield()) {
    if (due_.empty()) {
      due_ = queue_.pop(time, rows_fetched_together);
      if (due_.empty()) return true;
      due_keys_.resize(due_.size());
      std::ranges::transform(due_, due_keys_.begin(), &RowQueue::Row::key);
      prefetch(due_keys_);
    }
    const RowQueue::Row& row = due_.front();
    output().spend(1);
    if (const RowsByTime::Entry* first = stored_.first(row.key); first != nullptr && first->first < row.place) {
      const auto [place, held] = *first;
      stored_.erase(row.key, place);
      const bool awaits_peer = place.first == row.place.first || is_next_stored(row.key, place.first);
      on_due(row.key, {held.bytes, place.first, held.origin, awaits_peer});
    } else {
      due_ = due_.subspan(1);
      const RowQueue::Row* const next = due_.empty() ? queue_.next() : due_.data();
      const bool awaits_peer = (next != nullptr && next->place.first == row.place.first && next->key == row.key) ||
                               (first != nullptr && first->first.first == row.place.first);
      on_due(row.key, {row.bytes, row.place.first, row.origin, awaits_peer});
    }
  }
  return false;
}

bool InTimeOrder::is_next_stored(const Key& key, Timestamp time) const {
  const RowsByTime::Entry* const next = stored_.first(key);
  return next != nullptr && next->first.first == time;
}

std::optional<Timestamp> InTimeOrder::deadline(TimeDomain domain) const {
  const std::optional<Timestamp> of_timers = FrameOperator::deadline(domain);
  const std::optional<Timestamp> of_queue = domain == TimeDomain::event ? queue_.earliest() : std::nullopt;
  return of_queue ? std::min(*of_queue, of_timers.value_or(end_of_time)) : of_timers;
}

void InTimeOrder::on_timer(TimeDomain /*domain*/, const Key& key, const Timer& timer) {
  if (timer.tag == ttl_tag) return forget_if_idle(key, timer.time);
  if (timer.tag == own_tag) return on_own_timer(key, timer.time);
  release(stored_, key, [&](const TimePlace& place, const HeldRow& row) {
    on_due(key, {row.bytes, place.first, row.origin, is_next_stored(key, place.first)});
  });
}

void InTimeOrder::note_write(const Key& key) {
  const Timestamp now = context().environment().now();
  if (last_written_->find(key) == no_slot) set_timer(TimeDomain::processing, key, {saturating_add(now, ttl_), ttl_tag});
  last_written_->value<Timestamp>(last_written_->change(key)) = now;
}

void InTimeOrder::forget_if_idle(const Key& key, Timestamp now) {
  // The timers fire early once the input has ended, and rows may still be waiting then.
  if (is_draining_clock() || last_written_ == nullptr) return;
  const Slot slot = last_written_->find(key);
  const Timestamp end = saturating_add(last_written_->value<Timestamp>(slot), ttl_);
  if (end > now) return set_timer(TimeDomain::processing, key, {end, ttl_tag});
  last_written_->erase(slot);
  forget(key);
}

}  // namespace weir::sql
