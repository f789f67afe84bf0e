#include "weir/operators/job_facts.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace weir {
namespace {

/// Whether `test` holds for any item of a list such as "a, b".
template <class Test>
bool any_item(std::string_view list, const Test& test) {
  while (true) {
    const std::size_t end = list.find(", ");
    if (test(list.substr(0, end))) return true;
    if (end == std::string_view::npos) return false;
    list.remove_prefix(end + 2);
  }
}

/// A meaning begins with the key's fields, and calls a function "key".
bool has_part_named_key(std::string_view meaning) {
  if (!meaning.starts_with("by ")) return false;
  meaning.remove_prefix(3);
  return any_item(meaning.substr(0, meaning.find(';')), [](std::string_view name) { return name == "key"; });
}

bool reads_field_named_key(const Plan& plan, const Node& node) {
  return std::ranges::any_of(node.inputs, [&](const Edge& edge) {
    const Node& sender = plan.nodes[edge.from];
    if (sender.is_helper) return reads_field_named_key(plan, sender);
    return std::ranges::any_of(sender.ports[edge.port].type->fields,
                               [](auto& field) { return field.name == std::string_view("key"); });
  });
}

/// A meaning ends with the aggregates. Those that Weir can compare name a field, as "sum_price" and "sum of price" do.
bool aggregates_by_function(std::string_view meaning) {
  if (const std::size_t last = meaning.rfind("; "); last != std::string_view::npos) meaning.remove_prefix(last + 2);
  if (meaning.empty() || meaning.starts_with("by ") || meaning.starts_with("trigger ")) return false;
  return any_item(meaning, [](std::string_view label) {
    constexpr std::array over_field{"sum_", "average_", "min_", "max_"};
    if (label == "min_by" || label == "max_by") return true;
    return label != "count" && label != "global" && label.find(' ') == std::string_view::npos &&
           std::ranges::none_of(over_field, [&](const char* prefix) { return label.starts_with(prefix); });
  });
}

/// Only the operators of SQL and the Table API emit frames.
bool emits_frames(const Node& node) {
  return std::ranges::any_of(node.ports, [](const Port& port) { return port.type->make_block != nullptr; });
}

}  // namespace

JobFacts job_facts(const Plan& plan, bool is_script) {
  JobFacts facts{.batch_mode = plan.batch_mode};
  for (const Node& node : plan.nodes) {
    if (node.is_helper) continue;
    OperatorFacts& known = facts.operators[node.state_owner];
    known.is_named = node.named;
    known.can_be_named = !is_script && !node.saves_late && !emits_frames(node);
    if (has_part_named_key(node.meaning)) {
      known.code = reads_field_named_key(plan, node) ? "its key may be a function" : "its key is a function";
    }
    const bool is_process_function = node.stateful && node.has_side_outputs;
    if (is_process_function || aggregates_by_function(node.meaning)) {
      known.code += known.code.empty() ? "it is computed by a function" : " and it is computed by one";
    }
  }
  return facts;
}

}  // namespace weir
