// `weir site-to-site send`, `receive` and `check`; docs/cli.md describes them.
#pragma once

#include <memory>

#include "weir/node/command.hpp"

namespace weir::site_to_site {

std::unique_ptr<Command> make_send_command();
std::unique_ptr<Command> make_receive_command();
std::unique_ptr<Command> make_check_command();

}  // namespace weir::site_to_site
