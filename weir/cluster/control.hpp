// What clients can see of a cluster and ask of it. The REST API is a translation of this.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weir/cluster/job_package.hpp"
#include "weir/core/error.hpp"
#include "weir/core/monitor.hpp"

namespace weir {

/// Flink's states. The values are stored: add new ones at the end.
enum class JobState : std::uint8_t {
  initializing,  // a worker plans it and checks it, and may yet refuse it
  created,       // it has not run yet: it waits for slots, or is being deployed
  running,
  restarting,  // after a failure, a rescale or an upgrade; it may be waiting for slots
  cancelling,
  failing,
  finished,  // also after a stop
  cancelled,
  failed,
};

constexpr bool has_ended(JobState state) { return state >= JobState::finished; }

struct Failure {
  Timestamp time;
  ErrorKind kind = ErrorKind::transient;
  std::string message;
  std::string stack_trace;   // after a crash or an ignored cancellation
  std::string task_manager;  // its id, if the failure happened on one
};
WEIR_RECORD(Failure, time, kind, message, stack_trace, task_manager)

/// Something that is done to a job, and takes a while. A job has at most one under way, but a cancel overrides it.
struct Operation {
  /// The values are stored: add new ones at the end.
  enum class Kind : std::uint8_t {
    cancel,
    savepoint,
    stop,
    drain,
    rescale,
    upgrade,
    stop_transmission,
    start_transmission
  };

  std::string id;  // 32 hexadecimal digits. Asking again with the same one changes nothing.
  Kind kind = Kind::cancel;
  std::string folder;             // savepoint, stop, upgrade: the new savepoint's parent, absolute; empty for the usual
  std::uint32_t parallelism = 0;  // rescale
  JobPackage package;             // upgrade: the new job. Its options are added to those of the old.
  bool keeps_arguments = false;   // upgrade: the old job's arguments and working folder stay
};
WEIR_RECORD(Operation, id, kind, folder, parallelism, package, keeps_arguments)

struct OperationOutcome {
  std::string id;
  bool is_done = false;
  std::optional<Failure> failure;
  std::string savepoint;             // the folder of the one that it wrote
  std::vector<std::string> notices;  // such as which state an upgrade dropped
};
WEIR_RECORD(OperationOutcome, id, is_done, failure, savepoint, notices)

struct CheckpointView {
  std::uint64_t id = 0;
  Timestamp triggered;
  Duration took{0};
  std::uint64_t written_bytes = 0;
  std::uint64_t state_bytes = 0;
  std::uint32_t tasks = 0;
  std::string path;
  bool is_savepoint = false;
};
WEIR_RECORD(CheckpointView, id, triggered, took, written_bytes, state_bytes, tasks, path, is_savepoint)

struct CheckpointStatistics {
  std::uint64_t completed = 0;
  std::uint64_t failed = 0;
  std::uint64_t restored = 0;
  bool is_in_progress = false;
  std::vector<CheckpointView> history;  // the last few, oldest first
  std::optional<CheckpointView> latest_savepoint;
  std::optional<CheckpointView> latest_restore;  // `triggered` is when it was restored
  Duration interval{0};
  Duration age{0};        // of the one under way, with its commits
  std::string waits_for;  // a sentence about that one
};
WEIR_RECORD(CheckpointStatistics, completed, failed, restored, is_in_progress, history, latest_savepoint,
            latest_restore, interval, age, waits_for)

struct TaskView {
  enum class State : std::uint8_t { scheduled, deploying, running, finished, cancelled, failed };

