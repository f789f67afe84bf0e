// The life of one job: deploy, checkpoint, commit, restart, end. The JobManager actor is a shell around it, so
// everything here can be tested without CAF.
#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "weir/actors/job_spec.hpp"
#include "weir/actors/restart_policy.hpp"
#include "weir/state/checkpoint_folder.hpp"

namespace weir {

class JobHost {
 public:
  virtual ~JobHost() = default;
  virtual void deploy(std::shared_ptr<const Deployment> deployment) = 0;
  /// To the tasks of the latest deployment that it concerns.
  virtual void command(TaskCommand command) = 0;
  /// Calls `action` on the master's thread after `delay`.
  virtual void schedule(std::chrono::nanoseconds delay, std::function<void()> action) = 0;
  /// Runs `work` where it may block, and then `done` on the master's thread, with what `work` threw.
  virtual void run_blocking(std::function<void()> work, std::function<void(const std::optional<Error>&)> done) = 0;
};

/// One thing happens at a time: the next checkpoint begins only when the last is committed everywhere, and any failure
/// stops all tasks and starts again from whatever the checkpoint folder then holds. So an unknown outcome, such as a
/// publish that reports failure and yet lands, needs no handling of its own.
class JobMaster {
 public:
  JobMaster(JobSpec spec, Environment& environment, JobHost& host, JobObserver observer);

  void start();
  void on_report(TaskReport report);
  void on_request(const JobRequest& request);
  bool has_ended() const { return phase_ == Phase::ended; }

 private:
  enum class Phase : std::uint8_t {
    loading,       // the latest checkpoint
    deploying,     // waits for TaskRunning
    running,       // between checkpoints
    snapshotting,  // waits for SnapshotTaken
    publishing,
    committing,  // waits for CommitsDone
    concluding,  // records that the commits are done, and writes any savepoint
    stopping,    // waits for TaskStopped
    backing_off,
    ended,
  };

  void load();
  void deploy(Checkpoint start);
  void on_running();
  void continue_running();
  void begin_checkpoint();
  void publish();
  void on_committed();
  void conclude();
  void fail(const Error& error);
  void stop_tasks();
  void on_stopped();
  void end(JobEnded ending);

  /// Goes on with `then` if `work` succeeds and the phase has not changed meanwhile.
  void run_blocking(std::function<void()> work, std::function<void()> then);
  /// Goes on with `then` if no phase has begun meanwhile.
  void after(std::chrono::nanoseconds delay, std::function<void()> then);
  void enter(Phase phase);
  std::string status() const;
  Counters total(const std::vector<Counters>& by_task) const;

  JobSpec spec_;
  Environment& environment_;
  JobHost& host_;
  JobObserver observer_;
  CheckpointFolder folder_;
  RestartPolicy restarts_;

  Phase phase_ = Phase::loading;
  std::uint64_t phases_entered_ = 0;
  bool is_blocking_ = false;
  std::shared_ptr<const Deployment> deployment_;
  std::uint64_t epoch_ = 0;
  Instant began_;  // the deployment, or the checkpoint

  // How many tasks have reported each thing.
  std::size_t running_ = 0;
  std::size_t finished_ = 0;
  std::size_t snapshots_ = 0;
  std::size_t committed_ = 0;
  std::size_t alive_ = 0;
  std::vector<std::bitset<std::variant_size_v<decltype(TaskReport::news)>>> heard_;  // by task: the kinds of its news
  std::vector<Counters> progress_;
  std::vector<Counters> counters_at_barrier_;

  std::shared_ptr<Manifest> latest_;  // known to be durable
  Manifest pending_;
  Barrier barrier_;
  CheckpointDone done_{};
  bool wants_checkpoint_ = false;
  std::optional<RequestStop> stop_;
  std::optional<JobEnded> ending_;
  std::optional<Duration> restart_delay_;
};

}  // namespace weir
