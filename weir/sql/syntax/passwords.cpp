#include "weir/sql/syntax/passwords.hpp"

#include <algorithm>
#include <array>

namespace weir::sql::syntax {

std::vector<Token> find_passwords(std::string_view script) {
  constexpr std::array secret_endings{"PASSWORD'", ".SECRET'", ".JAAS.CONFIG'", ".KEYSTORE.KEY'", ".KEY.PEM'"};
  const std::vector<Token> tokens = tokenize(script).all;
  std::vector<Token> found;
  for (std::size_t at = tokens.size() - 1; at >= 2; --at) {
    if (tokens[at].kind != Token::Kind::text || tokens[at - 1].in(script) != "=") continue;
    const std::string key = upper_case(tokens[at - 2].in(script));
    const std::string value = upper_case(tokens[at].in(script));
    if (std::ranges::any_of(secret_endings, [&](const char* ending) { return key.ends_with(ending); }) ||
        value.find("PASSWORD=") != std::string::npos || value.find('@', value.find("://")) != std::string::npos) {
      found.push_back(tokens[at]);
    }
  }
  return found;
}

}  // namespace weir::sql::syntax
