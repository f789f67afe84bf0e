// Whole queries: WITH, VALUES, set operations and LIMIT, and the sinks that take them.
#include <algorithm>

#include "weir/core/text.hpp"
#include "weir/sql/plan/select_binder.hpp"
#include "weir/sql/syntax/parser.hpp"

namespace weir::sql {
namespace {

using QueryKind = ast::Query::Kind;

// A correlated subquery is bound twice, so those inside it are bound four times.
constexpr std::size_t max_queries = 100'000;
const DataType counter_type{TypeId::bigint};

Rel one_empty_row(const ast::Position& position) { return make_rel(rel::Values{{{}}}, {}, {}, position); }

DataType unified(const DataType& one, const DataType& other, std::size_t column, const ast::Position& position) {
  if (std::optional<DataType> type = common_type(one, other)) return *type;
  ast::fail(position, "column " + std::to_string(column + 1) + " mixes " + one.text() + " and " + other.text() +
                          "; CAST one of them");
}

/// The sort stands right above any LIMIT, which makes it a top-N in a stream.
void apply_order(BoundQuery& query) {
  if (!query.order.empty())
    query.rel = make_rel(rel::Sort{std::exchange(query.order, {})}, {query.rel}, query.rel->output);
}

/// A column that an INSERT writes, for the errors of its rows.
struct WrittenColumn {
  ast::Position position;
  std::string column;
  std::string table;

  std::string describe() const { return ast::locate(position) + "the column '" + column + "' of '" + table + "'"; }
};

/// The script does not show this cast, so its error says where it is.
Expr locate_cast(const Expr& cast, const WrittenColumn& target) {
  if (!cast->is_call("CAST")) return cast;
  return make_call(cast->function, cast->type, cast->arguments,
                   [convert = cast->kernel, target](const KernelCall& call) {
                     try {
                       return convert(call);
                     } catch (const Error&) {
                       throw current_error(target.describe());
                     }
                   });
}

Expr enforce_not_null(Expr value, const WrittenColumn& target) {
  const Kernel check = [target](const KernelCall& call) {
    const std::uint8_t* const nulls = call.arguments[0].nulls();
    if (nulls != nullptr && std::find(nulls, nulls + call.rows, 1) != nulls + call.rows)
      throw_permanent(target.describe() + " is NOT NULL, and a row has NULL there");
    return call.arguments[0];
  };
  DataType type = value->type;
  return make_call("NOT NULL " + target.column, std::move(type), {std::move(value)}, check);
}

}  // namespace

void at_position(const ast::Position& position, FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    ast::fail(position, error.what());
  }
}

void Binder::use(std::shared_ptr<const Catalog> catalog, Locale locale, StoreOptions stores) {
  stores_ = std::move(stores);
  catalog_ = std::move(catalog);
  locale_ = std::move(locale);
}

Expr Binder::call(const std::string& name, std::vector<Expr> arguments) const {
  return bind_call(name, std::move(arguments), locale_);
}

Expr Binder::cast(Expr value, const DataType& type, const ast::Position& position) const {
  at_position(position, [&] { value = bind_cast(value, type, locale_); });
  return value;
}

BoundQuery Binder::bind_query(const ast::Query& query, Correlation* correlation) {
  if (++nesting_ > max_nesting || ++queries_ > max_queries)
    ast::fail(query.position, "the query's views and subqueries are nested too deeply");
  const std::size_t outer_tables = common_tables_.size();
  for (const ast::NamedQuery& named : query.with) {
    common_tables_.push_back({&named, aliased(as_from(bind_query(*named.query)), named.name.text, named.columns)});
  }
  BoundQuery result;
  if (query.kind == QueryKind::select) {
    BoundFrom from = query.from ? bind_from(*query.from, correlation) : BoundFrom{one_empty_row(query.position)};
    result = SelectBinder(*this, std::move(from), correlation).bind(query);
  } else {
    // Its ORDER BY and LIMIT are those of SELECT * around it.
    const auto star =
        std::make_shared<const ast::Expression>(ast::Expression{ast::Expression::Kind::star, query.position});
    const ast::Query around{.position = query.position,
                            .items = {{star}},
                            .order_by = query.order_by,
                            .limit = query.limit,
                            .offset = query.offset};
    const BoundQuery rows =
        query.kind == QueryKind::values ? bind_values(query) : bind_set_operation(query, correlation);
    result = SelectBinder(*this, as_from(rows), correlation).bind(around);
  }
  common_tables_.resize(outer_tables);
  --nesting_;
  return result;
}

void Binder::limit(BoundQuery& result, const ast::Query& query) {
  if (!query.limit && query.offset == 0) return;
  rel::WindowCall place{OverCall::Kind::row_number};
  place.call.result = columns_.add("ROW_NUMBER()", counter_type);
  const ColumnIds output = concatenated(result.rel->output, {place.call.result});
  const std::int64_t offset = std::min(query.offset, INT64_MAX - 1);
  const std::int64_t last = offset + std::min(query.limit.value_or(INT64_MAX), INT64_MAX - offset);
  rel::Rank rank{{.partition = result.carried, .order = result.order, .calls = {place}}, offset + 1, last};
  result.rel = make_rel(std::move(rank), {result.rel}, output, query.position);
  result.has_one_row_at_most = result.has_one_row_at_most || query.limit == 1;
}

