// The replies that show what a job's operators have to tell. docs/rest.md lists their fields.
#pragma once

#include <string>

#include "weir/cluster/control.hpp"

namespace weir {

std::string events_json(const JobView& job);
std::string metrics_json(const JobView& job);
std::string vitals_json(const JobView& job);

}  // namespace weir
