// Names and calls.
#include <algorithm>

#include "weir/core/text.hpp"
#include "weir/sql/plan/constants.hpp"
#include "weir/sql/plan/select_binder.hpp"

namespace weir::sql {

namespace {

using Kind = ast::Expression::Kind;

// A ROW of ROWs can double with each view.
constexpr std::size_t max_type_parts = 10'000;
constexpr auto unsupported_functions = std::to_array<std::string_view>(
    {"COLLECT", "PERCENTILE", "SOURCE_WATERMARK", "PARSE_JSON", "TRY_PARSE_JSON", "OBJECT_OF", "OBJECT_UPDATE"});

/// What other databases call a function, and what to write instead.
constexpr auto foreign_functions =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"LENGTH", "CHAR_LENGTH(text)"},
                                                                  {"LEN", "CHAR_LENGTH(text)"},
                                                                  {"STRING_AGG", "LISTAGG(text, separator)"},
                                                                  {"GROUP_CONCAT", "LISTAGG(text, separator)"},
                                                                  {"DATE_TRUNC", "FLOOR(time TO unit)"},
                                                                  {"DATEDIFF", "TIMESTAMPDIFF(unit, from, to)"},
                                                                  {"DATE_ADD", "TIMESTAMPADD(unit, n, time)"},
                                                                  {"STRFTIME", "DATE_FORMAT(time, pattern)"},
                                                                  {"TO_CHAR", "DATE_FORMAT(time, pattern)"},
                                                                  {"JSON_EXTRACT", "JSON_VALUE or JSON_QUERY"}});

std::size_t count_parts(const DataType& type) {
  std::size_t count = 1;
  for (const DataType& child : type.children) count += count_parts(child);
  return count;
}

}  // namespace

Expr bind_constant(const ast::Expr& expression, const Locale& locale) {
  Binder binder;
  binder.use(std::make_shared<const Catalog>(), locale);
  return SelectBinder(binder, {make_rel(rel::Values{{{}}}, {}, {})}).bind_value(expression);
}

Expr SelectBinder::bind_value(const ast::Expr& expression) {
  Expr value = bind_part(expression);
  return is_grouped_ ? in_groups(value, expression->position) : value;
}

std::vector<Expr> SelectBinder::bind_conditions(const ast::Expr& expression) {
  const Expr value = bind_value(expression);
  if (value->type.id != TypeId::boolean && value->type.id != TypeId::null) {
    ast::fail(expression->position, "a condition must be a BOOLEAN, and this is " + value->type.text());
  }
  return conjuncts(binder_.cast(value, {TypeId::boolean}, expression->position));
}

ColumnId SelectBinder::bind_column(const ast::Name& name) {
  return bind_name({.kind = Kind::name, .position = name.position, .path = {name}})->column;
}

Expr SelectBinder::bind_part(const ast::Expr& expression) {
  if (const auto found = computed_.find(expression.get()); found != computed_.end()) return found->second;
  switch (expression->kind) {
    case Kind::literal: return literal(expression->value, expression->type);
    case Kind::name: return bind_name(*expression);
    case Kind::star: ast::fail(expression->position, "* stands only in a select list, or in COUNT(*)");
    case Kind::call: return bind_function(*expression);
    case Kind::exists:
    case Kind::in_query: return bind_membership(*expression);
    case Kind::subquery: return bind_scalar_subquery(*expression);
    case Kind::cast: break;
  }
  Expr value = bind_part(expression->arguments[0]);
  const CastMode mode = expression->function == "TRY_CAST" ? CastMode::try_cast : CastMode::cast;
  at_position(expression->position, [&] { value = bind_cast(value, expression->type, binder_.locale(), mode); });
  return value;
}

Expr SelectBinder::bind_name(const ast::Expression& name) {
  std::size_t used = 0;
  Expr value = find_column(name.path, used);
  const auto aliased_item = std::ranges::find_if(
      aliases_, [&](const ast::SelectItem& item) { return item.alias && item.alias->text == name.path[0].text; });
  if (!value && aliased_item != aliases_.end()) {
    const std::span<const ast::SelectItem> aliases = std::exchange(aliases_, {});
    value = bind_part(aliased_item->value);
    aliases_ = aliases;
    used = 1;
  }
  if (!value) value = find_outer_column(name.path, used);
  if (!value) refuse_name(name);
  for (const ast::Name& field : std::span(name.path).subspan(used)) {
    at_position(field.position, [&] { value = binder_.call("FIELD", {value, literal(field.text, {TypeId::string})}); });
  }
  return value;
}

Expr SelectBinder::find_column(std::span<const ast::Name> path, std::size_t& used) {
  if (path.size() > 2 && (path[0].text == "default_catalog" || path[0].text == "default_database")) {
    Expr value = find_column(path.subspan(1), used);
    ++used;
    if (value) return value;
  }
  for (used = std::min<std::size_t>(path.size(), 2); used > 0; --used) {
    const ast::Name& name = path[used - 1];
    const Visible* found = nullptr;
    for (const Visible& column : scope_) {
      if (column.name != name.text || (used == 2 ? column.table != path[0].text : column.needs_table)) continue;
      if (found != nullptr) {
        const bool can_tell = found->table != column.table && !found->table.empty() && !column.table.empty();
        ast::fail(name.position,
                  "the column '" + name.text + "' is ambiguous; " +
                      (can_tell ? "write " + found->table + "." + name.text + " or " + column.table + "." + name.text
                                : "give the two different names with AS"));
      }
      found = &column;
    }
    if (found == nullptr) continue;
    mentions_[found->id] = path[0].position;
    return columns_.reference(found->id);
  }
  return nullptr;
}

