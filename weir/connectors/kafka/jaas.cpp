#include "weir/connectors/kafka/jaas.hpp"

#include <iomanip>
#include <sstream>

namespace weir::kafka {

std::optional<JaasEntry> parse_jaas(std::string_view text) {
  constexpr const char* spaces = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(spaces) + 1);
  if (!text.ends_with(';')) return std::nullopt;
  std::istringstream in{std::string(text.substr(0, text.size() - 1)) + " "};
  JaasEntry entry;
  std::string flag;
  if (!(in >> entry.module >> flag)) return std::nullopt;
  for (std::string name; std::getline(in >> std::ws, name, '=');) {
    std::string& value = entry.options[name.substr(0, name.find_last_not_of(spaces) + 1)];
    const char quote = (in >> std::ws).peek() == '\'' ? '\'' : '"';
    if (!(in >> std::quoted(value, quote))) return std::nullopt;
  }
  return entry;
}

}  // namespace weir::kafka
