// The ids of runs and of their sinks. Both start with the second in which the run began, so the files that several
// runs have written to one folder sort in the order of those runs.
#pragma once

#include <string>
#include <string_view>

#include "weir/core/environment.hpp"

namespace weir {

/// It sorts after `earlier`, the id of a run or a writer, whatever the clock says.
std::string new_run_id(Environment& environment, std::string_view earlier = {});

/// The SinkContext::writer of a sink in a run.
std::string writer_id(const std::string& run, const std::string& sink);
bool is_writer_id(std::string_view text);

}  // namespace weir
