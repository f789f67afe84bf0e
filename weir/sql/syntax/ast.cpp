#include "weir/sql/syntax/ast.hpp"

#include <algorithm>
#include <string_view>

#include "weir/core/error.hpp"
#include "weir/sql/syntax/passwords.hpp"

namespace weir::sql::ast {
namespace {

constexpr std::size_t shown_bytes = 100;  // on each side of the place

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; }

std::size_t count_characters(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

std::size_t line_number(std::string_view text, std::size_t offset) {
  std::size_t line = 1;
  for (std::size_t index = 0; index < offset; ++index) {
    if (text[index] == '\n' || (text[index] == '\r' && !text.substr(index).starts_with("\r\n"))) ++line;
  }
  return line;
}

/// Every byte stays in its place.
std::string with_passwords_covered(std::string script) {
  for (const syntax::Token& value : syntax::find_passwords(script)) {
    std::replace_if(
        script.begin() + value.first + 1, script.begin() + value.end - 1, [](char byte) { return byte != '\n'; }, '*');
  }
  return script;
}

}  // namespace

void fail(const Position& position, const std::string& message) {
  if (!position.script) throw_usage(message);
  const std::string covered = with_passwords_covered(position.script->text);
  const std::string_view text = covered;
  const std::size_t offset = std::min(position.offset, text.size());
  const std::size_t line_start = text.substr(0, offset).find_last_of("\r\n") + 1;
  const std::size_t line_end = std::min(text.find_first_of("\r\n", offset), text.size());

  std::size_t first = offset - std::min(offset - line_start, shown_bytes);
  while (first < offset && !starts_character(text[first])) ++first;
  std::size_t end = std::min(line_end, offset + shown_bytes);
  while (end > offset && end < line_end && !starts_character(text[end])) --end;
  const std::string lead = first > line_start ? "  ..." : "  ";
  std::string shown = lead + std::string(text.substr(first, end - first)) + (end < line_end ? "..." : "");
  std::ranges::replace_if(
      shown, [](char byte) { return static_cast<unsigned char>(byte) < ' '; }, ' ');

  const std::size_t column = count_characters(text.substr(line_start, offset - line_start)) + 1;
  const std::string indent(lead.size() + count_characters(text.substr(first, offset - first)), ' ');
  throw_usage(position.script->name + ":" + std::to_string(line_number(text, offset)) + ":" + std::to_string(column) +
              ": " + message + "\n" + shown + "\n" + indent + "^");
}

}  // namespace weir::sql::ast
