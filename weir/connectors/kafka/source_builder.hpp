// Kafka as the source of a C++ job.
//
//     job.read(weir::kafka_source({.servers = "localhost:9092", .topics = {"orders"}}).json<Order>())
#pragma once

#include <string>
#include <utility>

#include "weir/connectors/formats/message_formats.hpp"
#include "weir/connectors/kafka/kafka_source.hpp"

namespace weir {

/// A format gives the record in each message's value. CSV has no header, so its cells fill the fields in their order.
class [[nodiscard]] KafkaSourceBuilder : public DecodedSources<KafkaSourceBuilder> {
 public:
  explicit KafkaSourceBuilder(KafkaSourceOptions options) : options_(std::move(options)) {}

  /// Each message as it is, tombstones too.
  SourceOf<KafkaMessage> messages() const { return {kafka::make_source(options_, kafka::whole_messages())}; }

  SourceOf<std::string> text() const { return decoded<std::string>({.format = InputFormat::text}); }

 private:
  friend DecodedSources;

  std::shared_ptr<const Source> source_of(const Type& type, DecoderOptions format) const {
    return kafka::make_source(options_, kafka::decoded_values(type, std::move(format)));
  }

  KafkaSourceOptions options_;
};

inline KafkaSourceBuilder kafka_source(KafkaSourceOptions options) { return KafkaSourceBuilder(std::move(options)); }

}  // namespace weir
