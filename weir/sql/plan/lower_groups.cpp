// GROUP BY, with and without windows.
#include <algorithm>

#include "weir/core/text.hpp"
#include "weir/operators/windows/general_window.hpp"
#include "weir/operators/windows/sessions.hpp"
#include "weir/operators/windows/sliced_window.hpp"
#include "weir/sql/operators/group.hpp"
#include "weir/sql/plan/lower_keyed.hpp"

namespace weir::sql {
namespace {

// How long a combiner may keep a row from a result that is emitted as it goes.
constexpr Duration longest_combining{20};

}  // namespace

FrameStream Lowering::lower_op(const Relation& node, const rel::Aggregate& aggregate) {
  const std::optional<rel::Window>& window = aggregate.window;
  const std::optional<ColumnId> time = window && !window->follows_clock ? std::optional(window->time) : std::nullopt;
  std::vector<rel::Call> calls = aggregate.calls;
  std::erase_if(calls, [&](const rel::Call& call) { return !node.needed.contains(call.result); });
  ColumnIds used = aggregate.keys;
  if (time) used.push_back(*time);
  for (const rel::Call& call : calls) add_columns_of(call, used);
  KeyedInput input{lower_input(node, 0, used), aggregate.keys, time};

  GroupSpec spec{.keys = row_of(aggregate.keys), .takes_changes = input.stream.is_updating, .closing = node.closing};
  const bool keeps_values = window || node.closing == Closing::window;
  std::vector<AggregateCall> placed;
  ColumnIds results;
  for (const rel::Call& call : calls) {
    if (call.is_distinct && !keeps_values) spec.distinct_calls.push_back(placed.size());
    placed.push_back(place_call(call, input.stream, spec.takes_changes, keeps_values));
    results.push_back(call.result);
  }
  spec.accumulator = std::make_shared<const Accumulator>(std::move(placed));
  const AggregationSpec aggregation =
      window_aggregation(spec.keys, spec.accumulator, window ? window->zone : TimeZone("UTC"));

  const std::string by = aggregate.keys.empty() ? "" : " by " + columns_.describe(aggregate.keys);
  Node group = keyed_node(node, (window ? "window of " : "group of ") + tables_under(node) + by, {&input, 1});
  group.meaning += "; computes (" + sql::describe(row_of(results)) + ") from " +
                   (spec.takes_changes ? "changes of (" : "(") + sql::describe(row_of(used)) + ")";
  if (!aggregate.split_for.empty()) group.meaning += "; split for " + aggregate.split_for;
  if (!aggregation.any_order) group.order = Order::arrival;
  const bool may_combine = aggregation.any_order && group.inputs[0].partitioning == Partitioning::hash;
  ColumnIds output = concatenated(aggregate.keys, results);
  if (window) {
    if (!window->grid && !aggregation.can_merge)
      ast::fail(node.position, "sessions merge, and one of these aggregates has no merge()");
    set_window(group, *window, aggregation);
    if (may_combine && window->grid && time) group.make_combiner = combiner_operator(*window->grid, aggregation);
    output = concatenated(std::move(output), {window->start, window->end, window->last_time});
  } else {
    if (may_combine && spec.distinct_calls.empty() && node.closing != Closing::window) {
      group.make_combiner = combiner_operator(global_window(), aggregation,
                                              batch_mode_ ? std::nullopt : std::optional(longest_combining));
    }
    group.meaning += node.closing == Closing::never ? "; as it goes" : "; once closed";
    group.make = group_operator(std::move(spec), input.stream.row);
  }
  if (group.make_combiner) group.input_types.push_back(group.partial_type = aggregation.accumulator_type);
  FrameStream stream = add_node(std::move(group), output, node.is_updating, node.needs_time);
  set_key(stream, aggregate.keys);
  return stream;
}

void Lowering::set_window(Node& node, const rel::Window& window, const AggregationSpec& aggregation) const {
  const TimeSource source = window.follows_clock ? TimeSource::clock : TimeSource::input;
  WindowRules rules{window.grid ? std::shared_ptr<const WindowAssigner>(std::make_shared<WindowGrid>(*window.grid))
                                : std::make_shared<detail::FixedSessions>(window.gap)};
  node.meaning += "; " + rules.assigner->describe() + (window.follows_clock ? " in processing time" : "");
  if (window.follows_clock) {
    node.ports.push_back({late_port, node.input_types[0]});
    node.drops_late = true;  // There are none.
  }
  if (window.grid && (aggregation.any_order || !window.grid->overlaps())) {
    node.make = sliced_window_operator(*window.grid, aggregation, source);
    if (!window.follows_clock) node.reads_marks = window.grid->mark_need();
    return;
  }
  // A row at the very end of a session still extends it, so the session must not have closed just before.
  if (!window.grid) rules.watermark_lag = Duration{1};
  node.make = general_window_operator(std::move(rules), aggregated_contents(aggregation), source);
}

}  // namespace weir::sql
