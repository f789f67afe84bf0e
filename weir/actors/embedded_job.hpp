// A job whose master and tasks are all in this process.
#pragma once

#include <memory>

#include "weir/actors/actor_host.hpp"
#include "weir/actors/job_master.hpp"

namespace weir {

/// What only a process that has the job's code can supply.
struct EmbeddedSpec {
  std::shared_ptr<const Plan> plan;
  std::string checkpoint_folder;  // this and the next three are as in JobSpec
  RunInfo run;
  bool has_begun = false;
  OutputLister list_outputs;
  SpillStoreFactory make_spill_store;
  PlantedFaults faults;
};

/// It must outlive its actors, which end by themselves after JobEnded.
class EmbeddedJob final : private JobHost {
 public:
  /// Starts the job. `observer` gets its events, on another thread, and last of all JobEnded.
  EmbeddedJob(EmbeddedSpec spec, ActorHost& actors, Environment& environment, JobObserver observer);
  EmbeddedJob(const EmbeddedJob&) = delete;
  EmbeddedJob& operator=(const EmbeddedJob&) = delete;
  ~EmbeddedJob() override { agenda_.loop()->close(); }

  const Outline& outline() const { return master_.outline(); }
  /// Any thread may call it.
  void request(JobRequest request);
  /// Any thread may call it. `look` is called on the master's loop, unless the job has ended.
  void inspect(std::function<void(const JobMaster&)> look);

 private:
  void deploy(Attempt attempt) override;
  void command(TaskCommand command) override { tasks_->command(command); }

  EmbeddedSpec spec_;
  ActorHost& actors_;
  Agenda agenda_;
  JobMaster master_;
  std::unique_ptr<TaskGroup> tasks_;
};

}  // namespace weir
