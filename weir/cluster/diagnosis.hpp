// Answers "why is there no output?" and "why is it slow?" from a job's view. docs/monitoring.md lists the rules.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weir/cluster/control.hpp"

namespace weir {

/// The most important first.
enum class Cause : std::uint8_t {
  missing_slots,
  outage,
  waiting,
  checkpoint,
  watermark,
  filtered,
  late,
  hot_key,
  bottleneck,
  // These are how a healthy job works.
  no_input,
  window,
  uncommitted,
};

std::string_view cause_name(Cause cause);

struct Finding {
  Cause cause;
  std::string operator_name;  // empty if it is about the whole job
  std::string text;           // whole sentences
};

/// What stands in the way of the job's operators and stores now, each thing once.
std::vector<Remark> current_troubles(const JobView& job);

/// In the order of their causes. A job that has ended has none.
std::vector<Finding> diagnose(const JobView& job);
/// For a job that has finished: where its rows went, if it has read some and written none.
std::vector<Finding> explain_empty_result(const JobView& job);

}  // namespace weir
