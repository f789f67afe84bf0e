// Turns the job of a command line into the package that a cluster gets.
#pragma once

#include <string>

#include "weir/cluster/job_package.hpp"
#include "weir/node/loaded_job.hpp"

namespace weir {

/// Loads the job and builds its graph, so that wrong usage shows before a cluster is asked.
JobPackage package_job(const JobOptions& options, bool allow_dropped_state);
/// The same for a job that is loaded already.
JobPackage package_job(const LoadedJob& job, const JobOptions& options, bool allow_dropped_state);
/// Without a graph, for a job whose arguments only the cluster knows. The library is not loaded.
JobPackage package_library(const JobOptions& options, bool allow_dropped_state);

}  // namespace weir
