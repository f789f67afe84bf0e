// What an embedded trial and one on a cluster share: the world and its disk, the moments at which faults strike, and
// the watch over committed files.
#pragma once

#include <optional>
#include <random>
#include <span>
#include <string>

#include "weir/core/function_ref.hpp"
#include "weir/testkit/committed_files.hpp"
#include "weir/testkit/simulated_storage.hpp"
#include "weir/testkit/trial.hpp"

namespace weir {

class TrialRunner {
 public:
  TrialRunner(SimulatedJob& job, const Schedule& schedule, std::span<const SimulatedFault> faults,
              std::uint64_t max_steps);
  TrialRunner(const TrialRunner&) = delete;
  TrialRunner& operator=(const TrialRunner&) = delete;
  virtual ~TrialRunner() = default;

  Trial run();

 protected:
  virtual void start() = 0;
  /// After each step: does what the operator of the job would.
  virtual void react() = 0;
  virtual void strike(const SimulatedFault& fault) = 0;
  /// Whether the process whose step is under way has been killed.
  virtual bool is_dead() const = 0;
  virtual void kill() = 0;
  /// What a job that hangs is waiting for.
  virtual std::string status() = 0;
  virtual void before_change(std::string_view action, const std::string& path);

  /// Takes a step and reacts to it.
  void take_turn();
  void trouble_disk(SimulatedFault::Kind kind);
  void cut_power();
  /// Changes the disk without meeting any fault.
  void change_disk(FunctionRef<void()> change);
  SpillStoreFactory counted_spill_stores();
  void note_restore(const Manifest& manifest);
  void note(const std::string& event);
  Duration draw_duration(Duration most) { return Duration{random_() % (static_cast<std::uint64_t>(most.count()) + 1)}; }

  SimulatedJob& job_;
  const Schedule& schedule_;
  std::span<const SimulatedFault> faults_;  // still to come
  std::mt19937_64 random_;
  SimulatedStorage storage_;
  SimulatedWorld world_;
  std::string folder_;  // of the checkpoints
  Trial trial_;
  std::uint64_t steps_ = 0;
  bool is_finished_ = false;
  std::uint64_t trouble_until_ = 0;
  bool was_full_ = false;

 private:
  /// Returns false if nothing can ever happen again.
  bool take_step();
  void pass(std::string_view occasion, FunctionRef<std::string()> where);
  void hang(const std::string& sign);

  bool has_faults_;
  std::uint64_t max_steps_;
  CommittedFiles committed_;
  std::uint64_t skipped_ = 0;
  std::uint64_t last_fault_ = 0;
  bool is_output_touched_ = false;
  bool is_own_change_ = false;
  bool is_full_ = false;
  double error_rate_ = 0;
};

Trial run_cluster_trial(SimulatedJob& job, const Schedule& schedule, std::span<const SimulatedFault> faults,
                        std::uint64_t max_steps);

}  // namespace weir
