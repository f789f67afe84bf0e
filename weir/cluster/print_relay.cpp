#include "weir/cluster/print_relay.hpp"

namespace weir {

void PrintRelay::on_credit(const protocol::PrintCredit& credit) {
  const std::lock_guard lock(mutex_);
  bytes_in_flight_ -= credit.bytes;
  prints_to_client_ = credit.prints_to_client;
  changed_.notify_all();
}

void PrintRelay::stop_waiting() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  changed_.notify_all();
}

void PrintRelay::print(std::string_view lines) {
  constexpr std::uint64_t max_bytes_in_flight = 1U << 20U;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return bytes_in_flight_ < max_bytes_in_flight || !prints_to_client_ || is_stopping_; });
  if (!prints_to_client_) {
    lock.unlock();
    return ForwardingEnvironment::print(lines);
  }
  bytes_in_flight_ += lines.size();
  protocol::send(network_, job_manager_, protocol::Print{std::string(lines)});
}

}  // namespace weir
