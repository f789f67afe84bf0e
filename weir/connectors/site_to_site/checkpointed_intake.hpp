// The intake of a job's subtask. A transaction is durable when a checkpoint that holds all its packets is complete.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "weir/connectors/site_to_site/queues.hpp"
#include "weir/operators/source.hpp"

namespace weir::site_to_site {

class CheckpointedIntake final : public Intake {
 public:
  explicit CheckpointedIntake(const ReaderContext& context) : wake_(context.wake), in_work_(context.packets_in_work) {}

  /// Without those that only wait for a checkpoint: they wait for the slowest node, and would hide which one that is.
  std::uint64_t backlog() const override;
  /// Also while the job is held up, as by a full output port: more senders would only wait until they time out.
  bool is_full() const override;
  bool store(std::vector<Packet> packets, FunctionRef<bool()> goes_on) override;

  // For the subtask.

  /// Gives whole transactions, so that no checkpoint holds a part of one. Returns whether there was any.
  bool read(SourceOutput& out);
  void on_barrier(std::uint64_t checkpoint);
  void on_checkpoint_complete(std::uint64_t checkpoint);
  /// Turns away those that wait, and all later ones.
  void close();

 private:
  struct Transaction {
    std::vector<Packet> packets;  // until they are read
    std::uint64_t bytes = 0;
    Instant arrived = Instant::clock::now();
    std::uint64_t checkpoint = UINT64_MAX;  // that holds it
    bool is_durable = false;
  };

  std::function<void()> wake_;
  std::shared_ptr<const std::atomic<std::uint64_t>> in_work_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<Transaction>> unread_;
  std::deque<std::shared_ptr<Transaction>> read_;
  std::uint64_t bytes_ = 0;
  bool is_closed_ = false;
};

}  // namespace weir::site_to_site
