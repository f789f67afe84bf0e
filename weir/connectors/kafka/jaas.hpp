// Reads the one entry of a `sasl.jaas.config`: MODULE FLAG name=value ...;
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace weir::kafka {

struct JaasEntry {
  std::string module;
  std::map<std::string, std::string> options;
};

/// Gives nothing for any other text. A value may stand in either kind of quotes, where a backslash escapes.
std::optional<JaasEntry> parse_jaas(std::string_view text);

}  // namespace weir::kafka
