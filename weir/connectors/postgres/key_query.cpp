#include "weir/connectors/postgres/key_query.hpp"

#include "weir/connectors/postgres/catalog.hpp"
#include "weir/core/backoff.hpp"
#include "weir/core/text.hpp"

namespace weir::postgres {
namespace {

/// The two sides of a comparison that can use the column's index, and does not fail for a `value` (text) that the
/// column could not hold.
std::pair<std::string, std::string> comparison(const FoundColumn& column, Family family, const std::string& value) {
  if (family == Family::text && column.base_type == "uuid" && !column.is_array)
    return {column.sql,
            "CASE WHEN " + value + " ~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN " + value + "::uuid END"};
  if (family == Family::text && (!column.is_string || column.is_array)) return {column.sql + "::text", value};
  if (column.family() != Family::integer) return {column.sql, value + "::" + column.base_type};
  return {column.sql, value + (family == Family::integer ? "::bigint" : "::numeric")};
}

}  // namespace

KeyQuery::KeyQuery(TableAddress table, std::vector<JobColumn> key, std::shared_ptr<const RowDecoder> decoder,
                   Monitor monitor, std::stop_token stop)
    : table_(std::move(table)),
      key_(std::move(key)),
      decoder_(std::move(decoder)),
      monitor_(std::move(monitor)),
      stop_(std::move(stop)) {
  try {
    connect();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw current_error(subject());
    connection_.reset();
  }
}

std::string KeyQuery::subject() const {
  return "cannot look up rows of " + table_.name + " in " + table_.server.name();
}

void KeyQuery::connect() {
  const FoundTable table = FoundTable::find(connection_.emplace(table_.server, monitor_, stop_), table_.name);
  std::vector<std::string> selected;
  for (const JobColumn& column : decoder_->columns()) selected.push_back(table.column(column).sql);
  std::vector<std::string> columns;
  std::vector<std::string> values;
  std::vector<std::string> arrays;
  std::vector<std::string> names;
  for (const JobColumn& part : key_) {
    const std::string number = std::to_string(names.size() + 1);
    arrays.push_back("$" + number + "::text[]");
    std::tie(columns.emplace_back(), values.emplace_back()) =
        comparison(table.column(part.name), part.family, names.emplace_back("key" + number));
  }
  query_ = "SELECT " + join(selected) + " FROM " + table.sql + " WHERE (" + join(columns) + ") IN (SELECT " +
           join(values) + " FROM unnest(" + join(arrays) + ") AS keys (" + join(names) + "))";
}

void KeyQuery::find(const std::vector<std::string>& arrays, Column& out) {
  Result rows;
  const auto ask = [&] {
    try {
      if (!connection_) connect();
      rows = connection_->run(query_, arrays);
    } catch (const Error&) {
      connection_.reset();
      throw;
    }
  };
  try {
    if (!keep_trying(table_.server.name(), monitor_, stop_, ask))
      throw Error(ErrorKind::transient, "the job is ending");
    if (rows.size() > 0) decoder_->decode(rows, 0, rows.size(), out);
  } catch (const Error&) {
    throw current_error(subject());
  }
}

}  // namespace weir::postgres
