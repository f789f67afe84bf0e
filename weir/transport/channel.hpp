// What travels between subtasks. A channel is ordered, from one sender to one receiver.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include "weir/core/batch.hpp"
#include "weir/operators/sink.hpp"

namespace weir {

/// The watermark should not wait for this sender, or should again.
struct Idleness {
  bool idle;
};
/// No more batches will come, only barriers.
struct EndOfInput {};
/// From a gate to its operator: all channels of one input have ended or are idle.
struct InputQuiet {
  std::size_t input;
};

using Element = std::variant<Batch, Barrier, Idleness, EndOfInput, InputQuiet>;

/// The other end of a channel.
struct Endpoint {
  std::size_t task;
  std::size_t channel;  // its number among that task's inputs, or its outputs
};

struct ChannelMessage {
  std::size_t channel;
  Element element;
};

/// Credits are the back-pressure. A sender may send a batch while it has fewer than `max_batches_in_flight` batches
/// and fewer than `window` rows under way. Other elements need no credit, but keep their place.
struct Credit {
  std::size_t channel;
  std::size_t batches;  // consumed since the last credit
  std::size_t rows;
  std::size_t window;
};

inline constexpr std::size_t max_batches_in_flight = 8;
inline constexpr std::size_t initial_window = 8;

/// How a task reaches others. Inside one process this moves a pointer into a mailbox.
class Links {
 public:
  virtual ~Links() = default;
  virtual void send(std::size_t task, ChannelMessage message) = 0;
  virtual void send(std::size_t task, Credit credit) = 0;
};

}  // namespace weir
