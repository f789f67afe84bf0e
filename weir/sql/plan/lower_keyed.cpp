#include "weir/sql/plan/lower_keyed.hpp"

#include <algorithm>

#include "weir/core/text.hpp"
#include "weir/operators/time_assigners.hpp"
#include "weir/sql/data/row_codec.hpp"
#include "weir/sql/data/scalar_text.hpp"
#include "weir/sql/plan/binder.hpp"

namespace weir::sql {
namespace {

void add_tables(const Relation& node, std::set<std::string>& names, std::set<const Relation*>& seen) {
  if (!seen.insert(&node).second) return;
  if (const auto* scan = node.as<rel::Scan>()) names.insert(scan->table->name);
  if (const auto* stream = node.as<rel::External>()) names.insert(stream->name);
  for (const Rel& input : node.inputs) add_tables(*input, names, seen);
}

std::string key_text(const RowType& type, const Key& key) {
  std::vector<Vector> columns;
  for (const NamedType& column : type) columns.emplace_back(column.type.layout());
  read_rows(std::array{key.bytes()}, columns);
  std::vector<std::string> parts;
  for (std::size_t part = 0; part < type.size(); ++part) {
    append_value(parts.emplace_back(type[part].name + " = "), type[part].type, columns[part].value(0), TimeZone("UTC"));
  }
  return "(" + join(parts) + ")";
}

}  // namespace

std::string tables_under(const Relation& node) {
  std::set<std::string> names;
  std::set<const Relation*> seen;
  add_tables(node, names, seen);
  return names.empty() ? "values" : join(std::vector(names.begin(), names.end()), "+");
}

void add_columns_of(const rel::Call& call, ColumnIds& ids) {
  for (const Expr& argument : call.function.arguments) ids.push_back(argument->column);
  if (call.filter) ids.push_back(*call.filter);
}

AggregateCall place_call(const rel::Call& call, const FrameStream& input, bool retracts, bool keeps_values) {
  AggregateCall placed{call.function.make(retracts)};
  if (call.is_distinct && keeps_values) placed.function = over_distinct(placed.function, call.function);
  for (const Expr& argument : call.function.arguments) placed.arguments.push_back(input.place(argument->column));
  if (call.filter) placed.filter = input.place(*call.filter);
  return placed;
}

BatchFunction key_extractor(std::vector<std::size_t> places) {
  return [places = std::move(places)](Batch& batch) {
    std::vector<Vector> parts;
    for (const std::size_t place : places) parts.push_back(frame_of(batch.rows).columns[place]);
    make_keys(parts, batch.size(), batch.keys);
  };
}

ColumnIds ids_in(const FrameStream& stream) {
  ColumnIds ids(stream.row.size());
  for (const auto& [id, place] : stream.places) ids[place] = id;
  return ids;
}

void set_key(FrameStream& stream, const ColumnIds& key, const ColumnIds& twin) {
  stream.key.resize(key.size());
  for (const ColumnIds* ids : {&key, &twin}) {
    for (std::size_t part = 0; part < ids->size(); ++part) {
      if (stream.places.contains((*ids)[part])) stream.key[part].insert(stream.place((*ids)[part]));
    }
  }
}

/// Only what the node uses, or passes on to a reader, crosses the exchange.
FrameStream Lowering::lower_input(const Relation& node, std::size_t index, const ColumnIds& used) {
  const Rel& input = node.inputs[index];
  ColumnIds ids = input->output;
  std::erase_if(ids, [&](ColumnId id) { return !contains(used, id) && !node.needed.contains(id); });
  return narrowed(lower(input), ids);
}

Node Lowering::keyed_node(const Relation& relation, std::string name, std::span<KeyedInput> inputs) {
  Node node{.name = std::move(name), .stateful = true, .key_type = &type_of<std::string>(), .order = Order::irrelevant};
  if (inputs[0].key.empty()) node.parallelism_limit = 1;
  node.meaning = "key (" + sql::describe(row_of(inputs[0].key)) + ")";
  node.key_text = [type = row_of(inputs[0].key)](const Key& key) { return key_text(type, key); };
  node.needs_end = relation.closing == Closing::end;
  for (KeyedInput& input : inputs) {
    if (input.time && batch_mode_) input.stream = add_event_time(input.stream, *input.time, {});
    if (input.follows_clock) {
      input.stream = add_calc(input.stream, "clock", ingestion_time_operator(), {}, true, true);
      graph_.nodes.back().is_transform = false;
      graph_.nodes.back().assigns_time = true;
    }
    const FrameStream& stream = input.stream;
    const std::vector<std::size_t> places = stream.places_of(input.key);
    const BatchFunction stamp =
        input.time && !input.follows_clock ? stamp_from(stream.place(*input.time), columns_[*input.time]) : nullptr;
    const auto extract_keys = [extract = key_extractor(places), stamp](Batch& batch) {
      extract(batch);
      if (stamp) stamp(batch);
    };
    // Rows that an operator with the same key has emitted are where they belong.
    const bool is_in_place = inputs.size() == 1 && !places.empty() &&
                             std::ranges::equal(stream.key, places, [](const auto& part, std::size_t place) {
                               return part.contains(place);
                             });
    connect(node, stream,
            {.input = node.inputs.size(),
             .partitioning = is_in_place ? Partitioning::forward : Partitioning::hash,
             .extract_keys = extract_keys});
  }
  if (relation.closing == Closing::window || inputs[0].time) {
    for (const Type* type : node.input_types) node.ports.push_back({late_port, type});
    node.drops_late = batch_mode_;  // There are none.
  }
  if (inputs[0].time) {
    node.order = Order::time;
    node.reads_marks = MarkNeed::for_lateness();
  }
  return node;
}

}  // namespace weir::sql
