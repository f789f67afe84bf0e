// One subtask of one chain: its input gate, operators, state and output channels. The subtask actor is a shell around
// it, so everything here can be tested without CAF.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "weir/actors/messages.hpp"
#include "weir/actors/meters.hpp"
#include "weir/actors/operator_chain.hpp"
#include "weir/transport/input_gate.hpp"

namespace weir {

class TaskHost : public Links {
 public:
  virtual void report(TaskReport report) = 0;
};

/// No member throws: a failure is reported, and the task then only waits to be stopped.
class Task {
 public:
  /// `notify` is called from any thread, and must lead to a run().
  Task(std::shared_ptr<const Deployment> deployment, std::size_t index, Environment& environment, TaskHost& host,
       std::function<void()> notify);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task();

  void receive(ChannelMessage message) { gate_.receive(std::move(message)); }
  void receive(const Credit& credit) { outputs_.on_credit(credit); }
  void receive(const EncodedMessage& message);
  void receive(const TaskCommand& command);

  /// Works for about a millisecond at most. Returns when to run again, unless a message comes first.
  Instant run();
  bool has_stopped() const { return phase_ == Phase::stopped; }

 private:
  enum class Phase : std::uint8_t { created, restoring, running, halted, failed, stopping, stopped };

  /// The outcome of a restore, which runs on another thread.
  struct Restore {
    std::atomic<bool> done = false;
    std::optional<Error> error;
  };

  void begin_restore();
  void open();
  Instant work();
  bool take_step(Instant now);
  TaskMeter::Activity activity_between_turns(bool has_more) const;
  void measure(Instant now);
  void take_snapshot(const Barrier& barrier);
  void report_commits();
  Instant report_progress(Instant now);
  std::optional<Observations> new_observations();
  void report(TaskNews news, std::optional<Observations> observations = {});
  void fail();
  Traffic traffic() const { return {gate_.rows_taken(), outputs_.rows_sent()}; }
  bool is_restoring() const { return restore_ && !restore_->done; }

  std::shared_ptr<const Deployment> deployment_;
  std::size_t index_;
  const Chain& chain_;
  TaskHost& host_;
  RemoteChannels links_;
  std::shared_ptr<Doorbell> doorbell_;
  IoQueue io_;
  SubtaskContext subtask_;
  StateStore store_;
  InputGate gate_;
  Outputs outputs_;
  std::unique_ptr<OperatorChain> operators_;

  Phase phase_ = Phase::created;
  std::shared_ptr<Restore> restore_;
  bool is_held_up_ = false;  // by an operator or the disk
  bool has_finished_ = false;
  bool is_committing_ = false;
  bool has_asked_for_checkpoint_ = false;  // since its last snapshot
  Instant next_wake_ = never;
  Instant last_flush_;
  Instant last_pause_;
  Instant last_report_;
  Counters reported_;
  Traffic reported_traffic_;
  Observations reported_observations_;
  TaskMeter meter_;
  Vitals vitals_;
};

}  // namespace weir
