// The Kafka sink of a C++ job. docs/kafka.md describes it.
//
//     totals.write(weir::kafka_sink({.servers = "host:9092", .topics = {"totals"}}).key(&Total::shop).json());
#pragma once

#include <functional>
#include <type_traits>
#include <utility>

#include "weir/connectors/kafka/sink/record_packers.hpp"

namespace weir {

using KafkaSinkOptions = kafka::SinkOptions;

class [[nodiscard]] KafkaSink {
 public:
  explicit KafkaSink(KafkaSinkOptions options) : options_(std::move(options)) {}

  /// A copy that gives each message a key: a string as it is, and anything else as JSON.
  template <Record T, class KeyOf>
  KafkaSink key(KeyOf key_of) const {
    using Value = std::remove_cvref_t<std::invoke_result_t<const KeyOf&, const T&>>;
    KafkaSink changed = *this;
    changed.keys_ = {&type_of<T>(), &type_of<Value>(), [key_of](const Column& records, Column& keys) {
                       for (const T& record : records.as<T>()) keys.emplace<Value>(std::invoke(key_of, record));
                     }};
    return changed;
  }
  template <Record T, class Value>
  KafkaSink key(Value T::*field) const {
    return key<T>([field](const T& record) -> const Value& { return record.*field; });
  }

  // One message for each record.
  AnySink json() const { return make(kafka::packing_records(InputFormat::json, keys_)); }
  AnySink csv() const { return make(kafka::packing_records(InputFormat::csv, keys_)); }
  AnySink text() const { return make(kafka::packing_records(InputFormat::text, keys_)); }
  /// Writes the key, value, headers and timestamp of each KafkaMessage to the sink's topic.
  AnySink messages() const { return whole(false); }
  /// Likewise, but to the topic and the partition that a message names, if it does.
  AnySink addressed_messages() const { return whole(true); }

 private:
  AnySink make(kafka::PackerFactory packing) const { return {kafka::make_sink(options_, std::move(packing))}; }
  AnySink whole(bool addressed) const {
    if (keys_.append) throw_usage("a KafkaMessage has a key of its own; remove key()");
    return make(kafka::packing_messages(addressed));
  }

  KafkaSinkOptions options_;
  kafka::KeyMaker keys_;
};

inline KafkaSink kafka_sink(KafkaSinkOptions options) { return KafkaSink(std::move(options)); }

}  // namespace weir
