#include "weir/transport/wiring.hpp"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

bool reaches_all(Partitioning partitioning) {
  return partitioning != Partitioning::forward && partitioning != Partitioning::rescale;
}

/// For each node, whether all its subtasks get the same watermarks and idleness.
std::vector<bool> find_teams(const std::vector<Node>& nodes) {
  std::vector<bool> is_team;
  for (const Node& node : nodes) {
    const auto is_shared = [&](const Edge& edge) {
      return reaches_all(edge.partitioning) || is_team[edge.from] || !nodes[edge.from].ports[edge.port].timed;
    };
    const bool has_own_time = node.source || node.assigns_time;
    is_team.push_back(node.parallelism == 1 || (!has_own_time && std::ranges::all_of(node.inputs, is_shared)));
  }
  return is_team;
}

/// The receiving subtasks [first, end) of one sender.
std::pair<std::size_t, std::size_t> receivers_of(Partitioning partitioning, std::size_t sender, std::size_t senders,
                                                 std::size_t receivers) {
  if (reaches_all(partitioning)) return {0, receivers};
  const std::size_t first = sender * receivers / senders;
  return {first, std::max(first + 1, (sender + 1) * receivers / senders)};
}

}  // namespace

std::vector<TaskWiring> wire(const Plan& plan) {
  std::vector<TaskWiring> tasks(plan.tasks);
  const std::vector<bool> is_team = find_teams(plan.nodes);
  for (const Chain& to : plan.chains) {
    const Node& head = plan.nodes[to.nodes[0]];
    for (const Edge& edge : head.inputs) {
      const Chain& from = plan.chains[plan.chain_of[edge.from]];
      const bool timed = plan.nodes[edge.from].ports[edge.port].timed;
      const auto team = timed && is_team[edge.from] ? std::optional(edge.from) : std::nullopt;
      for (std::size_t sender = 0; sender < from.parallelism; ++sender) {
        std::vector<OutputEdge>& outputs = tasks[from.first_task + sender].outputs;
        OutputEdge output{&edge, &head,
                          outputs.empty() ? 0 : outputs.back().first_channel + outputs.back().receivers.size()};
        const auto [first, end] = receivers_of(edge.partitioning, sender, from.parallelism, to.parallelism);
        for (std::size_t task = to.first_task + first; task < to.first_task + end; ++task) {
          const Endpoint sending{from.first_task + sender, output.first_channel + output.receivers.size()};
          output.receivers.push_back({task, tasks[task].inputs.size()});
          tasks[task].inputs.push_back({sending, edge.input, timed, team});
        }
        outputs.push_back(std::move(output));
      }
    }
  }
  return tasks;
}

}  // namespace weir
