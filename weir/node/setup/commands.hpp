// The commands that set a user up: `weir new`, and the hidden ones behind the manual page and shell completion.
#pragma once

#include <memory>

#include "weir/node/command.hpp"

namespace weir {

std::unique_ptr<Command> make_new_command();
/// Prints the manual page, in roff.
std::unique_ptr<Command> make_manual_command();
/// `weir complete -- WORD...` prints what may take the place of the last word. The first line is "files", "folders" or
/// "words". Each word then has a line, with its description after a tab.
std::unique_ptr<Command> make_complete_command();

}  // namespace weir
