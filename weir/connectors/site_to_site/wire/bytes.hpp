// The buffered streams that the protocol is read from and written to, and its numbers and strings. Whatever is
// malformed, too long or cut short throws a transient Error that says what was expected.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace weir::site_to_site {

class Input {
 public:
  virtual ~Input() = default;

  /// Waits for a byte, and says whether the stream has ended instead.
  bool is_at_end() { return unread_.empty() && (unread_ = refill()).empty(); }
  /// The bytes that have arrived and are not read yet, after waiting for one at least. Empty at the end.
  std::string_view peek() { return is_at_end() ? std::string_view() : unread_; }
  /// From one byte up to `most`, valid until the next call.
  std::string_view take_some(std::size_t most);
  /// Takes memory as the bytes arrive, and not as `size` says.
  void append_to(std::string& out, std::uint64_t size);

  std::uint8_t u8();
  std::int32_t i32();
  std::int64_t i64();
  /// Java's modified UTF-8 on the wire, and UTF-8 here.
  std::string utf();

 protected:
  /// Waits for more bytes, which stay valid until the next call. None at the end.
  virtual std::string_view refill() = 0;

 private:
  std::string_view unread_;
};

class MemoryInput final : public Input {
 public:
  explicit MemoryInput(std::string_view bytes) : rest_(bytes) {}

 private:
  std::string_view refill() override { return std::exchange(rest_, {}); }

  std::string_view rest_;
};

/// Appends the first of `announced` bytes, and reserves no more for the rest than those so far justify.
void append_announced(std::string& out, std::string_view arrived, std::uint64_t announced);

void put_i32(std::string& out, std::int32_t value);
void put_i64(std::string& out, std::int64_t value);
/// Text that is too long for it is cut short.
void put_utf(std::string& out, std::string_view text);

class Output {
 public:
  virtual ~Output() = default;

  /// Small writes are gathered, and large ones go out without a copy.
  void write(std::string_view bytes);
  void flush();

 protected:
  virtual void send(std::string_view bytes) = 0;

 private:
  std::string gathered_;
};

}  // namespace weir::site_to_site
