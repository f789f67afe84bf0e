#include "weir/sql/plan/optimizer.hpp"

#include <algorithm>
#include <ranges>

namespace weir::sql {
namespace {

/// The way from an aggregate down to a window that nothing else reads. Empty if there is none.
std::vector<Relation*> way_to_window(const Relation& aggregate) {
  std::vector<Relation*> way;
  for (Relation* node = aggregate.inputs[0].get(); node->readers == 1; node = node->inputs[0].get()) {
    way.push_back(node);
    if (node->as<rel::Window>() != nullptr) return way;
    if (node->as<rel::Project>() == nullptr && node->as<rel::Filter>() == nullptr) break;
  }
  return {};
}

/// For the columns on top of `way` that are copies of the window's: which of the window's columns each is. Nothing if
/// something on the way computes with a bound.
std::optional<std::map<ColumnId, ColumnId>> trace_columns(std::span<Relation* const> way, const rel::Window& window) {
  std::map<ColumnId, ColumnId> origins;
  for (const ColumnId id : way.back()->output) origins[id] = id;
  const auto uses_bound = [&](const Expr& value) {
    return std::ranges::any_of(columns_of(value),
                               [&](ColumnId id) { return origins.contains(id) && window.is_bound(origins.at(id)); });
  };
  for (const Relation* node : std::views::reverse(way.first(way.size() - 1))) {
    if (const auto* filter = node->as<rel::Filter>()) {
      // Rows that a filter drops still hold a session open.
      if (std::ranges::any_of(filter->conditions, uses_bound) || (!window.grid && window.partition))
        return std::nullopt;
      continue;
    }
    std::map<ColumnId, ColumnId> next;
    for (std::size_t index = 0; const Expr& value : node->as<rel::Project>()->values) {
      const ColumnId id = node->output[index++];
      if (value->kind != Expression::Kind::column && uses_bound(value)) return std::nullopt;
      if (value->kind == Expression::Kind::column && origins.contains(value->column))
        next[id] = origins.at(value->column);
    }
    origins = std::move(next);
  }
  return origins;
}

void fuse_window(Relation& node, Columns& columns) {
  rel::Aggregate& aggregate = *node.as<rel::Aggregate>();
  const std::vector<Relation*> way = way_to_window(node);
  if (way.empty()) return;
  rel::Window window = *way.back()->as<rel::Window>();
  const auto origins = trace_columns(way, window);
  if (!origins) return;
  const auto origin_of = [&](ColumnId id) { return origins->contains(id) ? origins->at(id) : id; };
  for (const rel::Call& call : aggregate.calls) {
    for (const Expr& argument : call.function.arguments) {
      if (window.is_bound(origin_of(argument->column))) return;
    }
  }
  ColumnIds keys;
  ColumnSet key_origins;
  std::map<ColumnId, ColumnId> bounds;  // the key for each of the window's
  for (const ColumnId key : aggregate.keys) {
    if (window.is_bound(origin_of(key))) {
      if (!bounds.emplace(origin_of(key), key).second) return;
    } else {
      key_origins.insert(origin_of(keys.emplace_back(key)));
    }
  }
  if (!bounds.contains(window.start) || !bounds.contains(window.end)) return;
  if (!window.grid && window.partition && key_origins != ColumnSet(window.partition->begin(), window.partition->end()))
    return;

  // The window's node gives way to a projection without the bounds, and the time is carried up in their place.
  Relation& bottom = *way.back();
  bottom.output = bottom.inputs[0]->output;
  bottom.op = identity_of(bottom.output, columns);
  for (Relation* step : std::views::reverse(way)) {
    auto* project = step->as<rel::Project>();
    if (project == nullptr) {
      step->output = step->inputs[0]->output;
      continue;
    }
    for (std::size_t index = step->output.size(); index-- > 0;) {
      if (step->inputs[0]->has_all(project->values[index])) continue;
      project->values.erase(project->values.begin() + static_cast<std::ptrdiff_t>(index));
      step->output.erase(step->output.begin() + static_cast<std::ptrdiff_t>(index));
    }
    if (!step->has(window.time)) project->values.push_back(columns.reference(step->output.emplace_back(window.time)));
  }
  for (ColumnId* bound : {&window.start, &window.end, &window.last_time})
    *bound = bounds.contains(*bound) ? bounds.at(*bound) : *bound;
  aggregate.keys = std::move(keys);
  aggregate.window = std::move(window);
  node.position = bottom.position;
}

void replace_with(Relation& node, const Relation& other) {
  const ColumnSet needed = node.needed;
  node = Relation(other);
  node.needed = needed;
}

/// In batch mode a table of changes is first reduced to its final rows.
void fold_changes(Relation& node, Columns& columns) {
  const auto* scan = node.as<rel::Scan>();
  if (scan == nullptr || scan->is_version_history || !check_table(*scan->table).gives_changes) return;
  rel::Call count{bind_aggregate("COUNT", {}, scan->locale).value()};
  const ColumnId copies = count.result = columns.add("COUNT(*)", count.function.type);
  const Rel counted = grouped({node.output, {std::move(count)}}, std::make_shared<Relation>(node), node.position);
  replace_with(node, *make_rel(rel::Repeat{copies}, {counted}, counted->output));
}

/// A LIMIT ends a generator that nothing else reads.
void limit_generator(const Relation& node) {
  const auto* rank = node.as<rel::Rank>();
  if (rank == nullptr || !rank->ranking.partition.empty() || !rank->ranking.order.empty() ||
      rank->ranking.calls[0].kind != OverCall::Kind::row_number)
    return;
  Relation* below = node.inputs[0].get();
  while (below->readers == 1 && below->as<rel::Project>() != nullptr) below = below->inputs[0].get();
  auto* const scan = below->as<rel::Scan>();
  if (below->readers != 1 || scan == nullptr || !scan->filter.empty()) return;
  StoredTable table = *scan->table;
  if (table.options["connector"] != "datagen") return;
  table.options.try_emplace("number-of-rows", std::to_string(std::max<std::int64_t>(rank->last, 0)));
  scan->table = std::make_shared<const StoredTable>(std::move(table));
}

/// A watermark that nothing follows only costs time, and keeps filters from the reader.
void drop_unused_watermarks(std::span<const Rel> roots, Columns& columns) {
  for (const Rel& node : inputs_first(roots)) {
    if (node->as<rel::LateRows>() != nullptr && !node->inputs[0]->needs_time) {
      replace_with(*node, *make_rel(rel::Values{}, {}, node->output, node->position));
    }
  }
  for (const Rel& node : inputs_first(roots)) {
    if (node->as<rel::Watermark>() != nullptr && !node->needs_time) node->op = identity_of(node->output, columns);
  }
}

}  // namespace

void fuse_windows(std::span<const Rel> roots, Columns& columns) {
  for (const Rel& node : inputs_first(roots)) {
    if (node->as<rel::Aggregate>() != nullptr) fuse_window(*node, columns);
  }
}

void optimize(std::span<const Rel> roots, Columns& columns, const Settings& settings, bool batch_mode) {
  if (batch_mode) {
    for (const Rel& node : inputs_first(roots)) fold_changes(*node, columns);
  }
  fuse_windows(roots, columns);
  push_filters(roots, columns);
  classify(roots, columns, batch_mode);
  find_needs(roots, batch_mode);
  split_distinct(roots, columns, settings);
  drop_unused_watermarks(roots, columns);
  for (const Rel& node : inputs_first(roots)) {
    limit_generator(*node);
    for (Rel& input : node->inputs) {
      if (input->as<rel::Filter>() != nullptr && input->readers == 1) input = push_into_scan(input, columns);
    }
  }
  find_needs(roots, batch_mode);
}

}  // namespace weir::sql
