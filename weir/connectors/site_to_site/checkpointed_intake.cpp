#include "weir/connectors/site_to_site/checkpointed_intake.hpp"

#include <algorithm>

namespace weir::site_to_site {

std::uint64_t CheckpointedIntake::backlog() const {
  const std::lock_guard lock(mutex_);
  std::uint64_t packets = *in_work_;
  for (const auto& transaction : unread_) packets += transaction->packets.size();
  return packets;
}

bool CheckpointedIntake::is_full() const {
  constexpr std::uint64_t most_bytes = std::uint64_t{128} << 20U;
  constexpr std::chrono::seconds longest_wait{5};
  const std::lock_guard lock(mutex_);
  const auto& oldest = read_.empty() ? unread_ : read_;
  return bytes_ >= most_bytes || (!oldest.empty() && Instant::clock::now() - oldest.front()->arrived > longest_wait);
}

bool CheckpointedIntake::store(std::vector<Packet> packets, FunctionRef<bool()> goes_on) {
  const auto transaction = std::make_shared<Transaction>();
  for (const Packet& packet : packets) {
    transaction->bytes += sizeof packet + packet.content.size();
    for (const auto& attribute : packet.attributes) transaction->bytes += sizeof attribute + attribute.second.size();
  }
  transaction->packets = std::move(packets);
  std::unique_lock lock(mutex_);
  bytes_ += transaction->bytes;
  unread_.push_back(transaction);
  wake_();
  constexpr Duration look_up_interval{100};
  while (!changed_.wait_for(lock, look_up_interval, [&] { return transaction->is_durable || is_closed_; })) {
    lock.unlock();
    const bool is_wanted = goes_on();
    lock.lock();
    if (!is_wanted) break;
  }
  // Its sender will bring it again, so a stalled job must not gather a copy from each try.
  if (std::erase(unread_, transaction) > 0) bytes_ -= transaction->bytes;
  return transaction->is_durable;
}

bool CheckpointedIntake::read(SourceOutput& out) {
  const std::lock_guard lock(mutex_);
  if (unread_.empty()) return false;
  std::vector<Packet> packets = std::move(read_.emplace_back(std::move(unread_.front()))->packets);
  unread_.pop_front();
  out.rows().generate<Packet>(packets.size(), [&](std::size_t index) { return std::move(packets[index]); });
  return true;
}

void CheckpointedIntake::on_barrier(std::uint64_t checkpoint) {
  const std::lock_guard lock(mutex_);
  for (const auto& transaction : read_) transaction->checkpoint = std::min(transaction->checkpoint, checkpoint);
}

void CheckpointedIntake::on_checkpoint_complete(std::uint64_t checkpoint) {
  const std::lock_guard lock(mutex_);
  for (; !read_.empty() && read_.front()->checkpoint <= checkpoint; read_.pop_front()) {
    read_.front()->is_durable = true;
    bytes_ -= read_.front()->bytes;
    changed_.notify_all();
  }
}

void CheckpointedIntake::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
}

}  // namespace weir::site_to_site
