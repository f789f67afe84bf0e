#include "weir/sql/plan/relation.hpp"

#include <algorithm>
#include <unordered_set>

#include "weir/core/text.hpp"

namespace weir::sql {
namespace {

constexpr std::size_t max_depth = 2000;
constexpr std::size_t max_name_size = 400;

}  // namespace

ColumnId Columns::add(std::string name, DataType type) {
  // Names that are made of names would otherwise double at each level.
  if (name.size() > max_name_size) name = "expression " + format_id(checksum(name));
  all_.push_back({std::move(name), std::move(type)});
  return static_cast<ColumnId>(all_.size() - 1);
}

std::string Columns::describe(const Expr& value) const {
  return sql::describe(value, [this](ColumnId id) { return all_[id].name; });
}

std::string Columns::describe(const ColumnIds& ids) const {
  std::vector<std::string> names;
  for (const ColumnId id : ids) names.push_back(all_[id].name);
  return join(names);
}

bool Relation::has(ColumnId id) const { return contains(output, id); }

bool Relation::has_all(const Expr& value) const {
  return std::ranges::all_of(columns_of(value), [this](ColumnId id) { return has(id); });
}

Rel make_rel(decltype(Relation::op) op, std::vector<Rel> inputs, ColumnIds output, ast::Position position) {
  std::size_t depth = 0;
  for (const Rel& input : inputs) depth = std::max(depth, input->depth);
  if (!position.script && !inputs.empty()) position = inputs[0]->position;
  if (depth >= max_depth) ast::fail(position, "the query has more than " + format_count(max_depth) + " steps in a row");
  return std::make_shared<Relation>(
      Relation{std::move(op), std::move(inputs), std::move(output), std::move(position), depth + 1});
}

rel::Project identity_of(const ColumnIds& ids, const Columns& columns) {
  rel::Project project;
  for (const ColumnId id : ids) project.values.push_back(columns.reference(id));
  return project;
}

Rel filtered(Rel input, std::vector<Expr> conditions) {
  if (conditions.empty()) return input;
  ColumnIds output = input->output;
  return make_rel(rel::Filter{std::move(conditions)}, {std::move(input)}, std::move(output));
}

Rel joined(rel::Join join, Rel left, Rel right, ast::Position position) {
  ColumnIds output = left->output;
  if (join.kind == JoinKind::mark) output.push_back(join.mark);
  if (join.kind <= JoinKind::full) output = concatenated(std::move(output), right->output);
  return make_rel(std::move(join), {std::move(left), std::move(right)}, std::move(output), std::move(position));
}

Rel grouped(rel::Aggregate aggregate, Rel input, ast::Position position) {
  ColumnIds output;
  for (const ColumnId key : aggregate.keys) {
    if (!contains(output, key)) output.push_back(key);
  }
  aggregate.keys = output;
  for (const rel::Call& call : aggregate.calls) output.push_back(call.result);
  return make_rel(std::move(aggregate), {std::move(input)}, std::move(output), std::move(position));
}

ColumnIds materialize(Rel& input, std::span<const Expr> values, Columns& columns) {
  ColumnIds output = input->output;
  rel::Project project = identity_of(output, columns);
  ColumnIds ids;
  for (const Expr& value : values) {
    const auto found = std::ranges::find_if(project.values, [&](const Expr& known) { return same(known, value); });
    if (found != project.values.end()) {
      ids.push_back(output[static_cast<std::size_t>(found - project.values.begin())]);
      continue;
    }
    project.values.push_back(value);
    ids.push_back(output.emplace_back(columns.add(value)));
  }
  if (output.size() > input->output.size()) input = make_rel(std::move(project), {input}, std::move(output));
  return ids;
}

Rel renamed(Rel input, ColumnIds& ids, Columns& columns) {
  rel::Project project;
  for (ColumnId& id : ids) {
    project.values.push_back(columns.reference(id));
    id = columns.add(columns[id].name, columns[id].type);
  }
  return make_rel(std::move(project), {std::move(input)}, ids);
}

ColumnIds primary_key_of(const Relation& node) {
  const StoredTable& table = *node.as<rel::Scan>()->table;
  ColumnIds key;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    if (std::ranges::count(table.primary_key, table.columns[index].name) > 0) key.push_back(node.output[index]);
  }
  return key;
}

ColumnIds concatenated(ColumnIds first, const ColumnIds& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool contains(const ColumnIds& ids, ColumnId id) { return std::ranges::find(ids, id) != ids.end(); }

ColumnSet columns_of(const Expr& value) {
  ColumnSet ids;
  add_columns(value, ids);
  return ids;
}

Expr substituted(const Expr& value, const ColumnIds& ids, std::span<const Expr> values) {
  return rewrite(value, [&](const Expr& part) -> Expr {
    if (part->kind != Expression::Kind::column) return nullptr;
    const auto found = std::ranges::find(ids, part->column);
    return found == ids.end() ? nullptr : values[static_cast<std::size_t>(found - ids.begin())];
  });
}

std::optional<ShiftedTime> as_shifted_time(const Expr& value) {
  if (!value->type.is_timestamp()) return std::nullopt;
  if (value->kind == Expression::Kind::column) return ShiftedTime{value->column, {}};
  const std::vector<Expr>& arguments = value->arguments;
  const bool only_adds_digits = value->is_call("CAST") && arguments[0]->type.id == value->type.id &&
                                arguments[0]->type.precision <= value->type.precision;
  if (only_adds_digits) return as_shifted_time(arguments[0]);
  if ((!value->is_call("+") && !value->is_call("-")) || arguments.size() != 2) return std::nullopt;
  const std::size_t time = arguments[0]->type.is_timestamp() ? 0 : 1;
  const Expression& interval = *arguments[1 - time];
  const auto* const millis =
      interval.type.id == TypeId::day_interval ? std::get_if<std::int64_t>(&interval.value) : nullptr;
  std::optional<ShiftedTime> shifted = millis != nullptr ? as_shifted_time(arguments[time]) : std::nullopt;
  if (shifted) shifted->shift += Duration{value->is_call("+") ? *millis : -*millis};
  return shifted;
}

std::vector<Rel> inputs_first(std::span<const Rel> roots) {
  std::vector<Rel> order;
  std::unordered_set<const Relation*> seen;
  const std::function<void(const Rel&)> visit = [&](const Rel& node) {
    if (!seen.insert(node.get()).second) return;
    node->readers = 0;
    for (const Rel& input : node->inputs) {
      visit(input);
      ++input->readers;
    }
    order.push_back(node);
  };
  std::ranges::for_each(roots, visit);
  return order;
}

}  // namespace weir::sql
