// One run of a job from its first start to its end, through the faults that it is given.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "weir/testkit/rows.hpp"
#include "weir/testkit/scenario.hpp"

namespace weir {

struct Trial {
  RowsBySink rows;
  std::uint64_t undone_changes = 0;  // lines of changelogs that are not among `rows`
  Counters counters;
  std::optional<Error> error;  // why it did not finish
  std::string violation;       // a committed file changed or disappeared, or a changelog is broken
  std::vector<std::string> trace;
  Occasions occasions;
  Coverage coverage;

  /// The lines that were committed.
  std::uint64_t row_count() const;
};

/// A run counts as hanging if it goes on for `max_steps` after its last fault. With any faults at all, the power is
/// also cut once the job has finished.
Trial run_trial(SimulatedJob& job, const Schedule& schedule, std::span<const SimulatedFault> faults,
                std::uint64_t max_steps);

}  // namespace weir
