// What a checkpoint or savepoint consists of. These records are the stored format, described in
// docs/checkpoint-format.md: changing one means a new format version and a migration.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weir/core/key.hpp"
#include "weir/state/schema.hpp"

namespace weir {

inline constexpr std::uint32_t checkpoint_format_version = 1;

/// Which subtasks get a piece of state when the job is restored, perhaps at another parallelism.
enum class Scope : std::uint8_t {
  keyed,        // each entry goes to the owner of its key
  broadcast,    // all subtasks hold the same, and each gets that of one old subtask
  overlapping,  // a subtask gets all of each old one that shared key groups with it
  split,        // items are dealt round-robin, or stay where they were if the parallelism is the same
  all,          // every subtask gets the items of all
  commits,      // a sink's pending commits: the first subtask gets all, and they are left out once committed
  deliveries,   // as overlapping; once delivered, it is left out together with all tables of its owner
};

constexpr bool is_commit(Scope scope) { return scope == Scope::commits || scope == Scope::deliveries; }

struct StateDescription {
  std::string owner;  // the operator's name
  std::string name;
  std::string meaning;  // its key, window and aggregate, in words; if that changes, the state no longer applies
  Scope scope = Scope::keyed;
  Schema key;
  Schema value;
  bool owner_is_numbered = false;  // the owner's name comes from its position among operators that look alike

  bool operator==(const StateDescription&) const = default;
};
WEIR_RECORD(StateDescription, owner, name, meaning, scope, key, value, owner_is_numbered)

/// An immutable file of changes.
struct SegmentInfo {
  std::string file;
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;
  std::uint64_t checksum = 0;
};
WEIR_RECORD(SegmentInfo, file, bytes, entries, checksum)

/// A table that is still alive. The segments' changes to any other table are void.
struct TableInfo {
  std::uint64_t id = 0;
  std::uint32_t state = 0;  // an index into the snapshot's states
  std::int64_t space = 0;   // tells apart the tables of one state, such as the slices of a window
  std::uint64_t entries = 0;
};
WEIR_RECORD(TableInfo, id, state, space, entries)

/// Small state that is stored whole in the manifest.
struct ListInfo {
  std::uint32_t state = 0;
  std::vector<std::string> items;
};
WEIR_RECORD(ListInfo, state, items)

/// The state of one subtask of one chain.
struct TaskSnapshot {
  std::uint32_t subtask = 0;
  std::uint32_t parallelism = 1;
  std::vector<StateDescription> states;
  std::vector<TableInfo> tables;
  std::vector<ListInfo> lists;
  std::vector<SegmentInfo> segments;  // oldest first
  std::uint64_t next_table = 0;

  GroupRange groups() const { return GroupRange::of_subtask(subtask, parallelism); }
};
WEIR_RECORD(TaskSnapshot, subtask, parallelism, states, tables, lists, segments, next_table)

struct Counters {
  std::uint64_t records_in = 0;
  std::uint64_t records_out = 0;
  std::uint64_t late_saved = 0;    // written beside the checkpoints, since the job does not say what to do with them
  std::uint64_t late_handled = 0;  // routed or dropped by the job
  std::uint64_t bad = 0;           // skipped or sent to the dead letters
  std::uint64_t far_future = 0;    // stamped too far ahead of the clock to move the watermark

  Counters& operator+=(const Counters& other);
  bool operator==(const Counters&) const = default;
};
WEIR_RECORD(Counters, records_in, records_out, late_saved, late_handled, bad, far_future)

/// A run lasts from a job's first start to its end, through any crashes and restarts.
struct RunInfo {
  std::string id;
  std::string job;                   // its name
  std::uint64_t job_checksum = 0;    // of its code
  std::uint64_t input_checksum = 0;  // of the splits that its sources listed at the latest start
  std::uint64_t from_savepoint = 0;  // the checksum of the manifest that the run started from, if any
  bool finished = false;
  std::vector<std::string> outputs;          // once finished and committed: files that it wrote
  std::vector<std::string> earlier_writers;  // the sinks of the runs that it goes on from, through savepoints
};
WEIR_RECORD(RunInfo, id, job, job_checksum, input_checksum, from_savepoint, finished, outputs, earlier_writers)

struct Manifest {
  std::uint64_t checkpoint = 0;  // 0: the run has begun, and has no checkpoint yet
  RunInfo run;
  Counters counters;
  std::vector<TaskSnapshot> tasks;

  /// Leaves out the sinks' pending commits, once they are done.
  void forget_commits();
  bool has_commits() const;
};
WEIR_RECORD(Manifest, checkpoint, run, counters, tasks)

std::string serialize(const Manifest& manifest);
/// Throws a permanent error that names `path` if the bytes are damaged or of a later format.
Manifest parse_manifest(std::string_view bytes, const std::string& path);

[[noreturn]] void throw_damaged(const std::string& path, const std::string& how);

/// A manifest and the folder that holds its segments.
struct Checkpoint {
  std::string folder;
  Manifest manifest;
};
WEIR_RECORD(Checkpoint, folder, manifest)

}  // namespace weir
