// What every operator implements, built-in or the user's. One instance runs in each subtask, on one thread at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "weir/core/watermark_merger.hpp"
#include "weir/operators/graph.hpp"
#include "weir/state/state.hpp"

namespace weir {

/// What the operators of one subtask share.
struct SubtaskContext {
  Environment& environment;
  const Settings& settings;
  IoQueue& io;
  std::uint32_t subtask;
  std::uint32_t parallelism;
  std::string run;      // the same from the job's first start to its end
  std::string attempt;  // new with every start and restart
  bool batch_mode;
  bool tracks_origins;  // every batch must say where its rows stood in the input
  Counters counters;
  Monitor monitor;
  std::stop_token stop;   // requested when the attempt ends, for calls that block
  std::string node_host;  // under which the cluster knows this node; empty in an embedded run
  bool is_transmitting = true;
  bool wants_checkpoint = false;

  /// In a source's chain: the watermarks of its splits, and the split that the batch on its way came from.
  WatermarkMerger split_watermarks;
  std::size_t current_split = 0;
};

class OperatorContext {
 public:
  OperatorContext(SubtaskContext& shared, const Node& node, StateRegistry state)
      : shared_(shared), node_(node), state_(std::move(state)) {}
  virtual ~OperatorContext() = default;

  SubtaskContext& subtask() const { return shared_; }
  Environment& environment() const { return shared_.environment; }
  const Settings& settings() const { return shared_.settings; }
  const Node& node() const { return node_; }
  StateRegistry& state() { return state_; }
  Monitor monitor() const { return shared_.monitor.for_operator(node_.name); }
  /// Has a checkpoint taken now, or as soon as the one under way is done.
  void request_checkpoint() { shared_.wants_checkpoint = true; }

  /// The batch has timestamps if the port does. Marks reach only the port that they are emitted on.
  virtual void emit(Batch batch, std::size_t port = 0) = 0;
  /// Has on_wake() called at `time`, in place of any earlier request.
  virtual void wake_at(Instant time) = 0;
  /// A function that has on_wake() called soon. Any thread may call it, also after the operator is gone.
  virtual std::function<void()> waker() = 0;
  /// For sources: says that the watermark should not wait for this subtask, or that it should again.
  virtual void set_idle(bool idle) = 0;
  /// For sources: the input has ended.
  virtual void finish() = 0;

 private:
  SubtaskContext& shared_;
  const Node& node_;
  StateRegistry state_;
};

/// The constructor declares state and has no other effect. No member may block unless the node is marked as blocking,
/// and each call does a bounded amount of work: longer work goes on in work(). An exception fails the job.
class Operator {
 public:
  explicit Operator(OperatorContext& context) : context_(context) {}
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  /// State has been restored.
  virtual void open() {}
  /// The marks are those of all inputs together. The operator passes them on, or its output never becomes final.
  virtual void on_batch(Batch batch) = 0;

  /// While this is true, work() is called instead of anything else.
  virtual bool has_work() const { return false; }
  virtual void work() {}
  /// False holds back the next batch until on_wake() has changed it.
  virtual bool accepts_input() const { return true; }
  /// False holds back barriers and the end of input, while results are on their way that state does not cover.
  virtual bool is_settled() const { return true; }
  /// False keeps the output from going idle with the input, while the operator holds records that would be late.
  virtual bool may_go_idle() const { return true; }

  /// True lets the watermark go on without this subtask, although its input is not idle.
  virtual bool is_starved() const { return false; }

  /// For sources: the job is being drained, so the input ends here.
  virtual void end_input() {}
  virtual void on_wake() {}
  /// The subtask has nothing else to do for now.
  virtual void on_pause() {}
  virtual void on_idle(bool /*idle*/) {}
  /// One input has ended or gone idle.
  virtual void on_input_quiet(std::size_t /*input*/) {}
  /// All inputs have ended. It comes again after a restore, so what it emits must leave the state.
  virtual void on_end() {}
  /// While this is true after on_end(), drain() is called, and barriers may come between two calls.
  virtual bool is_draining() const { return false; }
  virtual void drain() {}

  /// The last chance to emit and to update state before the snapshot.
  virtual void on_barrier(const Barrier& /*barrier*/) {}
  virtual void on_checkpoint_complete(std::uint64_t /*checkpoint*/) {}
  /// After that, or after the restore of a final checkpoint: true while the job must wait for output to be delivered.
  /// It is asked again whenever the operator's waker is called.
  virtual bool is_committing() { return false; }
  /// SubtaskContext::is_transmitting has changed.
  virtual void on_transmission() {}
  /// Adds what only the operator knows, for the job's diagnosis. It is asked about once a second.
  virtual void add_vitals(OperatorVitals& /*vitals*/) const {}

 protected:
  OperatorContext& context() const { return context_; }

 private:
  OperatorContext& context_;
};

}  // namespace weir
