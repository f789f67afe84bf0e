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

std::vector<TaskWiring> wire(const Plan& plan, const std::vector<bool>& left_out) {
  std::vector<TaskWiring> tasks(plan.tasks);
  std::vector<std::size_t> inputs(plan.tasks);  // how many channels each task has so far
  std::vector<std::size_t> outputs(plan.tasks);
  const auto is_wanted = [&](std::size_t task) { return left_out.empty() || !left_out[task]; };
  const std::vector<bool> is_team = find_teams(plan.nodes);
  for (const Chain& to : plan.chains) {
    const Node& head = plan.nodes[to.nodes[0]];
    for (const Edge& edge : head.inputs) {
      const Chain& from = plan.chains[plan.chain_of[edge.from]];
      const Port& port = plan.nodes[edge.from].ports[edge.port];
      const auto team = port.timed && is_team[edge.from] ? std::optional(edge.from) : std::nullopt;
      for (std::size_t sender = from.first_task; sender < from.first_task + from.parallelism; ++sender) {
        OutputEdge output{&edge, &head, outputs[sender]};
        const auto [first, end] =
            receivers_of(edge.partitioning, sender - from.first_task, from.parallelism, to.parallelism);
        for (std::size_t task = to.first_task + first; task < to.first_task + end; ++task) {
          const Endpoint sending{sender, outputs[sender]++};
          output.receivers.push_back({task, inputs[task]++});
          if (!is_wanted(task)) continue;
          tasks[task].inputs.push_back({sending, edge.input, port.timed, team, port.type, head.partial_type,
                                        head.reads_marks.next_after({}) != end_of_time});
        }
        if (is_wanted(sender)) tasks[sender].outputs.push_back(std::move(output));
      }
    }
  }
  return tasks;
}

}  // namespace weir