Expr SelectBinder::find_outer_column(std::span<const ast::Name> path, std::size_t& used) {
  if (correlation_ == nullptr) return nullptr;
  SelectBinder& outer = correlation_->outer;
  Expr value = outer.find_column(path, used);
  if (!value) value = outer.find_outer_column(path, used);
  if (!value) return nullptr;
  if (outer.is_grouped_) value = outer.in_groups(value, path[0].position);
  std::vector<Expr>& values = correlation_->values;
  const auto index = static_cast<std::size_t>(
      std::ranges::find_if(values, [&](const Expr& known) { return same(known, value); }) - values.begin());
  if (correlation_->domain) return columns_.reference(outer_values_.at(index));
  ++correlation_->uses;
  if (index == values.size()) values.push_back(value);
  return literal({}, value->type);
}

void SelectBinder::refuse_name(const ast::Expression& name) const {
  const std::string& first = name.path[0].text;
  std::vector<std::string> tables;
  std::vector<std::string> all;
  std::vector<std::string> of_table;
  for (const SelectBinder* level = this; level != nullptr;
       level = level->correlation_ != nullptr ? &level->correlation_->outer : nullptr) {
    for (const Visible& column : level->scope_) {
      if (!column.table.empty()) tables.push_back(column.table);
      all.push_back(column.name);
      if (column.table == first) of_table.push_back(column.name);
    }
  }
  const auto advice = [](const std::string& wrong, std::vector<std::string> names) {
    constexpr std::size_t most_listed = 12;
    std::string nearest = nearest_name(wrong, names);
    if (!nearest.empty() || names.empty() || names.size() > most_listed) return nearest;
    return "; the columns are " + join(names);
  };
  if (name.path.size() == 1) ast::fail(name.position, "there is no column '" + first + "'" + advice(first, all));
  const ast::Name& second = name.path[1];
  if (of_table.empty())
    ast::fail(name.position, "there is no table '" + first + "' here" + nearest_name(first, tables));
  ast::fail(second.position, "'" + first + "' has no column '" + second.text + "'" + advice(second.text, of_table));
}

std::vector<Expr> SelectBinder::bind_arguments(const ast::Expression& call) {
  std::vector<Expr> arguments;
  for (const ast::Expr& argument : call.arguments) arguments.push_back(bind_part(argument));
  return arguments;
}

Expr SelectBinder::bind_function(const ast::Expression& call) {
  const std::string& name = call.function;
  if (call.over)
    ast::fail(call.position, "OVER stands only in the select list, QUALIFY or ORDER BY, and not inside another");
  if (is_aggregate(call)) {
    ast::fail(call.position,
              "the aggregate " + name + " stands only in the select list, HAVING or ORDER BY, and not inside another");
  }
  if (Expr value = bind_group_function(call)) return value;
  if (call.is_distinct || call.filter)
    ast::fail(call.position, "DISTINCT and FILTER are for aggregates, and " + name + " is none");
  if (name == "CURRENT_WATERMARK") return bind_current_watermark(call);
  std::vector<Expr> arguments = bind_arguments(call);
  const auto& own = binder_.catalog().functions;
  Expr value;
  at_position(call.position, [&] {
    const auto found = own.find(name);
    value = found != own.end() ? found->second.scalar(std::move(arguments)) : binder_.call(name, std::move(arguments));
  });
  if (value && count_parts(value->type) > max_type_parts)
    ast::fail(call.position, "the type has more than " + format_count(max_type_parts, "part"));
  if (value) return value;
  if (std::ranges::count(unsupported_functions, name) > 0) ast::fail(call.position, name + " is not supported");
  if (window_function_kind(name)) ast::fail(call.position, name + " needs an OVER clause");
  for (const auto& [foreign, remedy] : foreign_functions) {
    if (name == foreign) ast::fail(call.position, "there is no function " + name + "; use " + std::string(remedy));
  }
  std::vector<std::string> names = function_names();
  std::ranges::copy(aggregate_names(), std::back_inserter(names));
  for (const auto& [known, function] : own) names.push_back(known);
  ast::fail(call.position, "there is no function " + name + did_you_mean(name, names));
}

Expr SelectBinder::bind_current_watermark(const ast::Expression& call) {
  const Expr time = call.arguments.size() == 1 ? bind_value(call.arguments[0]) : nullptr;
  if (!time || time->kind != Expression::Kind::column || !time->type.is_timestamp())
    ast::fail(call.position, rel::CurrentWatermark::usage);
  const ColumnId result = columns_.add("CURRENT_WATERMARK(" + columns_.describe(time) + ")", {time->type.id, 3});
  rel_ = make_rel(rel::CurrentWatermark{time->column, result}, {rel_}, concatenated(rel_->output, {result}),
                  call.position);
  return columns_.reference(result);
}

Expr SelectBinder::in_groups(const Expr& value, const ast::Position& position) const {
  return rewrite(value, [&](const Expr& part) -> Expr {
    if (part->kind == Expression::Kind::literal) return part;
    for (const GroupKey& key : keys_) {
      if (same(key.value, part)) return key.result;
    }
    if (part->kind != Expression::Kind::column || rel_->has(part->column)) return nullptr;
    const auto mention = mentions_.find(part->column);
    ast::fail(mention != mentions_.end() ? mention->second : position,
              "the column '" + columns_[part->column].name + "' is neither in GROUP BY nor inside an aggregate");
  });
}

}  // namespace weir::sql
