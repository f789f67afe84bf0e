// The operators of one task, and the order in which they take turns.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "weir/actors/doorbell.hpp"
#include "weir/operators/operator.hpp"
#include "weir/state/state_store.hpp"
#include "weir/transport/outputs.hpp"

namespace weir {

/// An operator emits into the queue of the next, and the last one that has anything to do always goes first. So no
/// queue holds more than one step's output, any operator can yield, and a barrier sees the whole chain at one point.
class OperatorChain {
 public:
  struct Surroundings {
    SubtaskContext& subtask;
    StateStore& store;
    Outputs& outputs;
    std::span<const OutputEdge> output_edges;
    std::shared_ptr<Doorbell> doorbell;
  };

  enum class Status : std::uint8_t {
    worked,
    waiting,  // for an operator that holds back its input
    drained,  // it wants the next element
  };

  /// Constructs the operators, which declare their state.
  OperatorChain(const Plan& plan, const Chain& chain, Surroundings surroundings);
  OperatorChain(const OperatorChain&) = delete;
  OperatorChain& operator=(const OperatorChain&) = delete;
  ~OperatorChain();

  void open(bool only_sinks);
  void push(Element element);
  /// One bounded step of one operator.
  Status step(Instant now);
  /// When it is drained and no element is waiting: one step of an operator that still emits after its input has ended.
  bool drain();
  /// After a step that did no work: when there may be some.
  Instant next_wake() const { return next_wake_; }

  /// The barrier, once it has passed every operator. Take the snapshot before the next step.
  std::optional<Barrier> take_passed_barrier();
  bool has_ended() const { return ended_ == stages_.size(); }
  void pause();
  /// For a chain that begins with a source.
  void end_input();
  void on_checkpoint_complete(std::uint64_t checkpoint);
  bool is_committing();
  void on_transmission();
  /// Sinks hold back no input until that checkpoint's barrier has come.
  void make_way_for(std::uint64_t checkpoint) { urgent_checkpoint_ = checkpoint; }

  /// The time goes to the operator that has last worked, or held back its input.
  void charge(Instant::duration time);
  /// Ends an interval of this length, and divides the task's busy share among the operators.
  void measure(Instant::duration interval, Vitals& vitals);

 private:
  class Stage;

  Surroundings surroundings_;
  std::vector<std::unique_ptr<Stage>> stages_;
  Stage* last_active_ = nullptr;
  Instant next_wake_ = never;
  std::size_t past_barrier_ = 0;
  Barrier barrier_;
  std::uint64_t urgent_checkpoint_ = 0;
  std::size_t ended_ = 0;
};

/// The checkpointed states of every operator of a job. Nothing is opened or run.
std::vector<StateDescription> declared_states(const Plan& plan, Environment& environment);

}  // namespace weir
