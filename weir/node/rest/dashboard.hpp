// The files of weir/node/dashboard, which the build puts into the binary. They hold no data, so anyone may have them.
#pragma once

#include <string_view>

#include "weir/node/rest/protocol.hpp"

namespace weir {

/// The page is at "/", and all that it loads is under "/dashboard/".
bool is_dashboard_file(std::string_view path);
/// `path` is such a file's.
HttpReply dashboard_file(std::string_view path);

}  // namespace weir
