// A Kafka message as a job's record.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/core/record.hpp"

namespace weir {

struct KafkaHeader {
  std::string name;
  std::optional<std::string> value;

  bool operator==(const KafkaHeader&) const = default;
};
WEIR_RECORD(KafkaHeader, name, value)

/// Keys and values are bytes. A message without a value is a tombstone.
struct KafkaMessage {
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::vector<KafkaHeader> headers;
  std::optional<Timestamp> timestamp;
  std::string topic;
  std::int32_t partition = -1;
  std::int64_t offset = -1;

  bool operator==(const KafkaMessage&) const = default;
};
WEIR_RECORD(KafkaMessage, key, value, headers, timestamp, topic, partition, offset)

}  // namespace weir
