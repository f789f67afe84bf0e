#include "weir/sql/syntax/ast.hpp"

#include <algorithm>
#include <string_view>

#include "weir/core/error.hpp"
#include "weir/sql/syntax/secrets.hpp"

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

std::size_t start_of_line(std::string_view text, std::size_t offset) {
  return text.substr(0, offset).find_last_of("\r\n") + 1;
}

std::string line_with_caret(std::string_view text, std::size_t offset) {
  const std::size_t line_start = start_of_line(text, offset);
  const std::size_t line_end = std::min(text.find_first_of("\r\n", offset), text.size());

  std::size_t first = offset - std::min(offset - line_start, shown_bytes);
  while (first < offset && !starts_character(text[first])) ++first;
  std::size_t end = std::min(line_end, offset + shown_bytes);
  while (end > offset && end < line_end && !starts_character(text[end])) --end;
  const std::string lead = first > line_start ? "  ..." : "  ";
  std::string shown = lead + std::string(text.substr(first, end - first)) + (end < line_end ? "..." : "");
  std::ranges::replace_if(
      shown, [](char byte) { return static_cast<unsigned char>(byte) < ' '; }, ' ');
  const std::string indent(lead.size() + count_characters(text.substr(first, offset - first)), ' ');
  return shown + "\n" + indent + "^";
}

}  // namespace

std::string locate(const Position& position) {
  if (!position.script) return {};
  const std::string_view text = position.script->text;
  const std::size_t offset = std::min(position.offset, text.size());
  const std::size_t column = count_characters(text.substr(0, offset).substr(start_of_line(text, offset))) + 1;
  return position.script->name + ":" + std::to_string(line_number(text, offset)) + ":" + std::to_string(column) + ": ";
}

void fail(const Position& position, const std::string& message) {
  if (!position.script) throw_usage(message);
  const std::string_view text = position.script->text;
  const syntax::HiddenScript shown = syntax::hide_secrets(text, std::min(position.offset, text.size()));
  throw_usage(locate(position) + message + "\n" + line_with_caret(shown.text, shown.offset));
}

}  // namespace weir::sql::ast
