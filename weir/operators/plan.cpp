#include "weir/operators/plan.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "weir/core/text.hpp"
#include "weir/operators/outline.hpp"
#include "weir/operators/sink_operator.hpp"

namespace weir {
namespace {

const char* exchange_name(Partitioning partitioning) {
  switch (partitioning) {
    case Partitioning::automatic:
    case Partitioning::forward: return "forward";
    case Partitioning::hash: return "hash";
    case Partitioning::rebalance: return "rebalance";
    case Partitioning::rescale: return "rescale";
    case Partitioning::broadcast: return "broadcast";
    case Partitioning::global: return "global";
    case Partitioning::custom: break;
  }
  return "custom";
}

std::string describe_output(const Plan& plan, const Edge& edge) {
  const Node& from = plan.nodes[edge.from];
  return edge.port == 0 ? from.name : from.ports[edge.port].name + " of " + from.name;
}

}  // namespace

const Chain& Plan::chain_of_task(std::size_t task) const {
  return *std::prev(std::ranges::upper_bound(chains, task, {}, &Chain::first_task));
}

std::string Plan::chain_name(const Chain& chain) const {
  std::vector<std::string> names;
  for (const std::size_t node : chain.nodes) names.push_back(nodes[node].name);
  return join(names, " -> ");
}

std::size_t Plan::memory_budget(const Chain& chain) const {
  const std::uint32_t slots = std::ranges::max(chains, {}, &Chain::parallelism).parallelism;
  std::size_t stateful_tasks = 0;
  for (const Chain& other : chains) stateful_tasks += other.stateful ? other.parallelism : 0;
  return settings.state_memory / (chain.stateful ? stateful_tasks : slots);
}

bool Plan::has_lasting_output() const {
  return std::ranges::any_of(nodes, [](const Node& node) {
    if (node.source && node.source->traits().confirms) return true;
    return node.sink && !node.saves_late && node.sink->traits().effect != SinkTraits::Effect::none;
  });
}

Listings Plan::listings() const {
  Listings all;
  for (const Node& node : nodes) {
    if (node.source) all.push_back(node.splits);
  }
  return all;
}

std::string explain(const Plan& plan) {
  std::string text =
      fmt::format("{} mode, {}\n", plan.batch_mode ? "batch" : "streaming", format_count(plan.tasks, "subtask"));
  for (std::size_t index = 0; index < plan.chains.size(); ++index) {
    const Chain& chain = plan.chains[index];
    text += fmt::format("\nchain {}, parallelism {}{}\n", index + 1, chain.parallelism,
                        chain.blocking ? ", own threads" : "");
    for (const Edge& edge : plan.nodes[chain.nodes[0]].inputs) {
      text += fmt::format("  <= {} from chain {} ({})\n", exchange_name(edge.partitioning),
                          plan.chain_of[edge.from] + 1, describe_output(plan, edge));
    }
    for (std::size_t place = 0; place < chain.nodes.size(); ++place) {
      const Node& node = plan.nodes[chain.nodes[place]];
      std::vector<std::string> notes;
      if (node.source && !node.source->traits().partitioned) notes.push_back(format_count(node.splits.size(), "split"));
      if (!node.remark.empty()) notes.push_back(node.remark);
      if (!node.meaning.empty() && !node.is_helper) notes.push_back(node.meaning);
      if (place > 0 && !node.saves_late &&
          (node.inputs[0].from != chain.nodes[place - 1] || node.inputs[0].port != 0)) {
        notes.push_back("from " + describe_output(plan, node.inputs[0]));
      }
      text += "  " + node.name + (notes.empty() ? "" : "  [" + join(notes, "; ") + "]") + "\n";
    }
  }
  return text;
}

Outline outline_of(const Plan& plan) {
  Outline outline{.batch_mode = plan.batch_mode, .has_lasting_output = plan.has_lasting_output()};
  for (const Chain& chain : plan.chains) {
    Vertex& vertex = outline.vertices.emplace_back(Vertex{plan.chain_name(chain), chain.parallelism});
    for (const Edge& edge : plan.nodes[chain.nodes[0]].inputs) {
      vertex.inputs.push_back({static_cast<std::uint32_t>(plan.chain_of[edge.from]), exchange_name(edge.partitioning)});
    }
  }
  for (const Node& node : plan.nodes) {
    if (node.source && !node.source->traits().replayable) outline.unreplayable_source = node.name;
  }
  return outline;
}

Outline outline_of(const Graph& graph, std::uint32_t parallelism) {
  Outline outline;
  for (const Node& node : graph.nodes) {
    const std::uint32_t asked = node.parallelism != 0 ? node.parallelism : parallelism;
    Vertex& vertex = outline.vertices.emplace_back(Vertex{node.name, std::min(asked, node.parallelism_limit)});
    for (const Edge& edge : node.inputs) {
      vertex.inputs.push_back({static_cast<std::uint32_t>(edge.from), exchange_name(edge.partitioning)});
    }
  }
  return outline;
}

Node sink_node(std::shared_ptr<const Sink> sink, const Type& type) {
  sink->check(type);
  const SinkTraits traits = sink->traits();
  Node node{.name = traits.name, .make = make_sink_operator, .blocking = traits.blocking};
  node.order = traits.shows_order ? Order::passes_on : Order::irrelevant;
  node.reads_marks = traits.sees_watermarks ? MarkNeed::all() : MarkNeed::none();
  node.parallelism_limit = traits.parallelism_limit;
  node.sink = std::move(sink);
  return node;
}

}  // namespace weir
