// The clauses of a SELECT, in the order in which they take effect.
#include <algorithm>

#include "weir/sql/plan/conditions.hpp"
#include "weir/sql/plan/select_binder.hpp"

namespace weir::sql {
namespace {

using Kind = ast::Expression::Kind;

bool has_subquery(const ast::Expr& expression) {
  return expression->query || std::ranges::any_of(expression->arguments, has_subquery);
}

void split_at_and(const ast::Expr& condition, std::vector<ast::Expr>& parts) {
  if (condition->kind != Kind::call || condition->function != "AND") return parts.push_back(condition);
  for (const ast::Expr& argument : condition->arguments) split_at_and(argument, parts);
}

std::string output_name(const ast::SelectItem& item, std::size_t index) {
  if (item.alias) return item.alias->text;
  return item.value->kind == Kind::name ? item.value->path.back().text : "EXPR$" + std::to_string(index);
}

}  // namespace

SelectBinder::SelectBinder(Binder& binder, BoundFrom from, Correlation* correlation)
    : binder_(binder), columns_(binder.columns()), correlation_(correlation) {
  binder.carry(from, correlation);
  rel_ = std::move(from.rel);
  scope_ = std::move(from.scope);
  outer_values_ = carried_ = std::move(from.carried);
}

bool SelectBinder::mentions(const Relation& part) const {
  return std::ranges::any_of(part.output, [&](ColumnId id) { return mentions_.contains(id); });
}

BoundQuery SelectBinder::bind(const ast::Query& query) {
  if (query.where) filter(query.where);
  aliases_ = query.items;
  if (!query.grouping_sets.empty() || query.having || !find_calls(query, false).empty()) group(query);
  if (query.having) filter(query.having);
  add_overs(query);
  if (query.qualify) filter(query.qualify);
  aliases_ = {};
  BoundQuery result = project(query, bind_outputs(query));
  result.has_one_row_at_most = is_grouped_ && query.grouping_sets.empty();
  binder_.limit(result, query);
  return result;
}

// The plain conditions go first, so that they can still reach the joins and tables below. One that can fail waits for
// the subqueries before it, unless the tables in FROM may need it as their key.
void SelectBinder::filter(const ast::Expr& condition) {
  std::vector<ast::Expr> parts;
  split_at_and(condition, parts);
  std::vector<Expr> plain;
  std::vector<ast::Expr> waiting;
  for (const ast::Expr& part : parts) {
    if (!has_subquery(part)) {
      const std::vector<Expr> conditions = bind_conditions(part);
      const bool may_be_key = rel_->as<rel::Join>() != nullptr && std::ranges::any_of(conditions, equates_columns);
      if (waiting.empty() || may_be_key || std::ranges::all_of(conditions, may_run_early)) {
        plain.insert(plain.end(), conditions.begin(), conditions.end());
        continue;
      }
    }
    waiting.push_back(part);
  }
  rel_ = filtered(rel_, std::move(plain));
  for (const ast::Expr& part : waiting) {
    if (filter_by_subquery(part)) continue;
    std::vector<Expr> conditions = bind_conditions(part);
    rel_ = filtered(rel_, std::move(conditions));
  }
}

std::vector<SelectBinder::Output> SelectBinder::bind_outputs(const ast::Query& query) {
  std::vector<Output> outputs;
  for (const ast::SelectItem& item : query.items) {
    if (item.value->kind == Kind::star) {
      expand_star(*item.value, outputs);
    } else {
      outputs.push_back({bind_value(item.value), output_name(item, outputs.size())});
    }
  }
  return outputs;
}

void SelectBinder::expand_star(const ast::Expression& star, std::vector<Output>& outputs) {
  const std::size_t before = outputs.size();
  const auto add = [&](const Expr& value, const std::string& wanted) {
    // As in Flink, the second column of a name gets a number.
    std::string name = wanted;
    for (int number = 0; std::ranges::count(outputs, name, &Output::name) > 0; ++number)
      name = wanted + std::to_string(number);
    outputs.push_back({is_grouped_ ? in_groups(value, star.position) : value, std::move(name)});
  };
  for (const Visible& column : scope_) {
    const bool is_meant =
        star.path.empty() ? !column.needs_table : star.path.size() == 1 && column.table == star.path[0].text;
    if (is_meant) add(columns_.reference(column.id), column.name);
  }
  if (outputs.size() > before) return;
  if (star.path.empty()) ast::fail(star.position, "* needs a FROM clause");
  const Expr row = bind_name(star);
  if (row->type.id != TypeId::row)
    ast::fail(star.position, ".* needs a table or a ROW, and this is " + row->type.text());
  for (const std::string& field : row->type.names)
    add(binder_.call("FIELD", {row, literal(field, {TypeId::string})}), field);
}

Expr SelectBinder::bind_order_value(const ast::Expr& expression, std::span<const Output> outputs) {
  if (expression->kind == Kind::literal && expression->type.is_integer()) {
    const std::int64_t place = std::get<std::int64_t>(expression->value);
    if (place >= 1 && place <= std::ssize(outputs)) return outputs[static_cast<std::size_t>(place - 1)].value;
    ast::fail(expression->position, "the select list has no column number " + std::to_string(place));
  }
  if (expression->kind == Kind::name && expression->path.size() == 1) {
    const auto found = std::ranges::find(outputs, expression->path[0].text, &Output::name);
    if (found != outputs.end()) return found->value;
  }
  return bind_value(expression);
}

BoundQuery SelectBinder::project(const ast::Query& query, std::span<const Output> outputs) {
  BoundQuery result{.carried = carried_};
  rel::Project project;
  for (const Output& output : outputs) {
    project.values.push_back(output.value);
    // A column without an alias is known in plans and in state by what it holds.
    result.columns.push_back(output.name.starts_with("EXPR$") ? columns_.add(output.value)
                                                              : columns_.add(output.name, output.value->type));
    result.names.push_back(output.name);
  }
  ColumnIds ids = result.columns;
  aliases_ = query.items;
  for (const ast::OrderItem& item : query.order_by) {
    const Expr value = bind_order_value(item.value, outputs);
    const auto index = static_cast<std::size_t>(
        std::ranges::find_if(project.values, [&](const Expr& known) { return same(known, value); }) -
        project.values.begin());
    if (index == ids.size()) {
      if (query.is_distinct)
        ast::fail(item.value->position, "with SELECT DISTINCT, ORDER BY takes only what is selected");
      project.values.push_back(value);
      ids.push_back(columns_.add(value));
    }
    result.order.push_back({ids[index], item.descending, item.nulls_first.value_or(!item.descending)});
  }
  for (const ColumnId id : carried_) project.values.push_back(columns_.reference(ids.emplace_back(id)));
  result.rel = make_rel(std::move(project), {rel_}, ids, query.position);
  if (query.is_distinct) result.rel = grouped({ids}, result.rel, query.position);
  return result;
}

}  // namespace weir::sql
