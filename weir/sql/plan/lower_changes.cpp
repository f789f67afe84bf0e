// What keeps a changelog consistent: repeatable values, and one row for each primary key.
#include <algorithm>

#include "weir/core/text.hpp"
#include "weir/sql/operators/row_stacks.hpp"
#include "weir/sql/plan/binder.hpp"
#include "weir/sql/plan/lower_keyed.hpp"

namespace weir::sql {
namespace {

/// Whether `node` is known to have one row at most for any values of `ids`.
bool is_unique(const Relation& node, const ColumnIds& ids) {
  const auto has_all = [&](const ColumnIds& key) {
    return std::ranges::all_of(key, [&](ColumnId id) { return contains(ids, id); });
  };
  if (const auto* aggregate = node.as<rel::Aggregate>()) return !aggregate->window && has_all(aggregate->keys);
  if (const auto* rank = node.as<rel::Rank>()) {
    const rel::WindowCall& place = rank->ranking.calls[0];
    return place.kind == OverCall::Kind::row_number && has_all(rank->ranking.partition) &&
           (rank->first == rank->last || contains(ids, place.call.result));
  }
  const auto* project = node.as<rel::Project>();
  if (project == nullptr) {
    const auto* filter = node.as<rel::Filter>();
    return filter != nullptr && conjunction(filter->conditions)->is_deterministic && is_unique(*node.inputs[0], ids);
  }
  ColumnIds sources;
  for (std::size_t index = 0; const Expr& value : project->values) {
    // It would pass an exchange by another key, after which a key's changes have no order.
    if (!value->is_deterministic) return false;
    if (!contains(ids, node.output[index++])) continue;
    const Expression& copied = value->function.starts_with("NOT NULL ") ? *value->arguments[0] : *value;
    if (copied.kind == Expression::Kind::column) sources.push_back(copied.column);
  }
  return is_unique(*node.inputs[0], sources);
}

}  // namespace

FrameStream Lowering::add_repeatable_projection(const Relation& node, const FrameStream& input, ColumnIds ids,
                                                std::vector<Expr> values) {
  const auto varying = std::ranges::find(values, false, &Expression::is_deterministic);
  if (!input.is_updating || varying == values.end()) return add_projection(input, ids, values, node.needs_time);
  const std::string name = columns_.describe(*varying);
  if (node.needs_time) {
    ast::fail(node.position, name +
                                 " gives another value each time, which is not supported between an updating table "
                                 "and a window or a temporal join; compute it after them");
  }
  KeyedInput keyed;
  ColumnSet arguments;
  for (std::size_t index = 0; index < ids.size(); ++index)
    values[index]->is_deterministic ? keyed.key.push_back(ids[index]) : add_columns(values[index], arguments);
  for (const ColumnId id : arguments)
    keyed.key.push_back(ids.emplace_back(columns_.add(values.emplace_back(columns_.reference(id)))));
  keyed.stream = add_projection(input, ids, values, false);
  Node recall = keyed_node(node, "values of " + name + " for " + tables_under(node), {&keyed, 1});
  recall.make = recall_operator(keyed.stream.row);
  return add_node(std::move(recall), ids, true, false);
}

FrameStream Lowering::add_key_tracking(const Relation& node, const FrameStream& rows, const ColumnIds& key,
                                       bool deletes_by_key) {
  KeyedInput keyed{rows, key};
  Node tracker = keyed_node(node, "current rows of " + tables_under(node), {&keyed, 1});
  // A log that has one reader stays in one piece, so that a watermark after it sees its order.
  if (!graph_.nodes[rows.node].source->traits().partitioned) tracker.parallelism_limit = 1;
  tracker.order = Order::arrival;
  tracker.make = key_tracking_operator(rows.row, deletes_by_key);
  return add_node(std::move(tracker), ids_in(rows), true, false);
}

FrameStream Lowering::add_upsert(const Relation& node, const FrameStream& rows, const ColumnIds& ids) {
  const rel::Sink& sink = *node.as<rel::Sink>();
  KeyedInput keyed{rows};
  ColumnIds sources;
  for (std::size_t index = 0; index < ids.size(); ++index) {
    if (std::ranges::count(sink.table->primary_key, sink.row[index].name) == 0) continue;
    keyed.key.push_back(ids[index]);
    sources.push_back(sink.columns[index]);
  }
  if (is_unique(*node.inputs[0], sources)) return rows;
  Node upsert = keyed_node(node, "latest rows of " + sink.table->name, {&keyed, 1});
  upsert.make = upsert_operator(rows.row);
  return add_node(std::move(upsert), ids, true, false);
}

Edge Lowering::edge_to_table(const StoredTable& table, const FrameStream& rows) {
  // Changes are already partitioned by the key, or by a part of it.
  if (rows.is_updating || table.primary_key.empty() || !check_table(table).upserts) return {};
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < rows.row.size(); ++place) {
    if (std::ranges::count(table.primary_key, rows.row[place].name) > 0) places.push_back(place);
  }
  const auto is_in_key = [&](const std::set<std::size_t>& part) {
    return std::ranges::find_first_of(part, places) != part.end();
  };
  if (!rows.key.empty() && std::ranges::all_of(rows.key, is_in_key)) return {};
  return {.partitioning = Partitioning::hash, .extract_keys = key_extractor(places)};
}

}  // namespace weir::sql
