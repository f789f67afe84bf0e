// `weir simulate`; docs/testing.md describes it.
#pragma once

#include <memory>

#include "weir/node/command.hpp"

namespace weir {

std::unique_ptr<Command> make_simulate_command();

}  // namespace weir
