#include "weir/connectors/site_to_site/packet_queue.hpp"

#include <algorithm>

namespace weir::site_to_site {

class PacketQueue::QueueLoan final : public Loan {
 public:
  explicit QueueLoan(std::shared_ptr<PacketQueue> queue) : queue_(std::move(queue)) {}
  QueueLoan(const QueueLoan&) = delete;
  QueueLoan& operator=(const QueueLoan&) = delete;
  ~QueueLoan() override {
    if (is_settled_) return;
    const std::lock_guard lock(queue_->mutex_);
    queue_->waiting_.merge(runs);
    queue_->has_more_.notify_all();
  }

  void settle() override {
    if (std::exchange(is_settled_, true)) return;
    {
      const std::lock_guard lock(queue_->mutex_);
      queue_->settled_ += packets.size();
    }
    for (const auto& [place, run] : runs) run.shipment->confirm(run.first, run.end);
  }

  Runs runs;

 private:
  std::shared_ptr<PacketQueue> queue_;
  bool is_settled_ = false;
};

void PacketQueue::add(std::shared_ptr<Shipment> shipment) {
  const std::size_t count = shipment->pieces().size();
  if (count == 0) return;
  const std::lock_guard lock(mutex_);
  waiting_.emplace(std::exchange(added_, added_ + count), Run{std::move(shipment), 0, count});
  has_more_.notify_all();
}

std::uint64_t PacketQueue::backlog() const {
  const std::lock_guard lock(mutex_);
  return added_ - settled_;
}

std::unique_ptr<Loan> PacketQueue::borrow(const BatchLimits& limits, Duration patience, const std::stop_token& stop) {
  constexpr std::uint64_t largest_loan = std::uint64_t{16} << 20U;
  const std::uint64_t most_bytes = limits.bytes == 0 ? largest_loan : std::min(limits.bytes, largest_loan);
  const std::size_t most_packets = limits.count == 0 ? SIZE_MAX : limits.count;

  std::unique_lock lock(mutex_);
  if (!has_more_.wait_for(lock, stop, patience, [this] { return !waiting_.empty(); })) return nullptr;
  auto loan = std::make_unique<QueueLoan>(shared_from_this());
  std::uint64_t bytes = 0;
  const auto has_room = [&] { return loan->packets.size() < most_packets && bytes < most_bytes; };
  while (!waiting_.empty() && has_room()) {
    auto taken = waiting_.extract(waiting_.begin());
    Run& run = taken.mapped();
    std::size_t next = run.first;
    while (next < run.end && has_room()) bytes += loan->packets.emplace_back(run.shipment->pieces()[next++]).size();
    if (next < run.end) waiting_.emplace(taken.key() + next - run.first, Run{run.shipment, next, run.end});
    run.end = next;
    loan->runs.insert(std::move(taken));
  }
  return loan;
}

}  // namespace weir::site_to_site
