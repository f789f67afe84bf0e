// The protocol between the JobManager, the TaskManager and the subtasks.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "weir/operators/plan.hpp"
#include "weir/state/manifest.hpp"
#include "weir/state/spill_store.hpp"
#include "weir/transport/wiring.hpp"

namespace weir {

/// Deliberate faults in the runtime, for the tests that prove the simulator finds them.
struct PlantedFaults {
  bool skip_alignment = false;
};

/// One attempt at running a job.
struct Deployment {
  std::uint64_t epoch = 0;  // rises with each attempt; a report from an earlier one is ignored
  std::string attempt;      // unlike that of any other attempt, also of other processes
  std::shared_ptr<const Plan> plan;
  std::vector<TaskWiring> wiring;
  Checkpoint start;  // its folder is also where new segments go
  SpillStoreFactory make_spill_store;
  PlantedFaults faults;
};

// From the JobManager.

/// Goes to the tasks that begin with a source. The others get the barrier through their channels.
struct TakeCheckpoint {
  Barrier barrier;
};
struct CheckpointComplete {
  std::uint64_t checkpoint;
};
struct StopTask {};

using TaskCommand = std::variant<TakeCheckpoint, CheckpointComplete, StopTask>;

// From a task.

/// Its state is restored.
struct TaskRunning {};
/// Its input has ended and all results are out. It still takes part in checkpoints.
struct TaskFinished {};
/// The snapshot, and the output that it refers to, is durable.
struct SnapshotTaken {
  TaskSnapshot snapshot;
};
struct CommitsDone {};
struct TaskProgress {};
struct TaskFailed {
  Error error;
};
/// It will touch no more files.
struct TaskStopped {};

struct TaskReport {
  std::uint64_t epoch;
  std::size_t task;
  Counters counters;  // of this attempt; with a snapshot, as they stood at its barrier
  std::variant<TaskRunning, TaskFinished, SnapshotTaken, CommitsDone, TaskProgress, TaskFailed, TaskStopped> news;
};

}  // namespace weir
