// What a Kafka sink is made of: where and how it sends, and how rows become messages.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "weir/connectors/kafka/properties.hpp"
#include "weir/operators/sink.hpp"

namespace weir::kafka {

class PieceWriter;

/// What becomes of restored output when Kafka has forgotten whether it was delivered.
enum class ExpiredMarker : std::uint8_t { fail, send, drop };

struct SinkOptions {
  std::string servers{};  // "host:9092,other:9092", unless the properties say
  /// They must exist. The first gets the messages that name none, and the markers are offsets on it.
  std::vector<std::string> topics{};
  Properties properties{};
  /// False sends at once instead of after each checkpoint, and may repeat messages after a crash.
  bool is_exactly_once = true;
  /// A subtask writes to one partition, whatever the keys.
  bool has_fixed_partitions = false;
  std::string id_prefix = "weir";
  ExpiredMarker expired_marker = ExpiredMarker::fail;
  Duration marker_refresh = std::chrono::minutes{1};
  std::uint64_t drops_messages_over = UINT64_MAX;

  /// The bytes of a message's key, value and headers that the properties allow. Throws a usage error if they are bad.
  std::uint64_t largest_message() const;
};

/// One subtask's way from rows to messages.
class Packer {
 public:
  virtual ~Packer() = default;
  virtual void pack(const Column& rows, PieceWriter& out) = 0;
  /// A barrier has come, so nothing may be held back.
  virtual void finish(PieceWriter& /*out*/) {}
};

/// Throws a usage error for a type that it cannot write.
using PackerFactory = std::function<std::unique_ptr<Packer>(const Type&)>;

std::shared_ptr<const Sink> make_sink(SinkOptions options, PackerFactory make_packer);

}  // namespace weir::kafka
