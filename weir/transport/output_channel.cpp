#include "weir/transport/output_channel.hpp"

#include <algorithm>

namespace weir {

std::size_t OutputChannel::full_size() const { return std::clamp<std::size_t>(window_ / 4, 1, batch_size_); }

Batch& OutputChannel::gathering(std::size_t input) {
  if (gathering_.size() > 0 && gathering_.input != input) seal();
  gathering_.input = input;
  return gathering_;
}

void OutputChannel::send_if_full() {
  // A little short will do: topping it up would mean growing its buffers.
  if (gathering_.size() > full_size() * 3 / 4 || gathering_.marks.size() >= batch_size_) seal();
}

void OutputChannel::add(Batch batch) {
  if (batch.size() == 0) return add_marks(batch.marks);
  if (batch.size() >= full_size() / 2) seal();
  if (gathering_.empty()) {
    gathering_ = std::move(batch);
  } else {
    Batch& into = gathering(batch.input);
    for (const Mark& mark : batch.marks) into.marks.push_back({into.size() + mark.row, mark.time});
    into.take_rows(batch, 0, batch.size());
  }
  send_if_full();
}

void OutputChannel::add_marks(const std::vector<Mark>& marks) {
  for (const Mark& mark : marks) gathering_.add_mark(mark.time);
  send_if_full();
}

void OutputChannel::send(Element control) {
  seal();
  waiting_.push_back(std::move(control));
  send_waiting();
}

void OutputChannel::flush() {
  if (waiting_.empty() && has_credit()) seal();
}

void OutputChannel::on_credit(const Credit& credit) {
  batches_in_flight_ -= credit.batches;
  rows_in_flight_ -= credit.rows;
  window_ = credit.window;
  send_waiting();
}

double OutputChannel::load() const {
  const std::size_t rows = rows_in_flight_ + gathering_.size() + waiting_.size() * window_;
  return std::max(static_cast<double>(rows) / static_cast<double>(window_),
                  static_cast<double>(batches_in_flight_ + waiting_.size()) / max_batches_in_flight);
}

void OutputChannel::seal() {
  if (gathering_.empty()) return;
  waiting_.emplace_back(std::exchange(gathering_, {}));
  send_waiting();
}

void OutputChannel::send_waiting() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    if (const Batch* batch = std::get_if<Batch>(&waiting_.front())) {
      if (!has_credit()) return;
      ++batches_in_flight_;
      rows_in_flight_ += batch->size();
    }
    links_->send(receiver_.task, ChannelMessage{receiver_.channel, std::move(waiting_.front())});
  }
}

}  // namespace weir
