#include "weir/connectors/postgres/catalog.hpp"

#include <algorithm>
#include <map>

#include "weir/connectors/formats/value_parser.hpp"
#include "weir/core/text.hpp"

namespace weir::postgres {
namespace {

constexpr const char* table_query = R"(
  SELECT c.oid, n.nspname, c.relname, c.relkind = 'p' OR NOT c.relhassubclass,
         CASE WHEN c.relkind IN ('r', 'm') THEN pg_relation_filenode(c.oid) END,
         c.relkind IN ('r', 'p') AND NOT c.relrowsecurity
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.oid = coalesce(to_regclass($1), to_regclass($2)))";

constexpr const char* columns_query = R"(
  SELECT a.attname, format_type(a.atttypid, a.atttypmod), format_type(t.oid, -1), base.is_array, t.typcategory = 'S'
  FROM pg_attribute a, pg_type t, LATERAL (
    WITH RECURSIVE steps (type, is_array, depth) AS (
      SELECT a.atttypid, false, 0 UNION ALL
      SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, is_array OR typtype <> 'd', depth + 1
      FROM steps JOIN pg_type ON oid = type WHERE typtype = 'd' OR typcategory = 'A')
    SELECT * FROM steps ORDER BY depth DESC LIMIT 1) base
  WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped AND t.oid = base.type ORDER BY a.attnum)";

constexpr const char* key_query = R"(
  SELECT attname FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS part (number, place), pg_attribute
  WHERE conrelid = $1 AND contype = 'p' AND attrelid = conrelid AND attnum = number ORDER BY place)";

constexpr const char* all_tables_query = R"(
  SELECT oid::regclass FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND oid >= 16384 LIMIT 10000)";

char in_lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

std::string quote_table_name(const std::string& name, bool folds) {
  std::vector<std::string> parts = split_table_name(name, folds);
  for (std::string& part : parts) part = quote_name(part);
  return join(parts, ".");
}

std::vector<std::string> first_column(const Result& result) {
  std::vector<std::string> values;
  for (std::size_t row = 0; row < result.size(); ++row) values.push_back(result.text(row, 0));
  return values;
}

bool fits(const JobColumn& wanted, const FoundColumn& found) {
  const auto is_numeric = [](Family family) { return family == Family::integer || family == Family::number; };
  if (wanted.is_array && !found.is_array) return false;
  if (wanted.family == Family::text) return found.family() != Family::bytes;
  return wanted.is_array == found.is_array &&
         (wanted.family == found.family() || (is_numeric(wanted.family) && is_numeric(found.family())));
}

}  // namespace

Family FoundColumn::family() const {
  using enum Family;
  static const std::map<std::string, Family> families{{"boolean", boolean},
                                                      {"smallint", integer},
                                                      {"integer", integer},
                                                      {"bigint", integer},
                                                      {"numeric", number},
                                                      {"real", number},
                                                      {"double precision", number},
                                                      {"bytea", bytes},
                                                      {"date", date},
                                                      {"interval", interval},
                                                      {"time without time zone", time},
                                                      {"timestamp without time zone", timestamp},
                                                      {"timestamp with time zone", timestamp}};
  const auto found = families.find(base_type);
  return found == families.end() ? text : found->second;
}

FoundTable FoundTable::find(Connection& connection, const std::string& name) {
  const Result found = connection.run(table_query, {quote_table_name(name, true), quote_table_name(name, false)});
  if (found.size() == 0) {
    throw_permanent("the database " + connection.run("SELECT current_database()").text(0, 0) + " has no table " + name +
                    did_you_mean(name, first_column(connection.run(all_tables_query))));
  }
  FoundTable table{.schema = quote_name(found.at(0, 1)),
                   .shown = found.text(0, 1) + "." + found.text(0, 2),
                   .takes_copy = found.at(0, 5) == "t"};
  table.sql = table.schema + "." + quote_name(found.at(0, 2));
  const Result columns = connection.run(columns_query, {found.text(0, 0)});
  for (std::size_t row = 0; row < columns.size(); ++row) {
    table.columns.push_back({columns.text(row, 0), quote_name(columns.at(row, 0)), columns.text(row, 1),
                             columns.text(row, 2), columns.at(row, 3) == "t", columns.at(row, 4) == "t"});
  }
  // The rows of tables that inherit from it are neither under its key nor in its file.
  if (found.at(0, 3) != "t") return table;
  table.file = found.text(0, 4);
  for (const std::string& part : first_column(connection.run(key_query, {found.text(0, 0)})))
    table.primary_key.push_back(quote_name(part));
  return table;
}

const FoundColumn& FoundTable::column(const std::string& name) const {
  if (const auto exact = std::ranges::find(columns, name, &FoundColumn::name); exact != columns.end()) return *exact;
  const auto is_alike = [&](const FoundColumn& other) {
    return std::ranges::equal(name, other.name, {}, in_lower_case, in_lower_case);
  };
  if (std::ranges::count_if(columns, is_alike) == 1) return *std::ranges::find_if(columns, is_alike);
  std::vector<std::string> names;
  for (const FoundColumn& other : columns) names.push_back(other.name);
  throw_permanent("the table " + shown + " has no column " + name + "; it has " + join(names) +
                  did_you_mean(name, names));
}

const FoundColumn& FoundTable::column(const JobColumn& wanted) const {
  const FoundColumn& found = column(wanted.name);
  if (fits(wanted, found)) return found;
  throw_permanent("the column " + found.name + " of " + shown + " is of type " + found.type +
                  ", but the job has it as " + wanted.type + "; change one of the two");
}

std::vector<std::string> split_table_name(const std::string& name, bool folds) {
  std::vector<std::string> parts(1);
  bool is_quoted = false;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (is_quoted && name.compare(at, 2, "\"\"") == 0) {
      parts.back() += name[at++];
    } else if (name[at] == '"') {
      is_quoted = !is_quoted;
    } else if (name[at] == '.' && !is_quoted) {
      parts.emplace_back();
    } else {
      parts.back() += folds && !is_quoted ? in_lower_case(name[at]) : name[at];
    }
  }
  if (trimmed(name).starts_with('('))
    throw_usage("a query cannot stand for a table's name; make a view of it in the database");
  if (is_quoted || parts.size() > 2 || std::ranges::count(parts, "") > 0 || name.find('\0') != std::string::npos)
    throw_usage("a table's name is TABLE or SCHEMA.TABLE, with double quotes around a part that holds a dot");
  return parts;
}

}  // namespace weir::postgres
