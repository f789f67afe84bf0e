#include "weir/sql/data/json_cursor.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "weir/connectors/formats/json_parser.hpp"
#include "weir/connectors/formats/value_parser.hpp"

namespace weir::sql {
namespace {

/// What each letter stands for after a backslash, or zero.
constexpr std::array<char, 256> short_escapes = [] {
  constexpr std::string_view letters = "\"\\/bfnrt";
  std::array<char, 256> table{};
  for (std::size_t index = 0; index < letters.size(); ++index)
    table[static_cast<unsigned char>(letters[index])] = "\"\\/\b\f\n\r\t"[index];
  return table;
}();

char short_escape(char letter) { return short_escapes[static_cast<unsigned char>(letter)]; }

/// The value of the \uXXXX that `text` starts with.
std::optional<std::uint32_t> code_unit(std::string_view text) {
  std::uint32_t unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u") ||
      std::from_chars(&text[2], text.data() + 6, unit, 16).ptr != text.data() + 6)
    return std::nullopt;
  return unit;
}

/// Removes the \uXXXX, or the pair of them, that `text` starts with, and writes it as UTF-8.
char* take_code_units(std::string_view& text, char* out) {
  std::uint32_t code = code_unit(text).value_or(0);
  text.remove_prefix(6);
  if (const std::uint32_t low = code_unit(text).value_or(0); code >> 10U == 0x36 && low >> 10U == 0x37) {
    code = 0x10000 + ((code & 0x3ffU) << 10U | (low & 0x3ffU));
    text.remove_prefix(6);
  }
  if (code >> 11U == 0x1b) code = 0xfffd;  // half of a pair has no UTF-8
  const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>(code >> (6 * more) | (more == 0 ? 0U : 0xff80U >> more));
  for (unsigned left = more; left > 0; --left) *out++ = static_cast<char>(0x80U | (code >> (6 * (left - 1)) & 63U));
  return out;
}

}  // namespace

std::string_view JsonToken::unescape(char* room) const {
  constexpr std::size_t step = 32;  // a fixed size is copied without a call
  static_assert(step <= reader_slack);
  char* out = room;
  std::size_t from = 0;
  const auto copy_up_to = [&](std::size_t end) {
    std::memcpy(out, text.data() + from, step);
    out += end - std::exchange(from, end);
  };
  while (from < text.size()) {
    const std::size_t start = from;
    const std::size_t size = std::min(step, text.size() - start);
    std::uint64_t escapes = JsonCursor::mask_of(JsonCursor::load(&text[start]) == '\\') |
                            JsonCursor::mask_of(JsonCursor::load(&text[start] + 16) == '\\') << 16U;
    for (escapes &= (std::uint64_t{1} << size) - 1; escapes != 0; escapes &= escapes - 1) {
      const std::size_t place = start + std::countr_zero(escapes);
      if (place < from) [[unlikely]]
        continue;  // part of the escape before
      copy_up_to(place);
      if (const char meant = short_escape(text[place + 1]); meant != 0) [[likely]] {
        *out++ = meant;
        from += 2;
      } else {
        std::string_view rest = text.substr(place);
        out = take_code_units(rest, out);
        from = text.size() - rest.size();
      }
    }
    if (from < start + size) copy_up_to(start + size);
  }
  return {room, out};
}

std::string JsonToken::plain_text() const {
  if (kind == Kind::escaped_string) {
    std::string plain(text.size() + reader_slack, '\0');
    plain.resize(unescape(plain.data()).size());
    return plain;
  }
  if (kind < Kind::array) return std::string(text);
  std::string compact;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (in_string || static_cast<unsigned char>(text[i]) > ' ') compact += text[i];
    in_string = in_string != (text[i] == '"');
    if (text[i] == '\\') compact += text[++i];
  }
  return compact;
}

void JsonToken::for_each(FunctionRef<void(const JsonToken& key, const JsonToken& value)> visit) const {
  for (JsonCursor cursor(text.substr(1, text.size() - 2)); !cursor.at_end(); cursor.take(',')) {
    const JsonToken key = kind == Kind::object ? cursor.value() : JsonToken{};
    cursor.take(':');
    visit(key, cursor.value());
  }
}

bool JsonCursor::pass_escaped_string() {
  // The commonest escape is that of a quote, as in JSON inside a string. Those are passed a block at a time.
  for (int passed = 32; passed >= 31 && next_ < end_;) {
    const auto find = [this](std::uint8_t byte) {
      return mask_of(load(next_) == byte) | mask_of(load(next_ + 16) == byte) << 16U;
    };
    const std::uint32_t escapes = find('\\') & find('"') >> 1U;
    passed = std::countr_zero(stops_at(next_) & ~(escapes | escapes << 1U));
    next_ += std::min<std::ptrdiff_t>(passed, end_ - next_);
  }
  if (next_ < end_ && *next_ == '"') return true;
  for (const char* block = next_; block < end_;) {
    std::size_t passed = 0;
    for (std::uint64_t stops = stops_at(block); stops != 0; stops &= ~std::uint64_t{0} << passed) {
      const int offset = std::countr_zero(stops);
      const char* const stop = block + offset;
      if (stop >= end_) break;
      if (*stop == '\\' && stop + 1 < end_ && short_escape(stop[1]) != 0) {
        passed = offset + 2;
      } else if (*stop == '\\' && code_unit({stop, end_})) {
        passed = offset + 6;
      } else {
        next_ = stop;
        return *stop == '"';
      }
    }
    block += std::max<std::size_t>(passed, 32);
  }
  next_ = end_;
  return false;
}

JsonToken JsonCursor::other_value(std::size_t depth) {
  using Kind = JsonToken::Kind;
  const char* const start = next_;
  const auto take_word = [&](std::string_view word) {
    const bool is_next = std::string_view(next_, end_).starts_with(word);
    next_ += is_next ? word.size() : 0;
    return is_next;
  };
  Kind kind = Kind::invalid;
  if (*start == '{' || *start == '[') {
    ++next_;
    if (depth < max_json_depth && pass_members(*start == '{' ? '}' : ']', depth + 1))
      kind = *start == '{' ? Kind::object : Kind::array;
  } else if (take_word("null")) {
    kind = Kind::null;
  } else if (take_word("true") || take_word("false")) {
    kind = Kind::boolean;
  } else if (pass_number()) {
    kind = Kind::number;
  }
  return {kind, {start, next_}};
}

bool JsonCursor::pass_members(char closing, std::size_t depth) {
  if (take(closing)) return true;
  do {
    if (closing == '}' && (!value(depth).is_string() || !take(':'))) return false;
    if (value(depth).kind == JsonToken::Kind::invalid) return false;
  } while (take(','));
  return take(closing);
}

bool JsonCursor::pass_number() {
  const auto pass = [&](char one, char other) {
    const bool is_next = next_ != end_ && (*next_ == one || *next_ == other);
    next_ += is_next ? 1 : 0;
    return is_next;
  };
  const auto pass_digits = [&] {
    const char* const start = next_;
    while (next_ != end_ && is_digit(*next_)) ++next_;
    return next_ != start;
  };
  pass('-', '-');
  if (!pass('0', '0') && !pass_digits()) return false;
  if (pass('.', '.') && !pass_digits()) return false;
  if (!pass('e', 'E')) return true;
  pass('+', '-');
  return pass_digits();
}

}  // namespace weir::sql
