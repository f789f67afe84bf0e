// The life of one job: deploy, checkpoint, commit, restart, end. It holds none of the job's code, and does not know
// where the tasks run.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "weir/actors/job_spec.hpp"
#include "weir/actors/loop.hpp"
#include "weir/actors/restart_policy.hpp"
#include "weir/actors/roll_call.hpp"
#include "weir/state/checkpoint_folder.hpp"

namespace weir {

class JobHost {
 public:
  virtual ~JobHost() = default;
  /// Every task of the attempt must report TaskStopped in the end, also one that never ran.
  virtual void deploy(Attempt attempt) = 0;
  /// To the tasks of the latest attempt that it concerns.
  virtual void command(TaskCommand command) = 0;
};

/// One thing happens at a time: the next checkpoint begins only when the last is committed everywhere, and any failure
/// stops all tasks and starts again from whatever the checkpoint folder then holds. So an unknown outcome, such as a
/// publish that reports failure and yet lands, needs no handling of its own.
class JobMaster {
 public:
  /// Every call to it, to `host` and to `observer` is on `loop`.
  JobMaster(JobSpec spec, std::shared_ptr<Loop> loop, Environment& environment, JobHost& host, JobObserver observer);

  void start();
  void on_report(TaskReport report);
  void on_request(const JobRequest& request);

  /// It never changes, so any thread may ask.
  const Outline& outline() const { return spec_.outline; }
  bool is_checkpointing() const { return phase_ == Phase::snapshotting || phase_ == Phase::publishing; }
  /// How long the checkpoint under way has taken, with its commits; zero between two.
  Duration checkpoint_age() const;
  Duration checkpoint_interval() const { return spec_.settings.checkpoint_interval; }
  /// What the job is waiting for, as a sentence.
  std::string status(bool names_unfinished = true) const;

 private:
  enum class Phase : std::uint8_t {
    loading,       // the latest checkpoint
    deploying,     // waits for TaskRunning
    running,       // between checkpoints
    snapshotting,  // waits for SnapshotTaken
    publishing,
    committing,  // waits for CommitsDone
    saving,      // writes a savepoint
    concluding,  // records that the commits are done, and writes any savepoint
    stopping,    // waits for TaskStopped
    backing_off,
    ended,
  };

  void load();
  void deploy(Attempt attempt);
  void on_cancel(JobEnded ending);
  void on_observed(TaskObserved observed);
  void show_board();
  void on_running();
  void fail(const TaskFailed& failure);
  void stop_tasks();
  void on_stopped();
  void end(JobEnded ending);

  // In job_master_checkpoints.cpp.
  void continue_running(Duration longest_interval = Duration::max());
  void begin_checkpoint();
  void publish();
  void on_committed();
  void save();
  void conclude();

  /// Goes on with `then` if `work` succeeds and the phase has not changed meanwhile.
  void run_blocking(std::function<void()> work, std::function<void()> then);
  void enter(Phase phase);
  bool is_deployed() const { return phase_ >= Phase::running && phase_ <= Phase::concluding; }
  bool has_tasks() const { return !roll_.has_heard_all(TaskStopped{}); }
  Counters total(const std::vector<Counters>& by_task) const;

  JobSpec spec_;
  Environment& environment_;
  Agenda agenda_;
  Reminder phase_timeout_{agenda_};  // entering a phase cancels it
  std::size_t tasks_;
  JobHost& host_;
  JobObserver observer_;
  std::shared_ptr<const CheckpointFolder> folder_;
  RestartPolicy restarts_;

  Phase phase_ = Phase::loading;
  std::uint64_t phases_entered_ = 0;
  bool is_blocking_ = false;
  std::string attempt_;
  Counters counters_at_start_;
  Instant deployed_;
  std::uint64_t epoch_ = 0;
  Instant began_;  // the deployment, or the checkpoint

  RollCall roll_;
  std::vector<Counters> progress_;
  std::vector<Counters> counters_at_barrier_;
  std::vector<Board> posts_;
  bool is_board_due_ = false;

  std::shared_ptr<Manifest> latest_;  // known to be durable
  Manifest pending_;
  Barrier barrier_;
  CheckpointDone done_{};
  bool wants_checkpoint_ = false;
  bool wants_drain_ = false;
  bool is_draining_ = false;  // this attempt's sources have been told
  std::optional<RequestSavepoint> savepoint_;
  std::optional<RequestStop> stop_;
  std::optional<JobEnded> ending_;
  std::optional<Duration> restart_delay_;
};

}  // namespace weir
