// A JobMaster on a cluster, from a start to the next stop: it finds slots for each attempt, and keeps the job's view.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "weir/actors/job_master.hpp"
#include "weir/cluster/execution.hpp"
#include "weir/cluster/job_history.hpp"
#include "weir/cluster/print_buffer.hpp"
#include "weir/cluster/sharing_check.hpp"

namespace weir {

class JobRun final : private JobHost {
 public:
  /// Starts the record's prepared job from its latest checkpoint. `sharing` may be null.
  JobRun(const JobContext& context, RecordKeeper& keeper, PrintBuffer& printed, std::unique_ptr<SharingCheck> sharing);
  ~JobRun() override { environment_->storage().stop_waiting(); }

  void reconcile();
  void request(const JobRequest& request) { master_.on_request(request); }
  /// Ends the run so that another can go on from it: at a last checkpoint if the tasks run, and otherwise at once.
  void suspend(const std::string& savepoint);
  void cancel();

  bool is_running() const { return is_running_; }
  bool has_run() const { return has_run_; }
  const std::optional<JobEnded>& outcome() const { return outcome_; }
  std::optional<SavepointDone> take_savepoint_outcome() { return std::exchange(savepoint_done_, std::nullopt); }
  bool has_draining_node() const { return execution_ && execution_->has_draining_node(); }
  std::uint32_t missing_slots() const { return missing_slots_; }
  std::uint32_t slots_held() const { return execution_ ? execution_->slots_held() : 0; }
  /// Those that it could have, its own included.
  std::uint32_t slots_within_reach() const;
  /// Adds what is not kept in the record.
  void describe(JobView& view) const;

 private:
  JobSpec make_spec() const;
  void deploy(Attempt attempt) override;
  void command(TaskCommand command) override;
  std::vector<Share> free_slots(bool counts_unchecked) const;
  std::uint32_t unclaimed(const std::vector<Share>& free) const;
  void execute(const std::vector<Share>& free);
  void on_report(TaskReport report);
  void on_event(const JobEvent& event);
  void on_started(const JobStarted& started);
  void explain_finish(const Counters& counters);
  void on_failure(const Error& error);

  const JobContext& context_;
  Agenda agenda_;
  RecordKeeper& keeper_;
  JobView& view_;
  PreparedJob job_;
  PrintBuffer& printed_;
  std::unique_ptr<SharingCheck> sharing_;
  std::shared_ptr<Environment> environment_;
  JobMaster master_;

  std::optional<Attempt> unplaced_;
  std::unique_ptr<Execution> execution_;
  std::uint32_t missing_slots_ = 0;
  std::optional<Failure> cause_;  // the details of the failure that the master is about to announce
  bool is_running_ = false;
  bool has_run_ = false;
  bool is_suspending_ = false;
  bool is_cancelling_ = false;
  bool ends_well_ = false;
  std::optional<SavepointDone> savepoint_done_;
  std::optional<JobEnded> outcome_;
};

}  // namespace weir
