// What a plan knows of its state beyond the descriptions that a checkpoint stores.
#pragma once

#include "weir/operators/plan.hpp"
#include "weir/state/compatibility.hpp"

namespace weir {

JobFacts job_facts(const Plan& plan, bool is_script = false);

}  // namespace weir
