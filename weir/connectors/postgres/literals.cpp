#include "weir/connectors/postgres/literals.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "weir/connectors/formats/decoder.hpp"

namespace weir::postgres {
namespace {

/// The size of the element that `text` starts with.
std::size_t element_size(std::string_view text) {
  std::size_t depth = 0;
  bool is_quoted = false;
  std::size_t at = 0;
  for (; at < text.size() && (is_quoted || depth > 0 || text[at] != ','); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted) {
      depth += text[at] == '{' ? 1 : text[at] == '}' ? -1 : 0;
    }
  }
  return std::min(at, text.size());
}

/// In milliseconds, or 0 for the units of the calendar.
std::int64_t interval_unit(char letter, bool is_time) {
  if (!is_time) return letter == 'D' ? 86'400'000 : 0;
  return letter == 'H' ? 3'600'000 : letter == 'M' ? 60'000 : 1000;
}

}  // namespace

bool is_storable(std::string_view text) { return text.find('\0') == std::string_view::npos && is_utf8(text); }

void escape_for_copy(std::string& out, std::size_t start, const std::string& column) {
  const std::string_view text = std::string_view(out).substr(start);
  bool is_plain = true;
  for (const char letter : text) is_plain &= static_cast<signed char>(letter) >= ' ' && letter != '\\';
  if (is_plain) return;
  if (!is_storable(text)) {
    throw_permanent("the column " + column + " has the value " + shown(text) +
                    ", but PostgreSQL's text must be UTF-8 " +
                    "without NUL; clean the value in the job, or write it as bytes");
  }
  if (text.find_first_of("\\\t\n\r") == std::string_view::npos) return;
  const std::string plain(text);
  out.resize(start);
  for (const char letter : plain) {
    const std::size_t special = std::string_view("\\\t\n\r").find(letter);
    special == std::string_view::npos ? out += letter : out += {'\\', "\\tnr"[special]};
  }
}

void ArrayWriter::add(bool is_array, FunctionRef<bool()> append) {
  if (out_.size() > start_) out_ += ',';
  const std::size_t first = out_.size();
  if (!append()) {
    out_ += "NULL";
  } else if (!is_array) {
    const std::string plain = out_.substr(first);
    out_.resize(first);
    out_ += '"';
    for (const char letter : plain) letter == '"' || letter == '\\' ? out_ += {'\\', letter} : out_ += letter;
    out_ += '"';
  }
}

bool read_array(std::string_view text, bool has_inner_arrays, FunctionRef<bool(std::string_view)> take) {
  // Bounds come first if the indexes do not start at 1: "[0:1]={7,8}".
  if (text.starts_with('[')) text.remove_prefix(text.find('=') + 1);
  if (!text.starts_with('{') || !text.ends_with('}')) return false;
  std::string plain;
  for (text = text.substr(1, text.size() - 2); !text.empty();) {
    std::string_view element = text.substr(0, element_size(text));
    text.remove_prefix(std::min(element.size() + 1, text.size()));
    if (element.starts_with('{') != has_inner_arrays) return false;
    if (element == "NULL") {
      element = {};
    } else if (element.starts_with('"')) {
      plain.clear();
      for (std::size_t at = 1; at + 1 < element.size(); ++at) plain += element[element[at] == '\\' ? ++at : at];
      element = plain;
    }
    if (!take(element)) return false;
  }
  return true;
}

void append_bytea(std::string& out, std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  out += "\\x";
  for (const unsigned char byte : bytes) (out += digits[byte / 16]) += digits[byte % 16];
}

std::optional<std::string> parse_bytea(std::string_view text) {
  if (!text.starts_with("\\x") || text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* next = text.data() + 2; next != text.data() + text.size(); next += 2) {
    std::uint8_t byte = 0;
    if (std::from_chars(next, next + 2, byte, 16).ptr != next + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

void append_interval(std::string& out, std::int64_t count, bool is_months) {
  if (is_months) {
    out += std::to_string(count) + " months";
    return;
  }
  // Before version 15, each part must fit 32 bits.
  constexpr std::int64_t hour = 3'600'000;
  out += std::to_string(count / hour) + " hours " + std::to_string(count % hour) + " milliseconds";
}

std::optional<std::int64_t> parse_interval(std::string_view text, bool is_months) {
  if (!text.starts_with('P')) return std::nullopt;
  std::int64_t months = 0;
  std::int64_t millis = 0;
  bool is_time = false;
  // Such as "P1Y2M-3DT4H5M6.789S".
  for (const char *next = text.data() + 1, *const end = text.data() + text.size(); next != end; ++next) {
    if (*next == 'T') {
      is_time = true;
      continue;
    }
    double count = 0;
    next = std::from_chars(next, end, count).ptr;
    if (next == end) return std::nullopt;
    const std::int64_t unit = interval_unit(*next, is_time);
    if (unit == 0) months += std::llround(count) * (*next == 'Y' ? 12 : 1);
    millis += unit == 1000 ? std::llround(count * 1e6) / 1000 : std::llround(count) * unit;
  }
  if ((is_months ? millis : months) != 0) return std::nullopt;
  return is_months ? months : millis;
}

void respell_year_zero(std::string& out, std::size_t start) {
  if (!std::string_view(out).substr(start).starts_with("0000-")) return;
  out[start + 3] = '1';
  out += " BC";
}

std::string to_iso_8601(std::string_view text) {
  if (!text.starts_with("0001-") || !text.ends_with(" BC")) return std::string(without_offset(text));
  return "0000" + std::string(without_offset(text.substr(4, text.size() - 7)));
}

void throw_unfit(const JobColumn& column, std::string_view text) {
  throw_permanent("the column " + column.name + " holds " + (text.data() == nullptr ? "NULL" : shown(text)) +
                  ", which is not a value of type " + column.type +
                  "; correct it, or give the job's column a type that holds it");
}

}  // namespace weir::postgres
