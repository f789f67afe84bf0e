// The decisions before a job starts: whether it begins, resumes or stops to ask. docs/recovery.md describes them.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "weir/cluster/job_package.hpp"
#include "weir/operators/plan.hpp"
#include "weir/operators/split_state.hpp"
#include "weir/state/compatibility.hpp"

namespace weir {

/// The run that the same command began before. One whose last output is not committed yet is unfinished.
enum class EarlierRun : std::uint8_t { none, damaged, unfinished, finished };

struct RerunFacts {
  bool only_prints = false;     // and so did the earlier run
  bool writes_outside = false;  // to somewhere that --overwrite cannot clear
  bool would_add_to_files = false;

  EarlierRun earlier = EarlierRun::none;
  bool begun_by_fresh = false;
  bool begun_from_this_savepoint = false;
  bool has_progress = false;  // beyond where a new run would begin
  bool has_output_files = false;
  bool has_obstacle = false;  // the job or its input has changed, its input cannot be read again, or output is gone
  bool only_lacks_output = false;  // there is no other obstacle
};

enum class Rerun : std::uint8_t { begin, resume, nothing_to_do, refuse_damage, refuse_obstacle, refuse_to_add };

Rerun decide_rerun(const RerunFlags& flags, const RerunFacts& facts);

/// Why a source cannot simply go on from the `stored` splits; empty if it can.
std::string find_input_obstacle(const SourceTraits& traits, std::span<const SplitState> stored,
                                std::span<const Split> listed);

/// What restoring `manifest` would do to each state.
std::vector<StateOutcome> foresee_restore(const Manifest& manifest, std::span<const StateDescription> declared,
                                          bool code_has_changed, const JobFacts& job = {});

/// Why these outcomes stop a restore; empty if they do not.
std::string find_state_obstacle(std::span<const StateOutcome> outcomes, bool allow_dropped);

/// Such as "dropped  window: slices (the job has no state of that name)".
std::string describe(const StateOutcome& outcome);

/// Throws what restoring `manifest` would, before anything is changed.
void check_restore(const Plan& plan, const Manifest& manifest, std::span<const StateOutcome> outcomes);

/// Of all that the job's sources list. It does not depend on the parallelism.
std::uint64_t input_checksum(const Plan& plan, Environment& environment);

}  // namespace weir
