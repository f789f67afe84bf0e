// The line on standard error that is redrawn in place, and the printing that must keep clear of it.
#pragma once

#include <string_view>

namespace weir {

/// Replaces the line. `text` must fit the terminal's width; empty text erases it.
void show_status_line(std::string_view text);

/// Writes to standard output, with the status line out of the way. Any thread may call it.
void print_clear_of_status_line(std::string_view lines);

}  // namespace weir
