// The questions that a sink asks through Kafka's admin API. Each blocks, and throws a transient error for a stop.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/connectors/kafka/client.hpp"

namespace weir::kafka {

/// How long a call into the library may keep a thread from seeing a stop.
inline constexpr int poll_slice_ms = 50;

void throw_if_stopped(const std::stop_token& stop);

/// A consumer group's offset on the first partition of a topic.
struct Marker {
  std::string topic;
  std::int64_t offset = 0;
  std::string note;
};

/// If they must be `stable`, a transaction that is about to change them is a transient error.
std::vector<Marker> read_markers(Client& client, const std::string& group, bool stable, const std::stop_token& stop);

/// The topic's `max.message.bytes`, unless the client is not allowed to see it.
std::optional<std::uint64_t> largest_batch(Client& client, const std::string& topic, const std::stop_token& stop);

}  // namespace weir::kafka
