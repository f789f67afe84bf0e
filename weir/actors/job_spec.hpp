// What a job's master is given, and what it tells whoever gave it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "weir/actors/messages.hpp"
#include "weir/operators/outline.hpp"
#include "weir/state/folder_fence.hpp"

namespace weir {

/// Fills in RunInfo::outputs for the run with this id. It may block.
using OutputLister = std::function<std::vector<std::string>(const std::string& run)>;

struct JobSpec {
  Outline outline;
  Settings settings;
  /// The job goes on from the latest checkpoint here, if there is one.
  std::string checkpoint_folder;
  /// Goes into every checkpoint, but the id and the origin of a run that has begun stay as they are.
  RunInfo run;
  /// If the job has lasting output, the folder holds a manifest. Starting without one would repeat that output.
  bool has_begun = false;
  OutputLister list_outputs;           // optional
  std::optional<FenceHolder> cluster;  // set if the job runs on one
  /// Whether someone has got rows from a job that only prints, and would get them again after a restart.
  std::function<bool()> has_printed = [] { return true; };
  bool is_transmitting = true;
};

/// All tasks have their state, and records begin to flow.
struct JobStarted {
  std::uint64_t checkpoint;  // that it restored, or 0
  Duration took;
};

/// The totals of the run so far.
struct JobProgress {
  Counters counters;
};

/// What a task's operators have to tell has changed.
struct TaskObserved {
  std::size_t task;
  Observations observations;
  Traffic traffic;
  bool has_finished = false;
};

/// It is durable, and its output is committed.
struct CheckpointDone {
  std::uint64_t checkpoint;
  std::chrono::nanoseconds took;  // until it was durable
  std::uint64_t written_bytes;
  std::uint64_t state_bytes;
};

/// The answer to a RequestSavepoint, whose checkpoint was the last to be done.
struct SavepointDone {
  std::optional<Error> error;
};

struct JobRestarting {
  Error cause;
  Error first_cause;
  Duration delay;
};

/// The last event. No task is left, and nothing touches a file any more.
struct JobEnded {
  enum class How : std::uint8_t { finished, stopped, cancelled, failed };

  How how = How::finished;
  Counters counters;  // of the whole run; after a failure, up to its last checkpoint
  std::optional<Error> error;
  std::string savepoint;  // if a stop wrote one
};

/// The outcome is settled. JobEnded follows once every task has stopped, which a stuck one never does.
struct JobEnding {
  JobEnded outcome;
};

using JobEvent = std::variant<JobStarted, JobProgress, TaskObserved, CheckpointDone, SavepointDone, JobRestarting,
                              JobEnding, JobEnded>;
/// Called on the master's loop.
using JobObserver = std::function<void(const JobEvent&)>;

/// Takes a checkpoint now, or as soon as the one under way is done.
struct RequestCheckpoint {};
/// Ends the job at a last checkpoint, so that it can go on from there.
struct RequestStop {
  std::string savepoint;  // if not empty: a new folder that gets a self-contained copy of that checkpoint
};
/// Copies the next checkpoint to a new folder, and goes on.
struct RequestSavepoint {
  std::string folder;
};
/// Ends the input where it is, so that all windows close and the run finishes.
struct RequestDrain {};
/// Ends the job as failed, also if it is already being restarted or cancelled.
struct RequestFailure {
  Error error;
};
/// Ends the job at once. It can go on from its last checkpoint.
struct RequestCancel {};
/// Stops or starts the job's site-to-site clients.
struct RequestTransmission {
  bool is_on;
};
/// Asks what the job is waiting for. `reply` gets a sentence for people, on the master's loop.
struct RequestStatus {
  std::function<void(const std::string&)> reply;
};

using JobRequest = std::variant<RequestCheckpoint, RequestStop, RequestSavepoint, RequestDrain, RequestFailure,
                                RequestCancel, RequestTransmission, RequestStatus>;

}  // namespace weir
