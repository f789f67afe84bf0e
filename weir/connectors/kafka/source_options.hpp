// What a job says about the part of Kafka that it reads.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weir/connectors/kafka/properties.hpp"
#include "weir/core/time.hpp"

namespace weir {

/// A place in each partition, at which reading starts or ends.
struct KafkaOffsets {
  enum class Kind : std::uint8_t { earliest, latest, committed, timestamp, specific };

  static KafkaOffsets earliest() { return {Kind::earliest}; }
  static KafkaOffsets latest() { return {Kind::latest}; }
  /// Those of the group that the property `group.id` names.
  static KafkaOffsets committed() { return {Kind::committed}; }
  /// The first message that is stamped `time` or later, or else the latest offset.
  static KafkaOffsets at(Timestamp time) { return {Kind::timestamp, time}; }
  /// By partition, for a single topic.
  static KafkaOffsets specific(std::map<std::int32_t, std::int64_t> offsets) {
    return {Kind::specific, {}, std::move(offsets)};
  }

  Kind kind = Kind::earliest;
  Timestamp time{};
  std::map<std::int32_t, std::int64_t> offsets{};
};

struct KafkaSourceOptions {
  std::string servers{};  // "host:9092,other:9092"
  std::vector<std::string> topics{};
  std::string topic_pattern{};  // in place of `topics`: a regular expression for whole names
  KafkaOffsets start{};
  std::optional<KafkaOffsets> end{};  // the first that are not read
  kafka::Properties properties{};
  Duration discovery_interval = std::chrono::minutes{5};  // of new partitions and topics; zero: only at each start
  std::optional<Duration> idle_timeout{};                 // in place of the job's
  /// Go on from a partition's earliest offset, with an event, where the job would otherwise fail.
  bool skips_missing_offsets = false;

  /// With `servers` among them.
  kafka::Properties all_properties() const;
  /// Empty if the job has none.
  std::string property(const std::string& name) const;
  /// Throws a usage error.
  void check() const;
};

}  // namespace weir
