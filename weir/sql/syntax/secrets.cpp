#include "weir/sql/syntax/secrets.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "weir/sql/syntax/lexer.hpp"

namespace weir::sql::syntax {
namespace {

struct SecretPlace {
  std::size_t first;
  std::size_t end;
};

constexpr std::string_view option_quotes = "'\"`";
constexpr std::string_view option_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
constexpr std::string_view option_spaces = " \t\r\n";

std::string_view key_before(std::string_view script, std::size_t end) {
  const std::string_view before = script.substr(0, end);
  return before.substr(before.find_last_not_of(option_letters) + 1);
}

/// The first of `stops` that is not a doubled quote.
std::size_t value_end(std::string_view script, std::size_t first, std::string_view stops) {
  for (std::size_t at = first;; at += 2) {
    at = std::min(script.find_first_of(stops, at), script.size());
    if (script.substr(at, 2) != "''") return at;
  }
}

/// 'password' = 'this', where `quote` ends the key.
std::optional<SecretPlace> secret_of_option(std::string_view script, std::size_t quote) {
  if (!is_secret_option(key_before(script, quote))) return std::nullopt;
  std::size_t at = script.find_first_not_of(option_spaces, quote + 1);
  const bool has_equals = at != std::string_view::npos && script[at] == '=';
  if (has_equals) at = script.find_first_not_of(option_spaces, at + 1);
  if (at == std::string_view::npos || at == quote + 1) return std::nullopt;
  if (option_quotes.find(script[at]) != std::string_view::npos)
    return SecretPlace{at + 1, value_end(script, at + 1, script.substr(at, 1))};
  return has_equals ? std::optional(SecretPlace{at, value_end(script, at, ",);\r\n")}) : std::nullopt;
}

/// ?password=this&
std::optional<SecretPlace> secret_of_parameter(std::string_view script, std::size_t equals) {
  const std::string_view key = key_before(script, equals);
  const std::string_view before = script.substr(0, equals - key.size());
  if (!(before.ends_with('?') || before.ends_with('&') || before.ends_with(';')) || !is_secret_option(key))
    return std::nullopt;
  return SecretPlace{equals + 1, value_end(script, equals + 1, "&'")};
}

/// ://user:this@host
std::optional<SecretPlace> secret_of_login(std::string_view script, std::size_t first) {
  const std::string_view authority = script.substr(first, value_end(script, first, "/' \r\n") - first);
  const std::size_t colon = authority.find(':');
  const std::size_t sign = authority.rfind('@');
  if (sign == std::string_view::npos || colon > sign) return std::nullopt;
  return SecretPlace{first + colon + 1, first + sign};
}

std::optional<SecretPlace> secret_after(std::string_view script, std::size_t at) {
  if (option_quotes.find(script[at]) != std::string_view::npos) return secret_of_option(script, at);
  if (script[at] == '=') return secret_of_parameter(script, at);
  return script.substr(at).starts_with("://") ? secret_of_login(script, at + 3) : std::nullopt;
}

}  // namespace

bool is_secret_option(std::string_view key) {
  // Parts of words, since a misspelt key is what an error quotes.
  constexpr std::array parts{"PASS",       "PASW",         "PWD",        "SECRET",  "TOKEN",           "JAAS",
                             "ACCESS-KEY", "KEYSTORE.KEY", "ACCESS.KEY", "KEY.PEM", "OAUTHBEARER.CONF"};
  const std::string upper = upper_case(key);
  return std::ranges::any_of(parts, [&](const char* part) { return upper.find(part) != std::string::npos; });
}

HiddenScript hide_secrets(std::string_view script, std::size_t offset) {
  HiddenScript hidden{.offset = offset};
  std::size_t copied = 0;
  for (std::size_t at = 0; at < script.size(); ++at) {
    const std::optional<SecretPlace> secret = secret_after(script, at);
    if (!secret) continue;
    hidden.text += script.substr(copied, secret->first - copied);
    // With the quotes around it.
    hidden.is_at_secret = hidden.is_at_secret || (offset + 1 >= secret->first && offset <= secret->end);
    if (offset >= secret->first)
      hidden.offset = hidden.text.size() + (offset < secret->end ? 0 : hidden_secret.size() + offset - secret->end);
    hidden.text += hidden_secret;
    at = copied = secret->end;
  }
  hidden.text += script.substr(copied);
  return hidden;
}

}  // namespace weir::sql::syntax
