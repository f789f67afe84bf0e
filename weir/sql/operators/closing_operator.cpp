#include "weir/sql/operators/closing_operator.hpp"

#include <algorithm>
#include <map>

namespace weir::sql {

ClosingOperator::ClosingOperator(OperatorContext& context, Closing closing)
    : TimedOperator(context, TimeSource::input), closing_(closing), ttl_(context.settings().state_ttl) {
  if (closing != Closing::never || ttl_ == Duration::zero()) return;
  StateRegistry& state = context.state();
  expiry_.emplace(state.table("last written", type_of<Timestamp>()), state);
}

void ClosingOperator::open() {
  if (expiry_) expiry_->timers.open();
  TimedOperator::open();
}

TableFamily& ClosingOperator::tables(const std::string& name, const Type& type) {
  return *families_.emplace_back(&context().state().tables(name, type));
}

void ClosingOperator::emit(Frame frame, std::int64_t space) {
  append_frame(output().rows(), std::move(frame));
  output().stamp(closing_time(space), 0);
}

// It returns `first` until all the pieces that it has made of these rows are done.
std::size_t ClosingOperator::on_rows(Batch& batch, std::size_t first, std::size_t end) {
  if (pending_.empty() && closing_ == Closing::window) {
    split_by_window(batch, first, end);
  } else if (pending_.empty()) {
    Piece& piece = pending_.emplace_back().piece = {{}, batch.keys.span().subspan(first, end - first), batch.input};
    if (batch.rows.block() != nullptr) {
      piece.rows = frame_of(batch.rows).slice(first, end - first);
    } else {
      piece.partials = &batch.rows;
      piece.first_partial = first;
    }
    if (expiry_) note_writes(piece.keys);
  }
  while (!pending_.empty() && !output().should_yield()) {
    Pending& next = pending_.front();
    const std::size_t from = next.next;
    next.next = take(next.piece, from);
    output().spend(next.next - from);
    if (next.next == next.piece.keys.size()) pending_.pop_front();
  }
  return pending_.empty() ? end : first;
}

void ClosingOperator::split_by_window(Batch& batch, std::size_t first, std::size_t end) {
  std::map<Timestamp, std::vector<std::uint32_t>> windows;
  auto current = windows.end();
  for (std::size_t row = first; row < end; ++row) {
    const Timestamp time = batch.times[row];
    if (time <= watermark()) {
      output().late(batch, row);
      continue;
    }
    if (current == windows.end() || current->first != time) current = windows.try_emplace(time).first;
    current->second.push_back(static_cast<std::uint32_t>(row));
  }
  for (const auto& [time, rows] : windows) {
    Pending& pending = pending_.emplace_back();
    for (const std::uint32_t row : rows) pending.own_keys.push_back(batch.keys[row]);
    pending.piece = {frame_of(batch.rows).gather(rows), pending.own_keys, batch.input, to_millis(time)};
  }
}

std::optional<std::int64_t> ClosingOperator::first_space() const {
  std::optional<std::int64_t> first;
  for (const TableFamily* family : families_) {
    if (!family->tables().empty()) first = std::min(first.value_or(INT64_MAX), family->tables().begin()->first);
  }
  return first;
}

bool ClosingOperator::on_time(TimeDomain domain, Timestamp time) {
  if (domain == TimeDomain::processing) return !expiry_ || is_draining_clock() || expire_due(time);
  if (closing_ == Closing::never) return true;
  for (auto space = first_space(); space && closing_time(*space) <= time; space = first_space()) {
    while (!close_some(*space)) {
      output().spend(context().settings().batch_size / 4);
      if (output().should_yield()) return false;
    }
    for (TableFamily* family : families_) family->drop(*space);
  }
  return true;
}

std::optional<Timestamp> ClosingOperator::deadline(TimeDomain domain) const {
  if (domain == TimeDomain::processing) return expiry_ ? expiry_->timers.earliest() : std::nullopt;
  const std::optional<std::int64_t> space = closing_ == Closing::never ? std::nullopt : first_space();
  return space ? std::optional(closing_time(*space)) : std::nullopt;
}

void ClosingOperator::note_writes(std::span<const Key> keys) {
  const Timestamp now = context().environment().now();
  slots_.resize(keys.size());
  expiry_->last_written.change(keys, slots_.data());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const bool is_new = std::exchange(expiry_->last_written.value<Timestamp>(slots_[index]), now) == Timestamp{};
    if (is_new) expiry_->timers.set(keys[index], {saturating_add(now, ttl_)});
  }
}

bool ClosingOperator::expire_due(Timestamp now) {
  while (const std::optional<Timers::Due> due = expiry_->timers.pop(now)) {
    const Slot slot = expiry_->last_written.change(due->key);
    const Timestamp written = expiry_->last_written.value<Timestamp>(slot);
    if (expire(due->key, written, now - ttl_)) {
      // A key that stays in use is looked at again, so that its old rows go too. A row may be stamped later than its
      // key, and a timer at or before `now` would then fire here for ever.
      expiry_->timers.set(due->key, {std::clamp(written + ttl_, now, now + ttl_ / 2) + Duration{1}});
    } else {
      expiry_->last_written.erase(slot);
    }
    output().spend(1);
    if (output().should_yield()) return false;
  }
  return true;
}

}  // namespace weir::sql
