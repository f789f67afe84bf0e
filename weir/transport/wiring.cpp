#include "weir/transport/wiring.hpp"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

/// The receiving subtasks [first, end) of one sender.
std::pair<std::size_t, std::size_t> receivers_of(Partitioning partitioning, std::size_t sender, std::size_t senders,
                                                 std::size_t receivers) {
  if (partitioning != Partitioning::forward && partitioning != Partitioning::rescale) return {0, receivers};
  const std::size_t first = sender * receivers / senders;
  return {first, std::max(first + 1, (sender + 1) * receivers / senders)};
}

}  // namespace

std::vector<TaskWiring> wire(const Plan& plan) {
  std::vector<TaskWiring> tasks(plan.tasks);
  for (const Chain& to : plan.chains) {
    const Node& head = plan.nodes[to.nodes[0]];
    for (const Edge& edge : head.inputs) {
      const Chain& from = plan.chains[plan.chain_of[edge.from]];
      const bool timed = plan.nodes[edge.from].ports[edge.port].timed;
      for (std::size_t sender = 0; sender < from.parallelism; ++sender) {
        std::vector<OutputEdge>& outputs = tasks[from.first_task + sender].outputs;
        OutputEdge output{&edge, &head, outputs.empty() ? 0 : outputs.back().first_channel + outputs.back().receivers.size()};
        const auto [first, end] = receivers_of(edge.partitioning, sender, from.parallelism, to.parallelism);
        for (std::size_t task = to.first_task + first; task < to.first_task + end; ++task) {
          const Endpoint sending{from.first_task + sender, output.first_channel + output.receivers.size()};
          output.receivers.push_back({task, tasks[task].inputs.size()});
          tasks[task].inputs.push_back({sending, edge.input, timed});
        }
        outputs.push_back(std::move(output));
      }
    }
  }
  return tasks;
}

}  // namespace weir
