// Reads scalar values from text. The usual spelling of each kind has a fast path; an ambiguous one is refused.
#pragma once

#include <cstdint>
#include <string_view>

#include "weir/connectors/formats/decoder_options.hpp"
#include "weir/core/type.hpp"

namespace weir {

/// What is wrong with a value and what to do about it, worded to follow the value. Null if nothing is.
using Problem = const char*;

/// Overwrites `value`, a live object of the parser's kind.
using ValueParser = Problem (*)(std::string_view text, const Spelling& spelling, void* value);

constexpr bool is_scalar(Kind kind) { return kind <= Kind::string; }
/// `kind` is a scalar.
ValueParser value_parser(Kind kind);

/// Stores a number that is already parsed in a value of an integer or floating-point kind, if it fits.
Problem store_number(Kind kind, std::int64_t number, void* value);
Problem store_number(Kind kind, double number, void* value);

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Without the spaces and tabs round it.
constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

/// Compares with a word in lower case, ignoring the case of ASCII letters in `text`.
bool is_word(std::string_view text, std::string_view word);

}  // namespace weir
