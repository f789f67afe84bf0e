// A Kafka partition as a split, and a position in it. Checkpoints hold both.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "weir/operators/source.hpp"

namespace weir::kafka {

inline constexpr std::int64_t no_offset = -1;

struct PartitionName {
  std::string topic;
  std::int32_t number = 0;

  /// "topic 'orders', partition 3".
  std::string text() const { return "topic '" + topic + "', partition " + std::to_string(number); }
  /// Rises by one from partition to partition, so a topic is spread evenly over any number of subtasks.
  std::uint64_t lane() const;

  auto operator<=>(const PartitionName&) const = default;
};

struct PartitionSplit {
  PartitionName name;
  std::int64_t end = no_offset;

  static PartitionSplit parse(const Split& split);
  Split split() const;
};

struct PartitionPosition {
  std::int64_t next = 0;
  /// The last message that was read. A reader fetches it again, to see that the log is still the same one.
  std::int64_t witness = no_offset;
  std::uint64_t fingerprint = 0;

  static PartitionPosition parse(const std::string& text);
  std::string text() const;
};

}  // namespace weir::kafka
