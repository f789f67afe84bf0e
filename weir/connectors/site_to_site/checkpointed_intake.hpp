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
  /// `wake` says that there is something to read.
  explicit CheckpointedIntake(std::function<void()> wake) : wake_(std::move(wake)) {}

  std::uint64_t backlog() const override;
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
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    std::uint64_t checkpoint = UINT64_MAX;  // that holds it
    bool is_durable = false;
  };

  void let_go(const Transaction& transaction);

  std::function<void()> wake_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<Transaction>> unread_;
  std::deque<std::shared_ptr<Transaction>> read_;
  std::uint64_t packets_ = 0;
  std::uint64_t bytes_ = 0;
  bool is_closed_ = false;
};

}  // namespace weir::site_to_site
