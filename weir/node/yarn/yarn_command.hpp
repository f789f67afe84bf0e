// `weir yarn-session`: starts, lists and stops clusters on YARN.
#pragma once

#include <memory>

#include "weir/node/command.hpp"

namespace weir::yarn {

std::unique_ptr<Command> make_session_command();

}  // namespace weir::yarn
