// make_plan(): a few passes over the graph, each of which decides one thing.
#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "weir/operators/ordering.hpp"
#include "weir/operators/plan.hpp"
#include "weir/operators/unpacking.hpp"

namespace weir {
namespace {

using Nodes = std::vector<Node>;

bool decide_batch_mode(const Nodes& nodes, RuntimeMode mode) {
  for (const Node& node : nodes) {
    if (!node.source) continue;
    const SourceTraits traits = node.source->traits();
    if (traits.bounded && traits.discovery_interval == Duration::zero()) continue;
    if (mode != RuntimeMode::batch) return false;
    // Asked for outright, batch mode trusts a pipe to end.
    if (traits.is_endless() || traits.confirms)
      throw_usage("batch mode needs an end, and '" + node.name + "' has none");
  }
  return mode != RuntimeMode::streaming;
}

void check_ends(const Nodes& nodes) {
  std::vector<const Node*> endless(nodes.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    if (node.source && node.source->traits().is_endless()) endless[index] = &node;
    for (const Edge& edge : node.inputs)
      endless[index] = endless[edge.from] != nullptr ? endless[edge.from] : endless[index];
    if (node.needs_end && endless[index] != nullptr) {
      throw_usage("'" + node.name + "' emits when its input ends, and '" + endless[index]->name +
                  "' never does; use a window");
    }
  }
}

/// State is stored under an operator's name, so no two may share one.
void make_names_unique(Nodes& nodes) {
  std::set<std::string> taken;
  std::map<std::string, std::size_t> uses;
  for (const Node& node : nodes) {
    ++uses[node.name];
    if (node.named && !taken.insert(node.name).second) throw_usage("two operators are named '" + node.name + "'");
  }
  for (Node& node : nodes) {
    if (!node.named) {
      const std::string base = node.name;
      node.is_numbered = uses[base] > 1;
      for (std::size_t number = 2; !taken.insert(node.name).second; ++number) {
        node.name = base + " #" + std::to_string(number);
      }
    }
    node.state_owner = node.name;
    node.timed_input =
        std::ranges::any_of(node.inputs, [&](const Edge& edge) { return nodes[edge.from].ports[edge.port].timed; });
  }
}

/// Late records, and what cannot be decoded of packets that their sender has dropped.
void save_unrouted_records(Nodes& nodes, const LateSinkFactory& make_late_sink) {
  std::set<std::pair<std::size_t, std::size_t>> routed;
  for (const Node& node : nodes) {
    for (const Edge& edge : node.inputs) routed.emplace(edge.from, edge.port);
  }
  for (std::size_t index = 0, count = nodes.size(); index < count; ++index) {
    for (std::size_t port = 0; port < nodes[index].ports.size(); ++port) {
      Node& node = nodes[index];
      const std::string& kind = node.ports[port].name;
      const bool is_kept = kind == late_port ? !node.drops_late : kind == dead_letters_port;
      if (!is_kept || routed.contains({index, port})) continue;
      node.ports[port].is_saved = true;
      const std::string side = port == node.find_port(kind) ? "" : " (right)";
      std::string folder = (kind == late_port ? "" : kind + " ") + node.name + side;
      std::ranges::replace_if(
          folder, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
      Node sink = sink_node(make_late_sink(folder.substr(0, 100)), *node.ports[port].type);
      sink.state_owner = sink.name = kind + " of " + node.name + side;
      sink.saves_late = true;
      sink.inputs = {{.from = index, .port = port}};
      sink.ports = {{.type = node.ports[port].type}};
      nodes.push_back(std::move(sink));
    }
  }
}

bool is_sorted_by_time(const Node& node, bool batch_mode) {
  return batch_mode && node.timed_input && (node.order == Order::time || node.order == Order::arrival);
}

/// For each node, whether the order of its output can show in the job's results.
std::vector<bool> find_where_order_shows(const Nodes& nodes, bool batch_mode) {
  std::vector<bool> shows(nodes.size());
  for (std::size_t index = nodes.size(); index-- > 0;) {
    const Node& node = nodes[index];
    const bool input_shows = node.order == Order::passes_on
                                 ? shows[index] || node.sink
                                 : node.order != Order::irrelevant && !is_sorted_by_time(node, batch_mode);
    for (const Edge& edge : node.inputs) shows[edge.from] = shows[edge.from] || input_shows;
  }
  return shows;
}

void list_splits(Plan& plan, Environment& environment, const Listings* listings) {
  const std::vector<bool> order_shows = find_where_order_shows(plan.nodes, plan.batch_mode);
  std::uint64_t sources = 0;
  for (std::size_t index = 0; index < plan.nodes.size(); ++index) {
    Node& node = plan.nodes[index];
    if (!node.source) continue;
    const SourceTraits traits = node.source->traits();
    const bool is_chosen = node.parallelism != 0;
    node.parallelism = std::min(is_chosen ? node.parallelism : plan.settings.parallelism, traits.parallelism_limit);
    if (listings == nullptr || traits.confirms) {
      node.splits = node.source->list_splits({environment, plan.settings, node.parallelism, !order_shows[index]});
    } else if (sources < listings->size()) {
      node.splits = (*listings)[sources];
    }
    if (!is_chosen && !traits.is_endless() && !traits.partitioned) {
      node.parallelism = static_cast<std::uint32_t>(std::clamp<std::size_t>(node.splits.size(), 1, node.parallelism));
    }
    node.first_origin = sources++ << 58U;
  }
}

/// An operator that is only forwarded to stays with its input's parallelism, so an ordered input stays in order.
void decide_parallelism(Nodes& nodes, std::uint32_t usual) {
  for (Node& node : nodes) {
    std::uint32_t inherited = 0;
    for (const Edge& edge : node.inputs) {
      const bool follows = edge.partitioning == Partitioning::automatic || edge.partitioning == Partitioning::forward;
      if (follows) inherited = std::max(inherited, nodes[edge.from].parallelism);
      if (edge.partitioning == Partitioning::global) inherited = std::max(inherited, 1U);
    }
    if (node.parallelism > node.parallelism_limit) {
      throw_usage("'" + node.name + "' has no key, so it runs at parallelism " +
                  std::to_string(node.parallelism_limit));
    }
    if (node.parallelism == 0) node.parallelism = std::min(inherited != 0 ? inherited : usual, node.parallelism_limit);
    for (Edge& edge : node.inputs) {
      const bool is_equal = nodes[edge.from].parallelism == node.parallelism;
      if (edge.partitioning == Partitioning::forward && !is_equal) {
        throw_usage("forward() into '" + node.name + "' needs the same parallelism on both sides");
      }
      if (edge.partitioning == Partitioning::automatic) {
        edge.partitioning = is_equal ? Partitioning::forward : Partitioning::rebalance;
      }
    }
  }
}

/// A node that works on behalf of `node`, under its name and with its kind of state.
Node helper_for(const Node& node, const std::string& role, OperatorFactory make) {
  Node helper{.name = role + " for " + node.name, .make = std::move(make), .input_types = node.input_types};
  helper.ports = {{.type = node.input_types[0], .timed = node.timed_input}};
  helper.is_helper = true;
  helper.key_type = node.key_type;
  helper.meaning = node.meaning;
  helper.state_owner = node.state_owner;
  helper.is_numbered = node.is_numbered;
  helper.timed_input = node.timed_input;
  return helper;
}

void add_combiners(Node& node, Nodes& planned) {
  for (Edge& edge : node.inputs) {
    Node combiner = helper_for(node, "combiner", node.make_combiner);
    combiner.parallelism = planned[edge.from].parallelism;
    combiner.reads_marks = node.reads_marks;
    combiner.inputs = {{.from = edge.from,
                        .port = edge.port,
                        .partitioning = Partitioning::forward,
                        .extract_keys = std::move(edge.extract_keys)}};
    edge = {.from = planned.size(), .partitioning = edge.partitioning};
    planned.push_back(std::move(combiner));
  }
}

void put_in_front(Node& node, Node holder, Nodes& planned) {
  holder.parallelism = node.parallelism;
  holder.stateful = true;
  holder.partial_type = node.partial_type;  // It now receives what the combiners send.
  holder.starts_chain = std::exchange(node.starts_chain, false);
  holder.inputs = std::exchange(node.inputs, {{.from = planned.size(), .partitioning = Partitioning::forward}});
  planned.push_back(std::move(holder));
}

Nodes add_helpers(Nodes nodes, bool batch_mode) {
  Nodes planned;
  std::vector<std::size_t> new_index;
  for (Node& node : nodes) {
    for (Edge& edge : node.inputs) edge.from = new_index[edge.from];
    if (node.make_combiner) add_combiners(node, planned);
    if (is_sorted_by_time(node, batch_mode)) {
      Node sorter = helper_for(node, "sort by time", sort_by_time_operator(node.sorted_mark_lag));
      sorter.assigns_time = true;
      put_in_front(node, std::move(sorter), planned);
    } else if (node.holds_first_input) {
      put_in_front(node, helper_for(node, "wait for broadcast", hold_first_input_operator()), planned);
    }
    new_index.push_back(planned.size());
    planned.push_back(std::move(node));
  }
  return planned;
}

/// A broadcast that another input waits for does not count, since going idle is what says that it is loaded.
void find_what_feeds_event_time(Nodes& nodes) {
  for (std::size_t index = nodes.size(); index-- > 0;) {
    const Node& node = nodes[index];
    if (node.assigns_time ? !node.stamps_event_time : !node.feeds_event_time) continue;
    for (const Edge& edge : node.inputs) {
      if (!node.holds_first_input || edge.input == 0) nodes[edge.from].feeds_event_time = true;
    }
  }
}

void find_wanted_marks(Nodes& nodes) {
  for (std::size_t index = nodes.size(); index-- > 0;) {
    const Node& node = nodes[index];
    if (node.assigns_time) continue;
    for (const Edge& edge : node.inputs) {
      nodes[edge.from].wanted_marks = nodes[edge.from].wanted_marks | node.reads_marks | node.wanted_marks;
    }
  }
}

bool can_chain(const Nodes& nodes, const Node& node) {
  if (node.inputs.size() != 1 || node.starts_chain) return false;
  const Edge& edge = node.inputs[0];
  return edge.partitioning == Partitioning::forward || (node.parallelism == 1 && nodes[edge.from].parallelism == 1);
}

/// An event_time that only transforms part from its source can still tell the splits apart, if it shares their chain.
/// Returns the nodes that must therefore be chained.
std::vector<bool> tie_event_time_to_sources(Nodes& nodes) {
  std::vector<bool> tied(nodes.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (!nodes[index].stamps_event_time) continue;
    std::vector<std::size_t> path;
    std::size_t at = index;
    for (; (at == index || nodes[at].is_transform) && can_chain(nodes, nodes[at]); at = nodes[at].inputs[0].from) {
      path.push_back(at);
    }
    if (!nodes[at].source || nodes[at].stamps_splits || nodes[path.back()].inputs[0].port != 0) continue;
    nodes[at].stamps_splits = nodes[index].stamps_splits = true;
    for (const std::size_t step : path) tied[step] = true;
  }
  return tied;
}

void form_chains(Plan& plan) {
  const std::vector<bool> tied = tie_event_time_to_sources(plan.nodes);
  for (std::size_t index = 0; index < plan.nodes.size(); ++index) {
    const Node& node = plan.nodes[index];
    const bool follows_helper = !node.inputs.empty() && plan.nodes[node.inputs[0].from].is_helper;
    const bool joins = can_chain(plan.nodes, node) && (plan.settings.chaining || tied[index] || follows_helper);
    plan.chain_of.push_back(joins ? plan.chain_of[node.inputs[0].from] : plan.chains.size());
    if (!joins) {
      plan.chains.push_back({.parallelism = node.parallelism, .first_task = plan.tasks});
      plan.tasks += node.parallelism;
    }
    Chain& chain = plan.chains[plan.chain_of.back()];
    chain.nodes.push_back(index);
    chain.blocking = chain.blocking || node.blocking;
    chain.stateful = chain.stateful || node.stateful;
  }
}

}  // namespace

Plan make_plan(Graph graph, const Settings& settings, Environment& environment, const LateSinkFactory& make_late_sink,
               const Listings* listings) {
  Plan plan{.settings = settings, .nodes = std::move(graph.nodes), .derived_types = std::move(graph.derived_types)};
  if (std::ranges::none_of(plan.nodes, [](const Node& node) { return node.sink != nullptr; })) {
    throw_usage("the job writes nothing; end a stream with .write(...), such as .write(weir::print())");
  }
  make_names_unique(plan.nodes);
  add_unpacking(plan.nodes, settings.parallelism);
  check_ends(plan.nodes);
  plan.batch_mode = decide_batch_mode(plan.nodes, graph.mode.value_or(settings.runtime_mode));
  plan.tracks_origins = std::ranges::any_of(plan.nodes, [&](const Node& node) {
    return node.reads_origins || (node.order == Order::arrival && is_sorted_by_time(node, plan.batch_mode));
  });
  save_unrouted_records(plan.nodes, make_late_sink);
  list_splits(plan, environment, listings);
  decide_parallelism(plan.nodes, settings.parallelism);
  find_what_feeds_event_time(plan.nodes);
  plan.nodes = add_helpers(std::move(plan.nodes), plan.batch_mode);
  find_wanted_marks(plan.nodes);
  form_chains(plan);
  return plan;
}

}  // namespace weir
