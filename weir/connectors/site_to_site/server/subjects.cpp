#include "weir/connectors/site_to_site/server/subjects.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <string>
#include <vector>

namespace weir::site_to_site::server {
namespace {

struct SubjectPart {
  std::string key;
  std::string value;

  bool operator==(const SubjectPart&) const = default;
};

/// Removes the first value and its separator from `text`. Only spaces in quotes or after a backslash are kept at its
/// ends.
std::string take_subject_value(std::string_view& text) {
  constexpr std::string_view escapable = ",+\"<>;=# ";
  std::string value;
  std::size_t kept = 0;
  bool is_quoted = false;
  while (!text.empty()) {
    const char letter = text.front();
    text.remove_prefix(1);
    if (!is_quoted && (letter == ',' || letter == '+')) break;
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (letter == '\\' && !text.empty()) {
      if (escapable.find(text.front()) == std::string_view::npos) value += letter;
      value += text.front();
      text.remove_prefix(1);
      kept = value.size();
    } else if (is_quoted || letter != ' ') {
      value += letter;
      kept = value.size();
    } else if (!value.empty()) {
      value += letter;
    }
  }
  value.resize(kept);
  return value;
}

std::vector<SubjectPart> parts_of_subject(std::string_view text) {
  std::vector<SubjectPart> parts;
  while (!text.empty()) {
    SubjectPart& part = parts.emplace_back();
    const std::string_view key = text.substr(0, text.find('='));
    for (const unsigned char letter : key) {
      if (letter != ' ') part.key += static_cast<char>(std::toupper(letter));
    }
    text.remove_prefix(std::min(key.size() + 1, text.size()));
    part.value = take_subject_value(text);
  }
  return parts;
}

}  // namespace

bool is_same_subject(std::string_view one, std::string_view other) {
  const std::vector<SubjectPart> first = parts_of_subject(one);
  const std::vector<SubjectPart> second = parts_of_subject(other);
  return first == second || std::ranges::equal(first, std::views::reverse(second));
}

}  // namespace weir::site_to_site::server
