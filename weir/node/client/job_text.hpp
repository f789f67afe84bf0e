// How the client shows a cluster's jobs to people.
#pragma once

#include <string>
#include <vector>

#include "weir/cluster/control.hpp"
#include "weir/core/text.hpp"

namespace weir {

/// The message, and the stack trace if there is one.
std::string describe_failure(const Failure& failure);
/// For `weir list`.
std::string job_table(const std::vector<JobView>& jobs);
/// For `weir status`.
std::string describe_job(const JobView& job);

}  // namespace weir
