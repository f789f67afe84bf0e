// Regular, interval, temporal and lookup joins.
#include <algorithm>

#include "weir/core/text.hpp"
#include "weir/sql/operators/deletion_times.hpp"
#include "weir/sql/operators/join.hpp"
#include "weir/sql/operators/lookup_join.hpp"
#include "weir/sql/plan/binder.hpp"
#include "weir/sql/plan/lower_keyed.hpp"

namespace weir::sql {
namespace {

using Method = rel::Join::Method;

/// Whether a cast leaves every value as it is.
bool only_widens(const DataType& from, const DataType& to) {
  if (from.is_integer()) return to.is_integer() || to.id == TypeId::decimal;
  if (from.id != to.id) return false;
  if (from.id == TypeId::decimal) return to.scale >= from.scale;
  if (from.layout() == Layout::text)
    return to.precision == 0 || (!to.is_padded && from.precision != 0 && to.precision >= from.precision);
  return to.precision >= from.precision;
}

/// The column of the table under `node` whose values `id` has.
std::optional<std::size_t> stored_column_of(const Relation& node, ColumnId id) {
  const auto place = static_cast<std::size_t>(std::ranges::find(node.output, id) - node.output.begin());
  if (node.as<rel::Scan>() != nullptr) return place;
  if (const auto* project = node.as<rel::Project>()) {
    const Expression* value = project->values[place].get();
    while (value->is_call("CAST") && only_widens(value->arguments[0]->type, value->type))
      value = value->arguments[0].get();
    if (value->kind != Expression::Kind::column) return std::nullopt;
    id = value->column;
  }
  return stored_column_of(*node.inputs[0], id);
}

}  // namespace

JoinShape Lowering::shape_of(const Relation& node, const FrameStream& left, const FrameStream& right,
                             ColumnIds& output) const {
  const rel::Join& join = *node.as<rel::Join>();
  JoinShape shape{join.kind, left.row, right.row};
  for (const rel::JoinKey& key : join.keys) {
    if (key.matches_null) continue;
    shape.left_strict_keys.push_back(left.place(key.left));
    shape.right_strict_keys.push_back(right.place(key.right));
  }
  std::map<ColumnId, std::size_t> places = left.places;
  for (const auto& [id, place] : right.places) places[id] = left.row.size() + place;
  if (!join.conditions.empty()) shape.condition = evaluator_for(places, join.conditions);
  if (join.kind == JoinKind::mark) places[join.mark] = left.row.size();
  output = needed_of(node);
  for (const ColumnId id : output) shape.output.push_back(places.at(id));
  return shape;
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Join& join) {
  const ColumnSet tested = columns_of(conjunction(join.conditions));
  ColumnIds used(tested.begin(), tested.end());
  std::array<KeyedInput, 2> inputs;
  for (const rel::JoinKey& key : join.keys) {
    inputs[0].key.push_back(used.emplace_back(key.left));
    inputs[1].key.push_back(used.emplace_back(key.right));
  }
  if (join.method == Method::lookup) return lower_lookup(node, join, used);
  if (join.method != Method::regular) {
    inputs[0].time = used.emplace_back(join.left_time);
    inputs[1].time = used.emplace_back(join.right_time);
    inputs[0].follows_clock = inputs[1].follows_clock = join.follows_clock;
  }
  if (node.is_updating && !conjunction(join.conditions)->is_deterministic) {
    ast::fail(node.position, "the condition of a join whose result is updating must give the same answer each time");
  }
  for (std::size_t side = 0; side < 2; ++side) inputs.at(side).stream = lower_input(node, side, used);
  if (join.method == Method::temporal) inputs[1].stream = add_deletion_times(*node.inputs[1], inputs[1]);
  const FrameStream& left = inputs[0].stream;
  const FrameStream& right = inputs[1].stream;
  ColumnIds output;
  JoinShape shape = shape_of(node, left, right, output);

  constexpr std::array kinds{"join", "left join", "right join", "full join", "semi join", "anti join", "exists join"};
  constexpr std::array methods{"", "interval ", "temporal "};
  const std::string name =
      methods.at(static_cast<std::size_t>(join.method)) + std::string(kinds.at(static_cast<std::size_t>(join.kind)));
  Node joining =
      keyed_node(node, name + " of " + tables_under(*node.inputs[0]) + " and " + tables_under(*node.inputs[1]), inputs);
  joining.meaning += " = (" + columns_.describe(inputs[1].key) + "); keeps (" + sql::describe(left.row) + ") and (" +
                     sql::describe(right.row) + ")";
  if (left.is_updating) joining.meaning += "; the left changes";
  if (right.is_updating) joining.meaning += "; the right changes";
  if (join.method == Method::interval)
    joining.meaning +=
        "; within " + std::to_string(join.lower.count()) + " to " + std::to_string(join.upper.count()) + " ms";
  if (!join.conditions.empty()) joining.meaning += " on " + columns_.describe(conjunction(join.conditions));
  if (join.method == Method::regular) {
    joining.meaning += node.closing == Closing::never ? "; as it goes" : "; once closed";
    joining.make = join_operator(std::move(shape), {left.is_updating, right.is_updating}, node.closing);
  } else {
    joining.make = join.method == Method::interval
                       ? sql_interval_join_operator(std::move(shape), join.lower, join.upper)
                       : temporal_join_operator(std::move(shape));
  }
  FrameStream stream = add_node(std::move(joining), output, node.is_updating, node.needs_time);
  // A padded row's NULL is not its key.
  const bool pads_left = join.kind == JoinKind::right || join.kind == JoinKind::full;
  if (join.kind != JoinKind::full)
    set_key(stream, inputs.at(pads_left ? 1 : 0).key, join.kind == JoinKind::inner ? inputs[1].key : ColumnIds{});
  return stream;
}

const StoredTable* Lowering::tombstone_history(const Relation& node) {
  const auto* scan = node.as<rel::Scan>();
  if (scan == nullptr) return node.inputs.size() == 1 ? tombstone_history(*node.inputs[0]) : nullptr;
  return scan->is_version_history && node.is_updating && check_table(*scan->table).upserts ? scan->table.get()
                                                                                           : nullptr;
}

FrameStream Lowering::add_deletion_times(const Relation& versions, const KeyedInput& input) {
  const StoredTable* const table = tombstone_history(versions);
  if (table == nullptr || !input.time) return input.stream;
  // A tombstone has its metadata.
  const std::optional<std::size_t> stored = stored_column_of(versions, *input.time);
  if (stored && !table->columns[*stored].metadata_key.empty()) return input.stream;
  KeyedInput keyed{input.stream, input.key};
  Node node = keyed_node(versions, "times of deletions in " + table->name, {&keyed, 1});
  node.order = Order::arrival;
  node.make = deletion_times_operator(input.stream.place(*input.time));
  return add_node(std::move(node), ids_in(input.stream), true, input.stream.is_timed);
}

FrameStream Lowering::lower_lookup(const Relation& node, const rel::Join& join, const ColumnIds& used) {
  KeyedInput input{lower_input(node, 0, used)};
  const FrameStream& left = input.stream;
  // The right side is built apart from the job's graph, and its steps run inside the join.
  Graph apart;
  Lowering table(apart, columns_, false);
  const FrameStream right = table.lower_input(node, 1, used);
  const Node& reader = apart.nodes[0];
  const bool is_plain = apart.nodes.size() == table.steps_.size() + 1 && !right.is_updating;
  if (!is_plain || !reader.source->traits().bounded || reader.source->traits().discovery_interval > Duration::zero()) {
    ast::fail(node.position,
              "a lookup join reads a bounded table that only appends, or a view that only selects from one");
  }
  if (reader.source->traits().partitioned)
    ast::fail(node.position, "a lookup join cannot read Kafka; use a regular join, or a temporal one by event time");
  ColumnIds output;
  LookupSpec spec{.shape = shape_of(node, left, right, output),
                  .source = reader.source,
                  .source_type = reader.ports[0].type,
                  .bad_records = reader.bad_records,
                  .keyed = table.keyed_,
                  .remembers_partners = table.keyed_ && left.is_updating};
  for (const rel::JoinKey& key : join.keys) {
    const DataType& type = columns_[key.left].type;
    const auto stored = spec.keyed && !key.matches_null && !type.is_nested()
                            ? stored_column_of(*node.inputs[1], key.right)
                            : std::nullopt;
    const auto place = stored ? std::ssize(spec.asked) : std::ssize(spec.left_keys);
    spec.left_keys.insert(spec.left_keys.begin() + place, left.place(key.left));
    spec.right_keys.insert(spec.right_keys.begin() + place, right.place(key.right));
    if (stored) spec.asked.push_back({*stored, type});
  }
  if (spec.keyed && spec.asked.empty()) {
    ast::fail(node.position,
              "a lookup in " + tables_under(*node.inputs[1]) +
                  " needs an equality with one of its columns as it is stored; convert the other side instead");
  }
  spec.prepare = [steps = table.steps_](const Frame& frame, Environment& environment) {
    Frame rows = frame;
    for (const Calc& step : steps) rows = rows.size == 0 ? rows : step(rows, environment).rows;
    return rows;
  };
  std::ranges::copy(apart.derived_types, std::back_inserter(graph_.derived_types));
  Node joining{.name = "lookup in " + tables_under(*node.inputs[1])};
  if (spec.remembers_partners) {
    input.key = ids_in(left);
    joining = keyed_node(node, joining.name, {&input, 1});
  } else {
    connect(joining, left);
  }
  joining.blocking = true;
  joining.make = lookup_join_operator(std::move(spec));
  return add_node(std::move(joining), output, node.is_updating, node.needs_time);
}

}  // namespace weir::sql
