// Decides from its headers alone whether the REST server takes a request.
#pragma once

#include <optional>
#include <string>

#include "weir/core/function_ref.hpp"
#include "weir/node/rest/protocol.hpp"
#include "weir/node/rest/rest_settings.hpp"

namespace weir {

/// The value of the header with this name, if the request has it.
using HeaderLookup = FunctionRef<std::optional<std::string>(const char* name)>;

/// Whether it needs no token: the dashboard's files, and the probes of health.
bool is_open_to_all(const HttpRequest& request);

/// The reply that refuses the request, or nothing if its body may be read.
std::optional<HttpReply> refusal_of(const RestSettings& settings, const HttpRequest& request, HeaderLookup header);

}  // namespace weir
