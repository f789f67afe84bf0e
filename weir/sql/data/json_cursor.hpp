// Walks through one JSON text and checks its grammar, without converting anything. Numbers stay as they are written,
// which exact decimals need, and a value that the query does not use costs only the search for its end.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "weir/core/function_ref.hpp"

namespace weir::sql {

struct JsonToken {
  enum class Kind : std::uint8_t { invalid, null, boolean, number, string, escaped_string, array, object };

  Kind kind = Kind::invalid;
  std::string_view text;  // as written; of a string, without its quotes

  bool is_string() const { return kind == Kind::string || kind == Kind::escaped_string; }
  /// What a STRING column gets: a string's characters, or else the JSON without white space.
  std::string plain_text() const;
  /// The characters of an escaped string. `room` holds as many bytes as the text, and `reader_slack` more.
  std::string_view unescape(char* room) const;
  /// For an array or an object. `visit` gets each key, which is empty in an array, and its value.
  void for_each(FunctionRef<void(const JsonToken& key, const JsonToken& value)> visit) const;
};

/// `reader_slack` bytes after the text may be read. After an invalid token, the position is that of the fault.
class JsonCursor {
 public:
  explicit JsonCursor(std::string_view text) : next_(text.data()), end_(text.data() + text.size()) {}

  const char* position() const { return next_; }
  bool at_end() {
    skip_space();
    return next_ == end_;
  }
  bool take(char expected) {
    skip_space();
    if (next_ == end_ || *next_ != expected) return false;
    ++next_;
    return true;
  }
  /// Passes `text` if exactly that comes next. It has `reader_slack` too.
  bool take_exactly(std::string_view text) {
    if (text.size() > static_cast<std::size_t>(end_ - next_)) return false;
    if (text.size() <= 16) [[likely]] {
      if ((~mask_of(load(next_) == load(text.data())) & ((1U << text.size()) - 1)) != 0) return false;
    } else if (std::memcmp(next_, text.data(), text.size()) != 0) {
      return false;
    }
    next_ += text.size();
    return true;
  }

  [[gnu::always_inline]] JsonToken value(std::size_t depth = 0) {
    skip_space();
    if (next_ == end_) return {};
    if (*next_ == '"') return string();
    if (*next_ >= '1' && *next_ <= '9') {
      const Bytes bytes = load(next_);
      const auto digits = static_cast<std::size_t>(std::countr_one(mask_of(bytes - '0' <= 9)));
      if (next_ + digits < end_ && (next_[digits] == ',' || next_[digits] == '}')) {
        return {JsonToken::Kind::number, {std::exchange(next_, next_ + digits), digits}};
      }
    }
    return other_value(depth);
  }

 private:
  friend struct JsonToken;

  using Bytes [[gnu::vector_size(16)]] = std::uint8_t;
  using Truths [[gnu::vector_size(16)]] = char;

  static Bytes load(const char* place) {
    Bytes bytes;
    std::memcpy(&bytes, place, sizeof bytes);
    return bytes;
  }
  /// A bit for each of the sixteen results of a comparison.
  template <class Comparison>
  static std::uint32_t mask_of(Comparison truths) {
#ifdef __SSE2__
    return static_cast<std::uint32_t>(__builtin_ia32_pmovmskb128(reinterpret_cast<Truths>(truths)));
#else
    std::uint32_t mask = 0;
    for (unsigned lane = 0; lane < 16; ++lane) mask |= (truths[lane] & 1U) << lane;
    return mask;
#endif
  }
  /// The quotes, backslashes and control characters among 32 bytes.
  static std::uint32_t stops_at(const char* place) {
    const auto among = [](Bytes bytes) { return mask_of((bytes == '"') | (bytes == '\\') | (bytes < ' ')); };
    return among(load(place)) | among(load(place + 16)) << 16U;
  }

  void skip_space() {
    while (next_ != end_ && *next_ <= ' ' && (*next_ == ' ' || *next_ == '\t' || *next_ == '\n' || *next_ == '\r'))
      ++next_;
  }

  [[gnu::always_inline]] JsonToken string() {
    const char* const start = ++next_;
    while (next_ < end_) {
      const std::uint32_t stops = stops_at(next_);
      next_ += std::countr_zero(stops);
      if (stops == 0 || next_ >= end_) continue;
      if (*next_ == '"') [[likely]]
        return {JsonToken::Kind::string, {start, next_++}};
      return pass_escaped_string() ? JsonToken{JsonToken::Kind::escaped_string, {start, next_++}} : JsonToken{};
    }
    next_ = end_;
    return {};
  }

  /// Stops at the closing quote.
  bool pass_escaped_string();
  JsonToken other_value(std::size_t depth);
  bool pass_members(char closing, std::size_t depth);
  bool pass_number();

  const char* next_;
  const char* end_;
};

}  // namespace weir::sql
