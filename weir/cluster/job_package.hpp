// A job as a client hands it to a cluster, and what a worker then finds out about it.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "weir/operators/outline.hpp"
#include "weir/operators/source.hpp"
#include "weir/state/manifest.hpp"

namespace weir {

inline constexpr std::size_t max_library_bytes = std::size_t{512} << 20U;

/// What `weir run` may do about an earlier run of the same command; docs/recovery.md has the rules.
struct RerunFlags {
  bool resume = false;
  bool fresh = false;
  std::string from;
  bool append = false;
  bool overwrite = false;
};
WEIR_RECORD(RerunFlags, resume, fresh, from, append, overwrite)

/// Arguments and options may be secrets, so neither goes into a log or a reply.
struct JobPackage {
  std::string name;
  std::string library;  // its bytes
  std::string path;     // of the library on the client: with the arguments and the working folder, it names the run
  std::string working_folder;
  std::vector<std::string> arguments;
  Options options;  // those of the command line, -p included
  /// The graph as the client built it: a vertex for each operator, with the parallelism that the job or its options
  /// ask for, or 0. It stands in until a worker has planned the job.
  Outline graph;
  std::string rehearsal;  // for `weir chaos`: how to keep the job away from its real sources and sinks
};
WEIR_RECORD(JobPackage, name, library, path, working_folder, arguments, options, graph, rehearsal)

struct Submission {
  std::string id;  // 32 hexadecimal digits. The client draws it, so that it can safely submit again.
  JobPackage package;
  RerunFlags rerun;
  bool is_attached = false;  // the client reads what the job prints
};
WEIR_RECORD(Submission, id, package, rerun, is_attached)

/// A planned job. Every worker makes the same plan from it and the package.
struct PreparedJob {
  Outline outline;
  Options options;  // all that apply: the cluster's, the job's own and the command line's
  Listings listings;
  RunInfo run;  // the job's name and checksums
  // These paths are absolute.
  std::string run_folder;
  std::string checkpoint_folder;
  std::string savepoint_folder;  // unless a request names another
  std::string late_folder;
  std::vector<std::string> sink_folders;
  std::vector<std::string> sink_names;
  std::vector<std::string> notices;  // for whoever submitted it, such as "resuming the unfinished run"
  bool has_nothing_to_do = false;    // the same command has already finished, or a script has no query
  std::string shown;                 // by a script's SHOW, DESCRIBE and EXPLAIN
};
WEIR_RECORD(PreparedJob, outline, options, listings, run, run_folder, checkpoint_folder, savepoint_folder, late_folder,
            sink_folders, sink_names, notices, has_nothing_to_do, shown)

}  // namespace weir
