// Kafka as the source of a C++ job.
//
//     job.read(weir::kafka_source({.servers = "localhost:9092", .topics = {"orders"}}).json<Order>())
#pragma once

#include <string>
#include <utility>

#include "weir/connectors/kafka/kafka_source.hpp"

namespace weir {

class [[nodiscard]] KafkaSourceBuilder {
 public:
  explicit KafkaSourceBuilder(KafkaSourceOptions options) : options_(std::move(options)) {}

  /// Each message as it is, tombstones too.
  SourceOf<KafkaMessage> messages() const { return {kafka::make_source(options_, kafka::whole_messages())}; }

  // The record in each message's value. CSV has no header, so its cells fill the fields in their order.
  template <Record T>
  SourceOf<T> decoded(DecoderOptions format) const {
    return {kafka::make_source(options_, kafka::decoded_values(type_of<T>(), std::move(format)))};
  }
  template <Record T>
  SourceOf<T> json() const {
    return decoded<T>({.format = InputFormat::json});
  }
  template <Record T>
  SourceOf<T> csv() const {
    return decoded<T>({.format = InputFormat::csv});
  }
  SourceOf<std::string> text() const { return decoded<std::string>({.format = InputFormat::text}); }

 private:
  KafkaSourceOptions options_;
};

inline KafkaSourceBuilder kafka_source(KafkaSourceOptions options) { return KafkaSourceBuilder(std::move(options)); }

}  // namespace weir