BoundQuery Binder::bind_values(const ast::Query& query) {
  SelectBinder constants(*this, {one_empty_row(query.position)});
  rel::Values values;
  std::vector<DataType> types(query.rows[0].size());
  for (const std::vector<ast::Expr>& row : query.rows) {
    if (row.size() != types.size()) {
      ast::fail(row[0]->position, "this row has " + format_count(row.size(), "value") + ", and the first has " +
                                      std::to_string(types.size()));
    }
    std::vector<Expr>& cells = values.rows.emplace_back();
    for (const ast::Expr& cell : row) {
      const std::size_t index = cells.size();
      types[index] = unified(types[index], cells.emplace_back(constants.bind_value(cell))->type, index, cell->position);
      if (!columns_of(cells.back()).empty()) ast::fail(cell->position, "VALUES cannot hold a subquery; use SELECT");
    }
  }
  BoundQuery result;
  for (std::size_t index = 0; index < types.size(); ++index) {
    for (std::vector<Expr>& row : values.rows) row[index] = cast(row[index], types[index], query.position);
    result.columns.push_back(columns_.add(result.names.emplace_back("EXPR$" + std::to_string(index)), types[index]));
  }
  result.rel = make_rel(std::move(values), {}, result.columns, query.position);
  return result;
}

BoundQuery Binder::bind_set_operation(const ast::Query& query, Correlation* correlation) {
  std::vector<BoundQuery> parts;
  for (const ast::QueryPtr& operand : query.operands) {
    const std::size_t count = parts.emplace_back(bind_query(*operand, correlation)).columns.size();
    if (count == parts[0].columns.size()) continue;
    ast::fail(operand->position, "this query has " + format_count(count, "column") +
                                     ", and the first of the set operation has " +
                                     std::to_string(parts[0].columns.size()));
  }
  std::vector<DataType> types(parts[0].columns.size());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    for (std::size_t index = 0; index < types.size(); ++index) {
      types[index] =
          unified(types[index], columns_[parts[part].columns[index]].type, index, query.operands[part]->position);
    }
  }
  for (BoundQuery& part : parts) {
    std::vector<Expr> values;
    for (const ColumnId id : part.columns)
      values.push_back(cast(columns_.reference(id), types[values.size()], query.position));
    // Rows are equal only if they belong to the same outer values.
    part.columns = concatenated(materialize(part.rel, values, columns_), std::exchange(part.carried, {}));
  }
  BoundQuery result = query.kind == QueryKind::union_of ? unite(parts, query.position) : parts[0];
  if (query.is_distinct) result.rel = grouped({result.columns}, result.rel, query.position);
  if (query.kind != QueryKind::union_of) {
    for (const BoundQuery& part : std::span(parts).subspan(1)) result = subtract_or_intersect(result, part, query);
  }
  result.carried.assign(result.columns.begin() + std::ssize(types), result.columns.end());
  result.columns.resize(types.size());
  return result;
}

BoundQuery Binder::unite(std::span<const BoundQuery> parts, const ast::Position& position) {
  BoundQuery result{.names = parts[0].names};
  for (const ColumnId id : parts[0].columns)
    result.columns.push_back(columns_.add(columns_[id].name, columns_[id].type));
  rel::Union all;
  std::vector<Rel> inputs;
  for (const BoundQuery& part : parts) {
    all.sources.push_back(part.columns);
    inputs.push_back(part.rel);
  }
  result.rel = make_rel(std::move(all), std::move(inputs), result.columns, position);
  return result;
}

BoundQuery Binder::subtract_or_intersect(const BoundQuery& left, const BoundQuery& right, const ast::Query& query) {
  const bool subtracts = query.kind == QueryKind::except;
  if (query.is_distinct) {
    rel::Join join{subtracts ? JoinKind::anti : JoinKind::semi};
    for (std::size_t index = 0; index < left.columns.size(); ++index) {
      join.conditions.push_back(call(
          "IS NOT DISTINCT FROM", {columns_.reference(left.columns[index]), columns_.reference(right.columns[index])}));
    }
    return {joined(std::move(join), left.rel, grouped({right.columns}, right.rel, query.position), query.position),
            left.columns, left.names};
  }
  // With ALL, each side's copies of a row are counted.
  std::array sides{left, right};
  for (std::int64_t side = 0; BoundQuery & part : sides) {
    const std::array flags{literal(1 - side, counter_type), literal(side, counter_type)};
    part.columns = concatenated(part.columns, materialize(part.rel, flags, columns_));
    ++side;
  }
  BoundQuery result = unite(sides, query.position);
  rel::Aggregate counts{{result.columns.begin(), result.columns.end() - 2}};
  std::vector<Expr> sums;
  for (const ColumnId flag : std::span(result.columns).last(2)) {
    rel::Call& sum =
        counts.calls.emplace_back(rel::Call{bind_aggregate("SUM", {columns_.reference(flag)}, locale_).value()});
    sums.push_back(
        columns_.reference(sum.result = columns_.add(sums.empty() ? "left copies" : "right copies", counter_type)));
  }
  result.columns = counts.keys;
  result.rel = grouped(std::move(counts), result.rel, query.position);
  const ColumnId copies = materialize(result.rel, std::array{call(subtracts ? "-" : "LEAST", sums)}, columns_)[0];
  result.rel = make_rel(rel::Repeat{copies}, {result.rel}, result.rel->output);
  return result;
}

