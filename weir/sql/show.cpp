// SHOW and DESCRIBE.
#include <algorithm>

#include "weir/core/text.hpp"
#include "weir/sql/session.hpp"
#include "weir/sql/syntax/lexer.hpp"
#include "weir/sql/syntax/secrets.hpp"

namespace weir::sql {
namespace {

using Lines = std::vector<std::vector<std::string>>;

std::string table_of(const std::vector<std::string>& headings, const Lines& lines) {
  RowType row;
  for (const std::string& heading : headings) row.push_back({heading, {TypeId::string}});
  Frame frame(row);
  for (const std::vector<std::string>& line : lines) {
    for (std::size_t column = 0; column < row.size(); ++column) frame.columns[column].add(line[column]);
  }
  frame.size = lines.size();
  return format_table(row, frame, {});
}

bool is_listed(const std::string& name, const std::optional<ast::Option>& pattern) {
  if (!pattern) return true;
  const std::string& test = pattern->key.text;
  const auto text = [&](const std::string& written) {
    return literal(test.ends_with("ILIKE") ? syntax::upper_case(written) : written, {TypeId::string});
  };
  const bool matches = bind_call("LIKE", {text(name), text(pattern->value)}, {})->value == Value(std::int64_t{1});
  return matches != test.starts_with("NOT");
}

std::string list_names(const ast::Statement& statement, const Catalog& catalog) {
  const std::string& what = statement.name.text;
  std::set<std::string> names;
  if (what == "CATALOGS" || what == "CURRENT CATALOG") names = {"default_catalog"};
  if (what == "DATABASES" || what == "CURRENT DATABASE") names = {"default_database"};
  for (const auto& [name, entry] : catalog.entries) {
    if (what == "TABLES" || (what == "VIEWS" && !std::holds_alternative<TableDefinition>(entry->definition)))
      names.insert(name);
  }
  if (what == "FUNCTIONS") {
    for (const std::vector<std::string>& family : {function_names(), aggregate_names()})
      names.insert(family.begin(), family.end());
  }
  if (what.ends_with("FUNCTIONS")) {
    for (const auto& [name, function] : catalog.functions) names.insert(name);
  }
  std::erase_if(names, [&](const std::string& name) { return !is_listed(name, statement.pattern); });
  std::string heading = what.substr(0, what.size() - (what.ends_with('S') ? 1 : 0)) + " name";
  std::ranges::transform(heading, heading.begin(), [](unsigned char letter) { return std::tolower(letter); });
  Lines lines;
  for (const std::string& name : names) lines.push_back({name});
  return table_of({heading}, lines);
}

void add_details(const TableDefinition& table, const ast::ColumnDefinition& column, std::vector<std::string>& line) {
  std::vector<std::string> key;
  for (const ast::Name& part : table.primary_key) key.push_back(part.text);
  const bool is_key = std::ranges::count(key, column.name.text) > 0;
  if (is_key || column.is_not_null) line[2] = "FALSE";
  if (is_key) line[3] = "PRI(" + join(key) + ")";
  if (column.computed) line[4] = "AS " + column.computed_text;
  if (column.computed && column.computed->function == "PROCTIME") line[1] += " *PROCTIME*";
  if (column.metadata_key) {
    line[4] = "METADATA" + (column.metadata_key->empty() ? "" : " FROM '" + *column.metadata_key + "'") +
              (column.is_virtual ? " VIRTUAL" : "");
  }
  if (!table.watermark || table.watermark->column.text != column.name.text) return;
  line[1] += " *ROWTIME*";
  line[5] = table.watermark->text;
}

}  // namespace

std::string show(const ast::Statement& statement, const Catalog& catalog, Binder& binder) {
  if (statement.kind == ast::Statement::Kind::show) return list_names(statement, catalog);
  if (statement.kind == ast::Statement::Kind::show_create)
    return syntax::hide_secrets(catalog.find(statement.name)->text).text + "\n";
  const bool is_file = statement.kind == ast::Statement::Kind::describe_file;
  const auto* const table = is_file ? nullptr : std::get_if<TableDefinition>(&catalog.find(statement.name)->definition);
  const auto kind = is_file ? ast::TableRef::Kind::file : ast::TableRef::Kind::table;
  const BoundFrom from = table != nullptr
                             ? binder.bind_table(*table)
                             : binder.bind_from({.kind = kind, .position = statement.position, .name = statement.name});
  Lines lines;
  for (const Visible& column : from.scope) {
    lines.push_back({column.name, binder.columns()[column.id].type.text(), "TRUE", "", "", ""});
    if (table != nullptr) add_details(*table, table->columns[lines.size() - 1], lines.back());
  }
  std::erase_if(lines, [&](const std::vector<std::string>& line) { return !is_listed(line[0], statement.pattern); });
  return table_of({"name", "type", "null", "key", "extras", "watermark"}, lines);
}

}  // namespace weir::sql
