// The folder in which one command keeps its run: the checkpoints, late records and savepoints.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weir/core/descriptor.hpp"
#include "weir/core/environment.hpp"
#include "weir/core/record.hpp"
#include "weir/node/guarded_files.hpp"

namespace weir {

/// Commands with the same identity share a run.
struct RunIdentity {
  std::string job_path;
  std::vector<std::string> arguments;
  std::string working_folder;
};
WEIR_RECORD(RunIdentity, job_path, arguments, working_folder)

/// What a rerun must know besides the checkpoint. Only a run with lasting output has one, so a note without a
/// checkpoint shows that the checkpoint was lost.
struct RunNote {
  bool is_replaced = false;     // a new run is being set up, and the checkpoint no longer counts
  bool begun_by_fresh = false;  // and no command has seen it finish
  std::string savepoint;        // the absolute path that --from gave
  std::uint64_t first_checkpoint = 0;
  std::vector<std::string> outputs;  // its committed files, as last seen

  bool operator==(const RunNote&) const = default;
};
WEIR_RECORD(RunNote, is_replaced, begun_by_fresh, savepoint, first_checkpoint, outputs)

class RunFolder {
 public:
  /// Touches nothing.
  RunFolder(Environment& environment, const std::string& parent, RunIdentity identity);
  /// For a run that has begun, so only a cluster can lock it.
  RunFolder(Environment& environment, std::string path) : storage_(environment.storage()), path_(std::move(path)) {}
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  /// The last holder removes the sinks' locks, and the folder unless it holds a run, late records or savepoints.
  ~RunFolder();

  const std::string& path() const { return path_; }
  /// For locks and spilled state. It is path(), unless that is a URL.
  std::string local_path() const { return local_twin(path_); }
  std::string checkpoints() const { return path_ + "/checkpoints"; }
  std::string late_records() const { return path_ + "/late"; }
  std::string savepoints() const { return path_ + "/savepoints"; }
  /// A new place for the checkpoint of a run that is given up. Nothing there is ever removed.
  std::string draw_given_up(Environment& environment) const;

  /// Creates the folder and holds it. Throws LockHeld if another process does.
  void lock();
  /// The same, without a record of the command.
  void lock_as_it_is();
  /// Holds these folders too, against the jobs that keep their runs beside this one. It does not touch them.
  void lock_sinks(const std::set<std::string>& folders);
  /// Holds the folder and those of its sinks against all but JobManagers.
  void lock_for_cluster(const std::vector<std::string>& sinks);

  bool has_note() const;
  /// Throws if it is damaged.
  std::optional<RunNote> read_note() const;
  void write_note(const RunNote& note) const;
  void remove_note() const;
  /// Removes the checkpoints and the note, and the folder too unless it is locked or holds something else.
  void forget_run() const;

  /// Removes the oldest of the folder's own savepoints, if there are too many.
  void prune_savepoints() const;

 private:
  std::string sink_lock(const std::string& folder) const;

  Storage& storage_;
  RunIdentity identity_;
  std::string path_;
  Descriptor lock_;
  std::map<std::string, Descriptor> sink_locks_;  // by the path of the lock file
};

}  // namespace weir