Rel Binder::select(const ast::Query& query, bool prints) {
  BoundQuery bound = bind_query(query);
  rel::Sink sink{.columns = bound.columns, .prints = prints};
  for (const ColumnId id : bound.columns) sink.row.push_back({bound.names[sink.row.size()], columns_[id].type});
  return add_sink(std::move(bound), std::move(sink), query.position);
}

Rel Binder::insert(const ast::Statement& statement) { return write(bind_query(*statement.query), statement); }

Rel Binder::write(BoundQuery query, const ast::Statement& statement) {
  const std::string& name = statement.name.text;
  const ast::Position& position = statement.name.position;
  const auto* const definition = std::get_if<TableDefinition>(&catalog_->find(statement.name)->definition);
  if (definition == nullptr) ast::fail(position, "'" + name + "' is a view, and only a table can be written");
  if (!check_options(*definition, statement.options).is_writable)
    ast::fail(position, "the connector of '" + name + "' cannot be written to");
  rel::Sink sink{.table = std::make_shared<const StoredTable>(definition->stored(statement.options)),
                 .overwrites = statement.overwrites};

  std::vector<std::string> writable;
  for (const StoredColumn& column : sink.table->columns) {
    if (!column.is_virtual) writable.push_back(column.name);
  }
  std::map<std::string, Expr> given;
  const auto give = [&](const ast::Name& column, Expr value) {
    if (std::ranges::count(writable, column.text) == 0) {
      ast::fail(column.position,
                "'" + name + "' has no column '" + column.text + "' to write" + nearest_name(column.text, writable));
    }
    if (!given.emplace(column.text, std::move(value)).second)
      ast::fail(column.position, "the column '" + column.text + "' is given twice");
  };
  for (const auto& [column, value] : statement.partition)
    give(column, SelectBinder(*this, {one_empty_row(position)}).bind_value(value));
  std::vector<ast::Name> targets = statement.column_names;
  for (const std::string& column : writable) {
    if (statement.column_names.empty() && !given.contains(column)) targets.push_back({column, position});
  }
  if (targets.size() != query.columns.size()) {
    std::vector<std::string> names;
    for (const ast::Name& target : targets) names.push_back(target.text);
    ast::fail(position, "'" + name + "' takes " + format_count(names.size(), "column") + " (" + join(names) +
                            "), and the query gives " + std::to_string(query.names.size()) + " (" + join(query.names) +
                            ")");
  }
  for (std::size_t index = 0; index < targets.size(); ++index)
    give(targets[index], columns_.reference(query.columns[index]));

  std::vector<Expr> values;
  for (const StoredColumn& column : sink.table->columns) {
    if (column.is_virtual) continue;
    Expr value = given.contains(column.name) ? given.at(column.name) : literal({}, {});
    const bool is_static =
        std::ranges::any_of(statement.partition, [&](auto& part) { return part.first.text == column.name; });
    if (!is_static && !can_assign(value->type, column.type)) {
      ast::fail(position, "the column '" + column.name + "' of '" + name + "' is " + column.type.text() +
                              ", and the query gives " + value->type.text() + "; add a CAST");
    }
    // As in Flink, a column's length neither cuts nor pads what is written.
    const bool is_text = column.type.id == TypeId::string || column.type.id == TypeId::bytes;
    const WrittenColumn target{position, column.name, name};
    value = locate_cast(cast(value, is_text ? DataType{column.type.id} : column.type, position), target);
    if (is_static && value->kind == Expression::Kind::literal) sink.static_partition[column.name] = value->value;
    values.push_back(column.is_not_null ? enforce_not_null(value, target) : value);
    sink.row.push_back({column.name, column.type});
  }
  apply_order(query);
  sink.columns = materialize(query.rel, values, columns_);
  return add_sink(std::move(query), std::move(sink), position);
}

Rel Binder::add_sink(BoundQuery query, rel::Sink sink, const ast::Position& position) {
  apply_order(query);
  sink.locale = locale_;
  return roots_.emplace_back(make_rel(std::move(sink), {query.rel}, {}, position));
}

}  // namespace weir::sql
