// The commands that look at or change the jobs of a cluster; docs/cli.md describes them.
#pragma once

#include <memory>

#include "weir/node/command.hpp"

namespace weir {

std::unique_ptr<Command> make_list_command();
std::unique_ptr<Command> make_status_command();
std::unique_ptr<Command> make_stop_command();
std::unique_ptr<Command> make_cancel_command();
std::unique_ptr<Command> make_savepoint_command();
std::unique_ptr<Command> make_rescale_command();
std::unique_ptr<Command> make_upgrade_command();
std::unique_ptr<Command> make_transmission_command();

}  // namespace weir
