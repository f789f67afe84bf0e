#include "weir/connectors/site_to_site/wire/bytes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "weir/core/error.hpp"

namespace weir::site_to_site {
namespace {

constexpr char32_t replacement_character = 0xFFFD;
constexpr char32_t first_high_surrogate = 0xD800;
constexpr char32_t first_low_surrogate = 0xDC00;
constexpr char32_t first_beyond_surrogates = 0xE000;
constexpr char32_t first_supplementary = 0x10000;
constexpr char32_t last_code_point = 0x10FFFF;

template <class Number>
Number read_big_endian(Input& in) {
  std::make_unsigned_t<Number> value = 0;
  for (std::size_t missing = sizeof value; missing > 0;) {
    for (const char byte : in.take_some(missing)) {
      value = value << 8U | static_cast<std::uint8_t>(byte);
      --missing;
    }
  }
  return static_cast<Number>(value);
}

template <std::size_t Size>
void put_big_endian(std::string& out, std::uint64_t value) {
  std::array<char, Size> bytes{};
  for (std::size_t index = Size; index-- > 0; value >>= 8U) bytes[index] = static_cast<char>(value);
  out.append(bytes.data(), Size);
}

/// Removes one sequence of UTF-8's form, which may be overlong or a surrogate. Nothing if it is broken.
std::optional<char32_t> take_code_point(std::string_view& text) {
  const auto lead = static_cast<std::uint8_t>(text.front());
  text.remove_prefix(1);
  const int length = std::countl_one(lead);
  if (length == 0) return lead;
  if (length == 1 || length > 4) return {};
  char32_t point = lead & (0x7FU >> length);
  for (int index = 1; index < length; ++index) {
    if (text.empty() || (text.front() & 0xC0) != 0x80) return {};
    point = point << 6U | (text.front() & 0x3F);
    text.remove_prefix(1);
  }
  return point <= last_code_point ? std::optional(point) : std::nullopt;
}

void put_code_point(std::string& out, char32_t point) {
  if (point < 0x80) return out.push_back(static_cast<char>(point));
  unsigned following = point < 0x800 ? 1 : point < first_supplementary ? 2 : 3;
  out.push_back(static_cast<char>(0xFF80U >> following | point >> (6 * following)));
  while (following-- > 0) out.push_back(static_cast<char>(0x80U | (point >> (6 * following) & 0x3FU)));
}

std::string from_modified_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    std::optional<char32_t> point = take_code_point(bytes);
    if (!point) throw Error(ErrorKind::transient, "expected text in modified UTF-8, and got other bytes");
    if (*point >= first_high_surrogate && *point < first_beyond_surrogates) {
      std::string_view rest = bytes;
      const char32_t low = rest.empty() ? 0 : take_code_point(rest).value_or(0);
      if (*point < first_low_surrogate && low >= first_low_surrogate && low < first_beyond_surrogates) {
        point = first_supplementary + ((*point - first_high_surrogate) << 10U) + (low - first_low_surrogate);
        bytes = rest;
      } else {
        point = replacement_character;
      }
    }
    put_code_point(text, *point);
  }
  return text;
}

}  // namespace

std::string_view Input::take_some(std::size_t most) {
  if (is_at_end()) throw Error(ErrorKind::transient, "expected more bytes, but the other side has ended the stream");
  const std::string_view taken = unread_.substr(0, most);
  unread_.remove_prefix(taken.size());
  return taken;
}

void Input::append_to(std::string& out, std::uint64_t size) {
  while (size > 0) {
    const std::string_view taken = take_some(size);
    append_announced(out, taken, size);
    size -= taken.size();
  }
}

std::uint8_t Input::u8() { return static_cast<std::uint8_t>(take_some(1).front()); }

std::int32_t Input::i32() { return read_big_endian<std::int32_t>(*this); }

std::int64_t Input::i64() { return read_big_endian<std::int64_t>(*this); }

std::string Input::utf() {
  const std::size_t high = u8();
  std::string bytes;
  append_to(bytes, high << 8U | u8());
  return from_modified_utf8(bytes);
}

void append_announced(std::string& out, std::string_view arrived, std::uint64_t announced) {
  // Steps this large copy little, and the last one fits exactly.
  constexpr std::size_t first_step = std::size_t{1} << 20U;
  constexpr std::size_t growth = 8;
  if (out.size() + arrived.size() > out.capacity()) {
    const std::size_t justified = std::max(first_step, growth * (out.size() + arrived.size()));
    out.reserve(out.size() + (announced / 2 < justified ? announced : justified));
  }
  out.append(arrived);
}

void put_i32(std::string& out, std::int32_t value) { put_big_endian<4>(out, static_cast<std::uint32_t>(value)); }

void put_i64(std::string& out, std::int64_t value) { put_big_endian<8>(out, static_cast<std::uint64_t>(value)); }

void put_utf(std::string& out, std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const std::size_t whole = bytes.size();
    const char32_t point = take_code_point(text).value_or(replacement_character);
    if (point == 0) {
      bytes += "\xC0\x80";
    } else if (point < first_supplementary) {
      put_code_point(bytes, point);
    } else {
      put_code_point(bytes, first_high_surrogate + ((point - first_supplementary) >> 10U));
      put_code_point(bytes, first_low_surrogate + (point & 0x3FFU));
    }
    if (bytes.size() > UINT16_MAX) {
      bytes.resize(whole);
      break;
    }
  }
  put_big_endian<2>(out, bytes.size());
  out += bytes;
}

void Output::write(std::string_view bytes) {
  constexpr std::size_t most_gathered = std::size_t{64} << 10U;
  if (bytes.size() >= most_gathered) {
    flush();
    return send(bytes);
  }
  gathered_ += bytes;
  if (gathered_.size() >= most_gathered) flush();
}

void Output::flush() {
  if (gathered_.empty()) return;
  try {
    send(gathered_);
  } catch (...) {
    gathered_.clear();  // part of it may have gone out
    throw;
  }
  gathered_.clear();
}

}  // namespace weir::site_to_site
