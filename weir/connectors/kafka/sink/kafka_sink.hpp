// The Kafka sink of a C++ job. docs/kafka.md describes it.
//
//     totals.write(weir::kafka_sink("host:9092", "totals").key(&Total::shop).json());
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#include "weir/connectors/kafka/sink/record_packers.hpp"

namespace weir {

class [[nodiscard]] KafkaSink {
 public:
  using Options = kafka::SinkOptions;

  explicit KafkaSink(Options options) : options_(std::move(options)) {}

  // Each option returns a changed copy.

  /// In the spelling of the Java client or of librdkafka.
  KafkaSink property(const std::string& name, const std::string& value) const {
    KafkaSink changed = *this;
    changed.options_.properties[name] = value;
    return changed;
  }
  /// Sends at once instead of after each checkpoint, and may repeat messages after a crash.
  KafkaSink at_least_once() const { return with(&Options::is_exactly_once, false); }
  KafkaSink transactional_id_prefix(const std::string& prefix) const { return with(&Options::id_prefix, prefix); }
  /// Each subtask writes to one partition, whatever the keys.
  KafkaSink fixed_partitions() const { return with(&Options::has_fixed_partitions, true); }
  KafkaSink expired_marker(kafka::ExpiredMarker choice) const { return with(&Options::expired_marker, choice); }
  KafkaSink marker_refresh_interval(Duration interval) const { return with(&Options::marker_refresh, interval); }
  KafkaSink drop_messages_over(std::uint64_t bytes) const { return with(&Options::drops_messages_over, bytes); }

  /// The key of a record's message: a string as it is, and anything else as JSON.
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

  template <class Value>
  KafkaSink with(Value Options::*member, const Value& value) const {
    KafkaSink changed = *this;
    changed.options_.*member = value;
    return changed;
  }

  Options options_;
  kafka::KeyMaker keys_;
};

/// `servers` is Kafka's `bootstrap.servers`, such as "host:9092,other:9092".
inline KafkaSink kafka_sink(const std::string& servers, const std::string& topic) {
  return KafkaSink({.properties = {{"bootstrap.servers", servers}}, .topics = {topic}});
}

}  // namespace weir
