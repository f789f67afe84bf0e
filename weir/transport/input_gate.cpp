#include "weir/transport/input_gate.hpp"

#include <algorithm>
#include <map>

namespace weir {
namespace {

// What all channels together may have under way. A barrier waits behind about this much work.
constexpr std::chrono::nanoseconds work_in_flight = std::chrono::milliseconds{50};

}  // namespace

InputGate::InputGate(std::span<const InputChannel> channels, Links& links, std::size_t batch_size, bool aligns)
    : links_(links),
      aligns_(aligns),
      pace_(work_in_flight / std::max<std::size_t>(channels.size(), 1), max_batches_in_flight * batch_size) {
  std::map<std::size_t, std::size_t> team_indexes;
  for (const InputChannel& wiring : channels) {
    const std::size_t index = watermarks_.add();
    Channel& channel = channels_.emplace_back();
    channel.wiring = wiring;
    channel.team = wiring.team ? team_indexes.try_emplace(*wiring.team, teams_.size()).first->second : teams_.size();
    if (channel.team == teams_.size()) teams_.emplace_back();
    teams_[channel.team].members.push_back(index);
    awake_by_input_.resize(std::max(awake_by_input_.size(), wiring.input + 1));
    set_awake(index, true);
    timed_ += wiring.timed ? 1 : 0;
  }
  open_ = channels_.size();
  open_timed_ = timed_;
}

void InputGate::receive(ChannelMessage message) {
  Channel& channel = channels_[message.channel];
  if (channel.queue.empty() && !channel.is_aligning) ready_.push_back(message.channel);
  channel.queue.push_back(std::move(message.element));
}

std::optional<Element> InputGate::next(Instant now) {
  pace_.measure(std::exchange(last_rows_, 0), now - last_taken_);
  lockstep_.update(watermarks_.given(), now, !ahead_.empty());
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
  const bool was_awake = channel.is_awake();
  const auto* idleness = std::get_if<Idleness>(&element);
  idleness != nullptr ? void(channel.is_idle = idleness->idle) : end_channel(index);
  if (channel.is_awake() != was_awake) set_awake(index, !was_awake);
  on_status_change(channel.wiring);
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
  if (!watermarks_.is_active(index) && channel.wiring.team && !batch.marks.empty()) wait_for_team(channel, batch);
  watermarks_.merge(index, batch.marks);
  if (!batch.empty()) out_.emplace_back(std::move(batch));
}

/// The wall clock can move the watermark of an idle team. It counts once it has come through all of them.
void InputGate::wait_for_team(Channel& channel, Batch& batch) {
  Timestamp least = channel.idle_watermark = batch.marks.back().time;
  for (const std::size_t member : teams_[channel.team].members) {
    if (!channels_[member].has_ended) least = std::min(least, channels_[member].idle_watermark);
  }
  batch.marks = {{batch.size(), least}};
}

void InputGate::take_barrier(const Barrier& barrier) {
  if (++aligning_ < channels_.size()) return;
  aligning_ = 0;
  out_.emplace_back(barrier);
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    if (std::exchange(channels_[index].is_aligning, false) && !channels_[index].queue.empty()) ready_.push_back(index);
  }
}

/// While any of a team is awake, all of it that has timestamps and has not ended holds the watermark back.
void InputGate::set_awake(std::size_t index, bool is_awake) {
  Team& team = teams_[channels_[index].team];
  const bool was_team_awake = team.awake > 0;
  for (std::size_t* count : {&team.awake, &awake_by_input_[channels_[index].wiring.input]}) {
    is_awake ? ++*count : --*count;
  }
  if (was_team_awake == (team.awake > 0)) return;
  for (const std::size_t member : team.members) {
    watermarks_.set_active(member, is_awake && channels_[member].wiring.timed && !channels_[member].has_ended);
  }
}

void InputGate::end_channel(std::size_t index) {
  Channel& channel = channels_[index];
  if (std::exchange(channel.has_ended, true)) return;
  --open_;
  open_timed_ -= channel.wiring.timed ? 1 : 0;
  watermarks_.set_active(index, false);
}

void InputGate::on_status_change(const InputChannel& changed) {
  if (open_ == 0) return void(out_.emplace_back(EndOfInput{}));
  const bool time_has_ended = timed_ > 0 && open_timed_ == 0;
  const bool is_idle =
      timed_ > 0 ? !time_has_ended && !watermarks_.any_active() : std::ranges::max(awake_by_input_) == 0;
  if (is_idle_ && !is_idle) out_.emplace_back(Idleness{false});
  if (const auto watermark = time_has_ended ? end_of_time : watermarks_.poll(); watermark && changed.timed) {
    Batch batch;
    batch.add_mark(*watermark);
    out_.emplace_back(std::move(batch));
  }
  if (awake_by_input_[changed.input] == 0) out_.emplace_back(InputQuiet{changed.input});
  if (!is_idle_ && is_idle) out_.emplace_back(Idleness{true});
  is_idle_ = is_idle;
}

}  // namespace weir
