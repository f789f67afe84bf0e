// Many finished messages in one string, as checkpoints hold them. docs/checkpoint-format.md specifies the bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/connectors/formats/encoder.hpp"
#include "weir/core/encoding.hpp"

namespace weir::kafka {

struct HeaderView {
  std::string_view name;
  std::optional<std::string_view> value;

  bool operator==(const HeaderView&) const = default;
};

/// What it leaves open is chosen when it is sent.
struct MessageView {
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;
  std::vector<HeaderView> headers;
  std::optional<Timestamp> timestamp;
  std::optional<std::string_view> topic;
  std::optional<std::int32_t> partition;

  /// The bytes of its key, value and headers.
  std::uint64_t size() const;
  bool operator==(const MessageView&) const = default;
};

/// A row without its line end. The result lies in `buffer`.
inline std::string_view encode_part(Encoder& encoder, const Column& rows, std::size_t row, std::string& buffer) {
  buffer.clear();
  encoder.append(buffer, rows, row);
  return {buffer.data(), buffer.size() - 1};
}

class PieceWriter {
 public:
  /// A message over `largest` bytes is a permanent error, unless it is also over `dropped_over`: then it is left to
  /// the producer, which drops it.
  PieceWriter(std::string lane, std::uint64_t largest, std::uint64_t dropped_over)
      : lane_(std::move(lane)), largest_(largest), dropped_over_(dropped_over) {}

  /// Throws a permanent error for a message that Kafka would never take, so that no checkpoint holds one.
  void add(const MessageView& message);
  /// Appends the pieces that are full, or all.
  void take_full(std::vector<std::string>& pieces);
  void take_all(std::vector<std::string>& pieces);

 private:
  std::string lane_;
  std::uint64_t largest_;
  std::uint64_t dropped_over_;
  ByteWriter open_;
  std::vector<std::string> full_;
};

class PieceReader {
 public:
  explicit PieceReader(std::string_view piece);

  /// The transactional id and group under which it is delivered.
  std::string_view lane() const { return lane_; }
  /// False at the end.
  bool next(MessageView& message);

 private:
  ByteReader in_;
  std::string_view lane_;
};

}  // namespace weir::kafka
