// Bytes as text, for the formats that hold only text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir {

void append_base64(std::string& out, std::string_view bytes);
std::optional<std::string> parse_base64(std::string_view text);

}  // namespace weir
