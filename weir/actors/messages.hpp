// The protocol between a job's master and its subtasks.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "weir/operators/plan.hpp"
#include "weir/state/manifest.hpp"
#include "weir/state/spill_store.hpp"
#include "weir/transport/remote_channels.hpp"
#include "weir/transport/wiring.hpp"

namespace weir {

/// Deliberate faults in the runtime, for the tests that prove the simulator finds them.
struct PlantedFaults {
  bool skip_alignment = false;
  bool ignore_fence = false;  // a stale attempt can still publish a checkpoint
};

/// One attempt at running a job.
struct Attempt {
  std::uint64_t epoch = 0;  // rises with each attempt; a report from an earlier one is ignored
  std::string name;         // sorts after that of every earlier attempt, also of other processes
  Checkpoint start;         // its folder is also where new segments go
  bool is_transmitting = true;
};
WEIR_RECORD(Attempt, epoch, name, start, is_transmitting)

/// An attempt as one process sees it.
struct Deployment : Attempt {
  std::shared_ptr<const Plan> plan;
  std::vector<TaskWiring> wiring;
  SpillStoreFactory make_spill_store;
  PlantedFaults faults;
  RemoteTasks remote;
  std::size_t slot_memory = SIZE_MAX;  // for the state of all tasks in one slot
  std::string node_host;
  /// Reaches a task that is blocked in an operator, and so would not read StopTask.
  std::stop_source stop;

  bool runs_here(std::size_t task) const { return !remote.contains(task); }
};

// From the master.

/// Goes to the tasks that begin with a source. The others get the barrier through their channels.
struct TakeCheckpoint {
  Barrier barrier;
};
WEIR_RECORD(TakeCheckpoint, barrier)
struct CheckpointComplete {
  std::uint64_t checkpoint;
};
WEIR_RECORD(CheckpointComplete, checkpoint)
/// To the same tasks: their sources end where they are.
struct EndInput {};
struct StopTask {};
struct SetTransmission {
  bool is_on;
};
WEIR_RECORD(SetTransmission, is_on)
struct ShowBoard {
  Board board;
};
WEIR_RECORD(ShowBoard, board)
/// A stop or a savepoint waits for this checkpoint, so full sinks take what is ahead of its barrier.
struct MakeWay {
  std::uint64_t checkpoint;
};
WEIR_RECORD(MakeWay, checkpoint)

using TaskCommand =
    std::variant<TakeCheckpoint, CheckpointComplete, EndInput, StopTask, SetTransmission, ShowBoard, MakeWay>;

// From a task.

/// Its state is restored.
struct TaskRunning {};
/// Its input has ended and all results are out. It still takes part in checkpoints.
struct TaskFinished {};
/// The snapshot, and the output that it refers to, is durable.
struct SnapshotTaken {
  TaskSnapshot snapshot;
};
WEIR_RECORD(SnapshotTaken, snapshot)
struct CommitsDone {};
struct TaskProgress {};
struct TaskFailed {
  Error error;
  bool is_loss = false;  // of its node or a link, which says nothing about the job
};
/// It will touch no more files.
struct TaskStopped {};
/// Something waits for a checkpoint that the task has not taken yet.
struct CheckpointWanted {};

/// The rows that have crossed a task's channels.
struct Traffic {
  std::uint64_t received = 0;
  std::uint64_t sent = 0;

  bool operator==(const Traffic&) const = default;
};
WEIR_RECORD(Traffic, received, sent)

using TaskNews = std::variant<TaskRunning, TaskFinished, SnapshotTaken, CommitsDone, TaskProgress, TaskFailed,
                              TaskStopped, CheckpointWanted>;

struct TaskReport {
  std::uint64_t epoch;
  std::size_t task;
  Counters counters;  // of this attempt; with a snapshot, as they stood at its barrier
  TaskNews news;
  Traffic traffic;
  std::optional<Observations> observations;  // if they have changed
};

}  // namespace weir
