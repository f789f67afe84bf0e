// One job of a cluster, from its submission to its end, through any changes of leader.
//
// Nothing here reacts to a single event. reconcile() compares the record, which says what should be, with what is, and
// takes the next step. A new leader therefore recovers a job, even in the middle of an upgrade, by the same code.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weir/cluster/job_run.hpp"
#include "weir/cluster/preparation.hpp"

namespace weir {

class ClusterJob {
 public:
  ClusterJob(const JobContext& context, Submission submission);
  /// Recovers it.
  ClusterJob(const JobContext& context, JobRecord record);

  void reconcile();
  /// Throws if the job cannot take it.
  void operate(Operation operation);
  void when_committed(Completion then) { keeper_.when_committed(std::move(then)); }
  PrintBuffer& printed() { return printed_; }

  const std::string& id() const { return record_.view.id; }
  const std::string& checkpoint_folder() const { return record_.view.checkpoint_folder; }
  JobView view() const;
  /// It has ended, that is stored, and nothing more will touch its files.
  bool is_closed() const { return is_closed_ && !keeper_.is_writing(); }
  bool is_running() const { return record_.view.state == JobState::running; }
  Timestamp ended_at() const { return record_.view.changed; }
  bool was_never_stored() const { return keeper_.has_given_up(); }
  void add_folders(std::vector<protocol::BusyFolder>& folders) const;
  /// The slots that it does not hold now, and is about to take back.
  std::uint32_t claimed_slots() const;

 private:
  ClusterJob(const JobContext& context, JobRecord record, bool is_recovered);

  void check_can_take(const Operation& operation) const;
  StoredPackage next_package(Operation operation) const;

  void prepare();
  /// Takes the job's folders for its next run. Returns whether it has them.
  bool holds_folders();
  void start_run();
  void on_run_ended(const JobEnded& outcome);
  void advance(const PendingOperation& operation);
  void advance_change(const PendingOperation& operation);
  void apply_change();
  /// Makes the folder for the operation's savepoint. Returns whether it is there.
  bool has_savepoint_folder(const PendingOperation& operation);
  void note_savepoint(const std::string& folder);
  std::optional<Failure> verdict_at_end(const PendingOperation& operation, JobState state) const;
  void conclude_operation(std::optional<Failure> failure);
  Failure refusal(ErrorKind kind, const std::string& message) const;
  void end(JobState state);
  void fail(Failure failure);
  void close();

  /// How far the pending operation has come under this leader.
  struct Progress {
    bool has_asked_run = false;
    std::uint64_t checkpoints_before = 0;
    std::string savepoint;
    bool is_savepoint_ready = false;
    std::unique_ptr<Preparation> preparation;
    bool is_approved = false;
  };

  const JobContext& context_;
  Agenda agenda_;
  RecordKeeper keeper_;
  JobRecord& record_;
  bool is_recovered_;
  PrintBuffer printed_;

  std::unique_ptr<Preparation> preparation_;
  std::unique_ptr<SharingCheck> sharing_;  // on its way from a preparation to a run
  std::shared_ptr<void> held_folders_;
  enum class Hold : std::uint8_t { wanted, asked, granted } hold_ = Hold::wanted;  // for the next run
  std::string hold_trouble_;
  std::unique_ptr<JobRun> run_;
  bool has_had_slots_ = false;
  Progress progress_;

  std::optional<JobState> ending_;
  std::optional<PreparedJob> ended_job_;
  JobState state_before_end_;
  std::vector<OperationOutcome> operations_before_end_;
  bool is_closing_ = false;
  bool is_closed_;
};

}  // namespace weir
