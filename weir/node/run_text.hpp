// The wording of a run's figures, for people and for --report.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "weir/actors/job_spec.hpp"
#include "weir/cluster/control.hpp"

namespace weir {

/// "6,433 records in, 121 out, 0 late", and the bad and far-future ones if there are any.
std::string describe_counters(const Counters& counters);
/// "0.25 s, 25,732 records/s".
std::string describe_pace(std::uint64_t records, std::chrono::nanoseconds took);
std::string describe_restart(const JobRestarting& restart);
std::string describe_remark(const Remark& remark);
/// What stands in the way of the job's operators now, each thing once.
std::vector<std::string> troubles_of(const JobView& job);

struct RunReport {
  std::vector<CheckpointDone> checkpoints;
  std::chrono::nanoseconds restore{0};  // zero if there was nothing to restore
  Counters counters;
};

std::string to_json(const RunReport& report);

/// Whether the reader of standard output has gone away, as `head` does.
bool is_closed_output(const Error& error);

/// `word` as a shell reads it back.
std::string shell_quoted(const std::string& word);

}  // namespace weir
