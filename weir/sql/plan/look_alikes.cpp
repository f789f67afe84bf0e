#include "weir/sql/plan/look_alikes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "weir/core/text.hpp"

namespace weir::sql {
namespace {

bool is_sink(const Node& node) { return node.sink != nullptr; }
bool holds_state(const Node& node) { return node.stateful || node.sink; }

/// The names of the nodes that pass `test`, of those that the rows of `from` reach.
std::vector<std::string> fed_by(const Graph& graph, std::size_t from, bool (*test)(const Node&)) {
  std::set<std::size_t> reached{from};
  std::set<std::string> names;
  for (std::size_t index = from + 1; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (std::ranges::none_of(node.inputs, [&](const Edge& edge) { return reached.contains(edge.from); })) continue;
    reached.insert(index);
    if (test(node)) names.insert(node.name);
  }
  return {names.begin(), names.end()};
}

/// The readers, filters and windows that rows pass on their way to `to`, nearest first.
std::vector<std::string> steps_before(const Graph& graph, std::size_t to) {
  std::set<std::size_t> reached{to};
  std::vector<std::string> steps;
  for (std::size_t index = to + 1; index-- > 0;) {
    if (!reached.contains(index)) continue;
    const Node& node = graph.nodes[index];
    for (const Edge& edge : node.inputs) reached.insert(edge.from);
    if (!node.remark.empty()) steps.push_back(node.name + " " + node.remark);
  }
  return steps;
}

/// The stateful operators that share both their name and their meaning with another.
std::vector<std::size_t> find_twins(const Graph& graph, std::size_t first) {
  std::map<std::pair<std::string, std::string>, std::vector<std::size_t>> alike;
  for (std::size_t index = first; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (node.stateful && !node.source && !node.sink) alike[{node.name, node.meaning}].push_back(index);
  }
  std::vector<std::size_t> twins;
  for (const auto& [looks, indexes] : alike) {
    if (indexes.size() > 1) twins.insert(twins.end(), indexes.begin(), indexes.end());
  }
  return twins;
}

/// Twins are named after the tables that they write. Where those are the same too, each must keep its input.
void tell_twins_apart(Graph& graph, std::size_t first) {
  for (const std::size_t index : find_twins(graph, first)) {
    for (const std::string& sink : fed_by(graph, index, is_sink)) graph.nodes[index].name += ", " + sink;
  }
  for (const std::size_t index : find_twins(graph, first))
    graph.nodes[index].meaning.insert(0, "after " + join(steps_before(graph, index), " after ") + "; ");
}

}  // namespace

void name_look_alikes(Graph& graph, std::size_t first) {
  tell_twins_apart(graph, first);
  std::map<std::string, std::vector<std::size_t>> by_name;
  for (std::size_t index = first; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (node.stateful || node.source || node.sink) by_name[node.name].push_back(index);
  }
  for (const auto& [name, indexes] : by_name) {
    if (indexes.size() == 1) continue;
    std::set<std::string> meanings;
    for (const std::size_t index : indexes) {
      Node& node = graph.nodes[index];
      // The readers of a table are at different places, so each must go on feeding what it has fed.
      if (node.source) node.meaning = node.remark + "; feeds " + join(fed_by(graph, index, holds_state));
      meanings.insert(node.meaning);
    }
    // Any sink of a table can commit another's files. Other state is restored only under the same meaning.
    if (!graph.nodes[indexes[0]].sink && meanings.size() < indexes.size()) continue;
    for (std::size_t place = 1; place < indexes.size(); ++place)
      graph.nodes[indexes[place]].name += " (" + std::to_string(place + 1) + ")";
  }
}

}  // namespace weir::sql