  State state = State::scheduled;
  std::string task_manager;         // its id; empty while the task has no slot
  std::uint64_t rows_received = 0;  // over channels, in this attempt
  std::uint64_t rows_sent = 0;
  std::vector<Sample> samples;
  std::vector<Remark> troubles;
  Vitals vitals;
};
WEIR_RECORD(TaskView, state, task_manager, rows_received, rows_sent, samples, troubles, vitals)

struct EventView {
  Timestamp time;
  Remark remark;
};
WEIR_RECORD(EventView, time, remark)

struct JobView {
  std::string id;
  std::string name;
  JobState state = JobState::initializing;
  std::string waiting_for;  // a sentence, such as "It needs 9 slots and lacks 3."; empty while it simply runs
  std::uint32_t missing_slots = 0;
  Timestamp submitted;
  Timestamp changed;  // when it entered its state
  Outline outline;
  std::vector<TaskView> tasks;  // in the outline's order
  Counters counters;            // of the whole run
  Counters counters_at_start;   // of the checkpoint that the submission went on from
  std::uint64_t restarts = 0;
  CheckpointStatistics checkpoints;
  std::vector<Failure> failures;  // the last few, oldest first; the last one ended a failed job
  std::vector<std::string> notices;
  std::vector<OperationOutcome> operations;  // the last few
  std::string checkpoint_folder;
  std::string late_folder;
  std::string savepoint;           // the one that a stop wrote
  bool had_nothing_to_do = false;  // so it finished without running
  std::vector<EventView> events;   // the last few, oldest first
  bool is_transmitting = true;     // its site-to-site clients
  std::string shown;               // by a script's SHOW, DESCRIBE and EXPLAIN
  /// From Storage::troubles(). They are no task's: a store also holds up a job that has none, and a task that waits
  /// inside a call reports nothing.
  std::set<std::string> store_troubles;
};
WEIR_RECORD(JobView, id, name, state, waiting_for, missing_slots, submitted, changed, outline, tasks, counters,
            counters_at_start, restarts, checkpoints, failures, notices, operations, checkpoint_folder, late_folder,
            savepoint, had_nothing_to_do, events, is_transmitting, shown, store_troubles)

/// What a node says about itself when it joins.
struct NodeInfo {
  std::string id;           // new with every start of the process
  std::string address;      // the advertised HOST:PORT
  std::uint32_t slots = 0;  // none on a node that is only a JobManager
  std::uint32_t cores = 0;
  std::uint64_t state_memory = 0;  // of all its slots together
  std::uint64_t physical_memory = 0;
  std::string host;  // of the address
};
WEIR_RECORD(NodeInfo, id, address, slots, cores, state_memory, physical_memory, host)

struct TaskManagerView {
  NodeInfo node;
  std::uint32_t free_slots = 0;
  bool is_draining = false;
  Timestamp last_heard;
};

struct ClusterView {
  std::vector<TaskManagerView> task_managers;
  std::vector<JobView> jobs;  // oldest first
  std::string leader_url;
  bool is_embedded = false;  // one job in a process of its own, and no cluster
};

/// A part of what an attached job has printed. Offsets count bytes from the start of one leader's term.
struct Printed {
  std::uint64_t term = 0;
  std::uint64_t offset = 0;  // of `lines`
  std::string lines;
};

/// This node does not lead, so nothing was done.
struct NotLeader {
  std::string leader_url;  // empty if none is known
};
struct NoSuchJob {};

/// Any thread may call any member, and each blocks briefly. Each throws NotLeader, and those that name a job throw
/// NoSuchJob. A request that is wrong throws a usage Error, one that the job's state forbids a permanent Error, and one
/// whose outcome is unknown, so that it should be repeated, a transient Error.
class Control {
 public:
  virtual ~Control() = default;

  /// Why the node should get no work for now; empty if it should. It neither blocks nor throws.
  virtual std::string unreadiness() { return {}; }
  virtual ClusterView cluster() = 0;
  virtual JobView job(const std::string& id) = 0;
  /// Returns once the job is stored. A refusal shows later, as a job that fails before it has run.
  virtual void submit(Submission submission) = 0;
  /// Returns once the request is stored. JobView::operations shows how it goes.
  virtual void operate(const std::string& job, Operation operation) = 0;
  /// Up to `max_bytes` from `offset` on, which releases all before it; from the first unreleased byte if `term` is not
  /// the leader's. The job waits while too much is unread, unless no call has come for half a minute: from then on it
  /// prints on its TaskManagers.
  virtual Printed read_printed(const std::string& job, std::uint64_t term, std::uint64_t offset,
                               std::size_t max_bytes) = 0;
};

}  // namespace weir
