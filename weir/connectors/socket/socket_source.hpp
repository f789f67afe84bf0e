// A source of the lines of text that a TCP server sends.
#pragma once

#include <string>

#include "weir/operators/source.hpp"

namespace weir {

/// Connects when the job starts, and ends when the server closes the connection.
SourceOf<std::string> socket_lines(const std::string& host, int port);

}  // namespace weir
