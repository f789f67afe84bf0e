// Finds the passwords and keys in a script, so that whatever shows its text can leave them out.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace weir::sql::syntax {

constexpr std::string_view hidden_secret = "******";

bool is_secret_option(std::string_view key);

struct HiddenScript {
  std::string text;
  std::size_t offset;
  bool is_at_secret = false;
};

/// Hides the values of secret options and the passwords in URLs, and tells where `offset` is then. It goes by the
/// letters and not by tokens, since a script with an error may have lost a quote.
HiddenScript hide_secrets(std::string_view script, std::size_t offset = 0);

}  // namespace weir::sql::syntax
