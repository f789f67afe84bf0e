#include "weir/transport/input_gate.hpp"

#include <algorithm>

namespace weir {
namespace {

// What all channels together may have under way. A barrier waits behind about this much work.
constexpr std::chrono::nanoseconds work_in_flight = std::chrono::milliseconds{50};

}  // namespace

InputGate::InputGate(std::span<const InputChannel> channels, Links& links, std::size_t batch_size, bool aligns)
    : links_(links),
      aligns_(aligns),
      pace_(work_in_flight / std::max<std::size_t>(channels.size(), 1), max_batches_in_flight * batch_size) {
  for (const InputChannel& wiring : channels) {
    channels_.emplace_back().wiring = wiring;
    // A stream without timestamps holds nothing back.
    watermarks_.set_active(watermarks_.add(), wiring.timed);
  }
}

void InputGate::receive(ChannelMessage message) {
  Channel& channel = channels_[message.channel];
  if (channel.queue.empty() && !channel.is_aligning) ready_.push_back(message.channel);
  channel.queue.push_back(std::move(message.element));
}

std::optional<Element> InputGate::next(Instant now) {
  pace_.measure(std::exchange(last_rows_, 0), now - last_taken_);
  lockstep_.update(watermark_, now, !ahead_.empty());
  while (out_.empty()) {
    const auto caught_up = std::ranges::partition(ahead_, [this](std::size_t index) { return is_ahead(index); });
    ready_.insert(ready_.end(), caught_up.begin(), caught_up.end());
    ahead_.erase(caught_up.begin(), caught_up.end());
    if (ready_.empty()) break;
    const std::size_t index = ready_.front();
    ready_.pop_front();
    is_ahead(index) ? ahead_.push_back(index) : take_from(index, now);
  }
  if (out_.empty()) return std::nullopt;
  std::optional<Element> element = std::move(out_.front());
  out_.pop_front();
  return element;
}

bool InputGate::is_ahead(std::size_t index) const {
  const Channel& channel = channels_[index];
  return aligning_ == 0 && channel.wiring.waits_for_time && watermarks_.watermark(index) > lockstep_.limit() &&
         std::holds_alternative<Batch>(channel.queue.front());
}

void InputGate::take_from(std::size_t index, Instant now) {
  Channel& channel = channels_[index];
  Element element = std::move(channel.queue.front());
  channel.queue.pop_front();
  if (const auto* barrier = std::get_if<Barrier>(&element); barrier != nullptr && aligns_) {
    channel.is_aligning = true;
    return take_barrier(*barrier);
  }
  if (!channel.queue.empty()) ready_.push_back(index);
  if (auto* batch = std::get_if<Batch>(&element)) return take_batch(index, std::move(*batch), now);
  if (const auto* barrier = std::get_if<Barrier>(&element)) return take_barrier(*barrier);
  if (const auto* idleness = std::get_if<Idleness>(&element)) {
    channel.is_idle = idleness->idle;
  } else {
    channel.has_ended = true;
  }
  on_status_change(index);
}

void InputGate::take_batch(std::size_t index, Batch batch, Instant now) {
  Channel& channel = channels_[index];
  rows_taken_ += last_rows_ = batch.size();
  last_taken_ = now;
  ++channel.batches_owed;
  channel.rows_owed += batch.size();
  // Credit goes back in bulk, and always before the sender can have run out.
  if (2 * channel.batches_owed >= max_batches_in_flight || 2 * channel.rows_owed >= channel.window) {
    channel.window = pace_.rows();
    links_.send(channel.wiring.sender.task,
                Credit{channel.wiring.sender.channel, std::exchange(channel.batches_owed, 0),
                       std::exchange(channel.rows_owed, 0), channel.window});
  }
  if (!channel.holds_watermark && channel.wiring.team && !batch.marks.empty()) wait_for_team(channel, batch);
  watermarks_.merge(index, batch.marks);
  if (!batch.marks.empty()) watermark_ = batch.marks.back().time;
  if (!batch.empty()) out_.emplace_back(std::move(batch));
}

/// The wall clock can move the watermark of an idle team. It counts once it has come through all of them.
void InputGate::wait_for_team(Channel& channel, Batch& batch) {
  Timestamp least = channel.idle_watermark = batch.marks.back().time;
  for (const Channel& other : channels_) {
    if (other.wiring.team == channel.wiring.team && !other.has_ended) least = std::min(least, other.idle_watermark);
  }
  batch.marks = {{batch.size(), least}};
}

void InputGate::update_activity(std::size_t index) {
  const Channel& changed = channels_[index];
  const auto is_in_team = [&](const Channel& channel) {
    return &channel == &changed || (changed.wiring.team && channel.wiring.team == changed.wiring.team);
  };
  const bool is_active = std::ranges::any_of(
      channels_, [&](const Channel& channel) { return is_in_team(channel) && !channel.is_idle && !channel.has_ended; });
  for (std::size_t member = 0; member < channels_.size(); ++member) {
    Channel& channel = channels_[member];
    if (!is_in_team(channel)) continue;
    channel.holds_watermark = is_active && channel.wiring.timed && !channel.has_ended;
    watermarks_.set_active(member, channel.holds_watermark);
  }
}

void InputGate::take_barrier(const Barrier& barrier) {
  if (++aligning_ < channels_.size()) return;
  aligning_ = 0;
  out_.emplace_back(barrier);
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    if (std::exchange(channels_[index].is_aligning, false) && !channels_[index].queue.empty()) ready_.push_back(index);
  }
}

void InputGate::on_status_change(std::size_t index) {
  const auto is_quiet = [](const Channel& channel) { return channel.is_idle || channel.has_ended; };
  const auto all = [&](const auto& test) { return std::ranges::all_of(channels_, test); };
  const Channel& changed = channels_[index];
  update_activity(index);
  if (all([](const Channel& channel) { return channel.has_ended; })) return void(out_.emplace_back(EndOfInput{}));

  const bool is_timed = !all([](const Channel& channel) { return !channel.wiring.timed; });
  const bool time_has_ended =
      is_timed && all([](const Channel& channel) { return !channel.wiring.timed || channel.has_ended; });
  const bool is_idle = !time_has_ended && (is_timed ? !watermarks_.any_active() : all(is_quiet));
  if (is_idle_ && !is_idle) out_.emplace_back(Idleness{false});
  if (const auto watermark = time_has_ended ? end_of_time : watermarks_.poll(); watermark && changed.wiring.timed) {
    Batch batch;
    batch.add_mark(watermark_ = *watermark);
    out_.emplace_back(std::move(batch));
  }
  if (all([&](const Channel& channel) { return channel.wiring.input != changed.wiring.input || is_quiet(channel); })) {
    out_.emplace_back(InputQuiet{changed.wiring.input});
  }
  if (!is_idle_ && is_idle) out_.emplace_back(Idleness{true});
  is_idle_ = is_idle;
}

}  // namespace weir
