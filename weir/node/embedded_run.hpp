// One run of a job in this process, from its plan to the closing summary.
#pragma once

#include <optional>
#include <string>

#include "weir/node/client/cluster_client.hpp"
#include "weir/node/loaded_job.hpp"

namespace weir {

/// The command line of `weir run`.
struct RunOptions {
  JobOptions job;
  RerunFlags rerun;
  bool allow_dropped_state = false;
  bool dry_run = false;
  std::string savepoint;
  std::string report;
  std::string http;
  ClusterOptions cluster;
  bool detach = false;
  /// Set for a run that is never resumed. It tells apart those of the same job that run at once.
  std::optional<unsigned> one_off;
};

// Both return the exit status.
/// Under the rerun rules.
int run_embedded(const RunOptions& options, const LoadedJob& job);
/// As a new run that no later command resumes.
int run_one_off(RunOptions options, const LoadedJob& job);

}  // namespace weir
