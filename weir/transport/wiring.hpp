// Which task has a channel to which.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "weir/operators/plan.hpp"
#include "weir/transport/channel.hpp"

namespace weir {

struct InputChannel {
  Endpoint sender;
  std::size_t input;
  bool timed;
  /// Channels with the same number come from subtasks that all get the same watermarks and idleness, only at different
  /// moments. So they are idle only together: what wakes one is on its way to the others.
  std::optional<std::size_t> team;
  const Type* row_type = nullptr;
  const Type* partial_type = nullptr;  // of the batches for input 1, if they come from a combiner
  bool waits_for_time = false;         // the receiver keeps rows until the watermark reaches them
};

/// The channels of one task along one edge of the plan.
struct OutputEdge {
  const Edge* edge;
  const Node* receiver;
  std::size_t first_channel;  // among the task's outputs
  std::vector<Endpoint> receivers;
};

struct TaskWiring {
  std::vector<InputChannel> inputs;
  std::vector<OutputEdge> outputs;
};

/// By task, and empty for those that are marked as `left_out`. It points into the plan.
std::vector<TaskWiring> wire(const Plan& plan, const std::vector<bool>& left_out = {});

}  // namespace weir
