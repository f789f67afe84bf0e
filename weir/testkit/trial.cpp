#include "weir/testkit/trial.hpp"

#include <fmt/core.h>

#include "weir/state/checkpoint_folder.hpp"
#include "weir/testkit/trial_runner.hpp"

namespace weir {
namespace {

/// Runs the job in one process at a time, as `weir run` does.
class EmbeddedRunner final : public TrialRunner {
 public:
  using TrialRunner::TrialRunner;
  ~EmbeddedRunner() override { kill(); }

 private:
  void start() override {
    folder_ = std::string(simulation_folder) + "/checkpoints";
    start_process();
  }

  void start_process() {
    is_dead_ = was_full_ = was_disturbed_ = false;
    trouble_until_ = 0;
    ended_.reset();
    restored_.reset();
    note(fmt::format("a process starts at parallelism {}", settings_.parallelism));
    world_.start({.plan = job_.plan(settings_, world_),
                  .checkpoint_folder = folder_,
                  .make_spill_store = counted_spill_stores(),
                  .faults = job_.planted()},
                 [this](const JobEvent& event) { observe(event); });
  }

  void react() override {
    if (is_dead_) return restart();
    if (std::exchange(restored_, std::nullopt).value_or(0) > 0)
      note_restore(open_checkpoint(storage_, folder_).manifest);
    if (!ended_) return;
    trial_.counters = ended_->counters;
    is_finished_ = ended_->how == JobEnded::How::finished;
    if (is_finished_) return;
    if (const std::optional<Error>& error = ended_->error) {
      note(std::string("the job fails: ") + error->what());
      const bool is_excused = was_full_ || (was_disturbed_ && error->kind() == ErrorKind::transient);
      if (!is_excused) return void(trial_.error = error);
    }
    if (!ended_->savepoint.empty()) {
      note("the job has stopped; only its savepoint is kept");
      ++trial_.coverage["restore from a savepoint"];
      change_disk([&] { storage_.remove_all(std::exchange(folder_, ended_->savepoint)); });
      loses_power_ = random_() % 2 == 0;
    }
    restart();
  }

  void restart() {
    kill();
    storage_.set_error_rate(0);
    if (std::exchange(loses_power_, false)) cut_power();
    world_.advance(draw_duration(std::chrono::seconds{1}));
    if (std::exchange(settings_.parallelism, next_parallelism_) != next_parallelism_) ++trial_.coverage["rescale"];
    start_process();
  }

  bool is_dead() const override { return is_dead_; }

  void kill() override {
    is_dead_ = true;
    world_.kill();
  }

  void observe(const JobEvent& event) {
    if (is_dead_) return;
    if (const auto* started = std::get_if<JobStarted>(&event)) restored_ = started->checkpoint;
    if (const auto* end = std::get_if<JobEnded>(&event)) ended_ = *end;
    if (std::holds_alternative<CheckpointDone>(event)) ++trial_.coverage["checkpoint"];
    if (const auto* restarting = std::get_if<JobRestarting>(&event)) {
      note(std::string("the job restarts: ") + restarting->cause.what());
    }
  }

  void strike(const SimulatedFault& fault) override {
    next_parallelism_ = fault.parallelism;
    was_disturbed_ = true;
    switch (fault.kind) {
      case SimulatedFault::Kind::power_cut: loses_power_ = true; [[fallthrough]];
      case SimulatedFault::Kind::crash:
        ++trial_.coverage["crash at '" + fault.occasion + "'"];
        is_dead_ = true;
        break;
      case SimulatedFault::Kind::stop:
        world_.request(RequestStop{fmt::format("{}/savepoint-{}", simulation_folder, steps_)});
        break;
      default: trouble_disk(fault.kind);
    }
  }

  std::string status() override {
    constexpr int patience = 100'000;
    const auto status = std::make_shared<std::string>();
    world_.request(RequestStatus{[status](const std::string& text) { *status = text; }});
    for (int step = 0; step < patience && status->empty() && world_.step(); ++step) continue;
    return *status;
  }

  Settings settings_ = schedule_.settings;
  std::uint32_t next_parallelism_ = settings_.parallelism;

  // Of the current process.
  bool is_dead_ = false;
  bool loses_power_ = false;
  bool was_disturbed_ = false;
  std::optional<std::uint64_t> restored_;
  std::optional<JobEnded> ended_;
};

}  // namespace

std::uint64_t Trial::row_count() const {
  std::uint64_t count = undone_changes;
  for (const auto& [sink, lines] : rows) count += lines.size();
  return count;
}

Trial run_trial(SimulatedJob& job, const Schedule& schedule, std::span<const SimulatedFault> faults,
                std::uint64_t max_steps) {
  if (schedule.nodes > 0) return run_cluster_trial(job, schedule, faults, max_steps);
  return EmbeddedRunner(job, schedule, faults, max_steps).run();
}

}  // namespace weir
