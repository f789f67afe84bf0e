#include "weir/core/text.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include <cxxabi.h>
#include <fmt/format.h>
#include <unistr.h>

namespace weir {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i] ? 0 : 1);
      diagonal = costs[i + 1];
      costs[i + 1] = std::min({replaced, costs[i] + 1, costs[i + 1] + 1});
    }
  }
  return costs.back();
}

std::string escaped(std::string_view text, std::string_view kept) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // UTF-8 writes the controls U+0080 to U+009F as 0xC2 and their own value.
    const bool is_wide = text[at] == '\xC2' && at + 1 < text.size() && (text[at + 1] & 0xE0) == 0x80;
    const auto byte = static_cast<unsigned char>(text[is_wide ? ++at : at]);
    const bool is_control = is_wide || byte < 0x20 || byte == 0x7F;
    if (is_control && kept.find(text[at]) == std::string_view::npos) {
      out += fmt::format("\\x{:02x}", byte);
    } else {
      out += text[at];
    }
  }
  return out;
}

/// How many bytes at the front are known to need no escape in JSON. It looks at eight at a time.
std::size_t plain_json_start(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::uint64_t word = 0;
  if (text.size() < sizeof word) return 0;
  for (std::size_t next = 0; next < text.size(); next += sizeof word) {
    std::memcpy(&word, &text[std::min(next, text.size() - sizeof word)], sizeof word);
    const std::uint64_t borrows = (word - ' ' * ones) | ((word ^ '"' * ones) - ones) | ((word ^ '\\' * ones) - ones);
    if ((borrows & ~word & 0x80 * ones) != 0) return next;
  }
  return text.size();
}

}  // namespace

std::string printable(std::string_view text) { return escaped(text, ""); }

std::string printable_lines(std::string_view text) { return escaped(text, "\n\t"); }

std::string with_valid_utf8(std::string_view text) {
  std::string valid;
  while (const auto* bad = ::u8_check(reinterpret_cast<const std::uint8_t*>(text.data()), text.size())) {
    const auto good = static_cast<std::size_t>(reinterpret_cast<const char*>(bad) - text.data());
    valid.append(text.substr(0, good)).append("\uFFFD");
    text.remove_prefix(good + 1);
  }
  return valid.append(text);
}

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  std::size_t plain_from = 0;
  for (std::size_t i = plain_json_start(text); i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte >= ' ' && byte != '"' && byte != '\\') continue;
    out.append(text, plain_from, i - plain_from);
    plain_from = i + 1;
    switch (byte) {
      case '"': out += "\\\""; break;
      case '\\': out += "\\\\"; break;
      case '\n': out += "\\n"; break;
      case '\r': out += "\\r"; break;
      case '\t': out += "\\t"; break;
      default: out += fmt::format("\\u{:04x}", byte);
    }
  }
  out.append(text, plain_from);
  out += '"';
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  constexpr std::string_view space = " \t\r\n";
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    const std::size_t first = part.find_first_not_of(space);
    if (first != std::string_view::npos)
      parts.emplace_back(part.substr(first, part.find_last_not_of(space) + 1 - first));
  }
  return parts;
}

std::string did_you_mean(std::string_view wrong, std::span<const std::string> candidates) {
  const std::string* nearest = nullptr;
  std::size_t limit = std::max<std::size_t>(3, wrong.size() / 2);
  for (const std::string& candidate : candidates) {
    if (const std::size_t distance = edit_distance(wrong, candidate); distance < limit) {
      limit = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? "; did you mean '" + *nearest + "'?" : "";
}

std::string format_count(std::uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string format_count(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_bytes(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, units[unit]);
}

std::string format_id(std::uint64_t id) { return fmt::format("{:016x}", id); }

std::string format_uuid(std::uint64_t high, std::uint64_t low) {
  constexpr std::string_view digits = "0123456789abcdef";
  const __uint128_t bits =
      __uint128_t{(high & ~std::uint64_t{0xf000}) | 0x4000U} << 64U | (low << 2U >> 2U) | std::uint64_t{1} << 63U;
  std::string text = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  unsigned shift = 128;
  for (char& letter : text) {
    if (letter != '-') letter = digits[static_cast<std::size_t>(bits >> (shift -= 4) & 15U)];
  }
  return text;
}

std::string class_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> full(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                    std::free);
  std::string name;
  int depth = 0;
  for (const char letter : std::string_view(full ? full.get() : "")) {
    if (letter == '<' || letter == '(') {
      ++depth;
    } else if (letter == '>' || letter == ')') {
      --depth;
    } else if (depth == 0 && letter == ':') {
      name.clear();
    } else if (depth == 0) {
      name += letter;
    }
  }
  return name.find_first_of("{$' ") == std::string::npos ? name : "";
}

}  // namespace weir
