// The source of Kafka's messages. What becomes of them is up to a decoder, which gets many at a time.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "weir/connectors/formats/decoder.hpp"
#include "weir/connectors/kafka/message.hpp"
#include "weir/connectors/kafka/partition.hpp"
#include "weir/connectors/kafka/source_options.hpp"

namespace weir::kafka {

struct Envelope {
  std::int64_t offset;
  std::int64_t timestamp;  // in milliseconds; negative if there is none
  bool has_key;
  bool has_value;
  bool is_stamped_by_broker;
};

/// Some messages of one partition, in their order. Keys and values each lie as Decoder::decode_messages() wants them,
/// and are empty where they are missing.
struct Messages {
  const PartitionName& partition;
  std::span<const Envelope> envelopes;
  std::span<const std::string_view> values;
  std::span<const std::string_view> keys;             // if the decoding needs them
  std::span<const std::vector<KafkaHeader>> headers;  // likewise

  std::size_t size() const { return envelopes.size(); }
  /// "topic 'orders', partition 3, offset 17".
  std::string place_of(std::size_t index) const {
    return partition.text() + ", offset " + std::to_string(envelopes[index].offset);
  }
  /// Decodes the `parts`, which are the keys or the values, of the messages that have one.
  void decode(std::span<const std::string_view> parts, bool Envelope::*is_there, Decoder& decoder,
              DecoderOutput& out) const;
  /// For a `record` within those parts.
  BadRecord bad_record(std::span<const std::string_view> parts, std::string_view record, Fault fault) const;
};

class MessageDecoder {
 public:
  virtual ~MessageDecoder() = default;
  virtual void decode(const Messages& messages, SourceOutput& out) = 0;
};

struct Decoding {
  /// Called once for each subtask.
  std::function<std::unique_ptr<MessageDecoder>(const Settings&)> make_decoder;
  bool needs_keys = false;
  bool needs_headers = false;
};

/// Gives a KafkaMessage for each.
Decoding whole_messages();
/// Gives the records in the values, and nothing for a tombstone.
Decoding decoded_values(const Type& type, DecoderOptions options);

/// Throws a usage error for wrong options. It talks to no broker until the job runs.
std::shared_ptr<const Source> make_source(KafkaSourceOptions options, Decoding decoding);

}  // namespace weir::kafka
