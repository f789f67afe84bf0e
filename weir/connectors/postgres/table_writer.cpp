#include "weir/connectors/postgres/table_writer.hpp"

#include <algorithm>

#include "weir/core/text.hpp"

namespace weir::postgres {
namespace {

constexpr const char* no_such_constraint = "42P10";
constexpr const char* foreign_key_violation = "23503";
constexpr const char* row_changed_twice = "21000";

std::string conflict_clause(const std::vector<std::string>& columns, const std::vector<std::string>& key) {
  std::vector<std::string> assignments;
  for (const std::string& column : columns) {
    if (std::ranges::count(key, column) == 0) assignments.push_back(column + " = excluded." + column);
  }
  return " ON CONFLICT (" + join(key) + ") DO " + (assignments.empty() ? "NOTHING" : "UPDATE SET " + join(assignments));
}

}  // namespace

TableWriter::TableWriter(const TableAddress& address, std::span<const JobColumn> columns, const RowLayout& layout,
                         const SinkContext& context, const std::stop_token& stop)
    : environment_(context.environment), connection_(address.server, context.monitor, stop) {
  take_over_sessions(connection_, context.writer, context.attempt);
  // The outbox forgets what is confirmed, so a commit must outlive a crash of the server.
  connection_.run(
      "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'");
  table_ = FoundTable::find(connection_, address.name);
  for (const JobColumn& column : columns) table_.column(column);
  plan_for(layout);
  log_.emplace(connection_, table_.schema);
}

std::vector<std::string> TableWriter::quoted_names(const std::vector<std::string>& columns) const {
  std::vector<std::string> names;
  for (const std::string& column : columns) names.push_back(table_.column(column).sql);
  return names;
}

void TableWriter::plan_for(const RowLayout& layout) {
  layout_ = layout;
  const std::vector<std::string> columns = quoted_names(layout.columns);
  const std::vector<std::string> key = quoted_names(layout.key);
  target_ = table_.sql + " (" + join(columns) + ")";
  insert_.clear();
  if (key.empty() && table_.takes_copy) {
    connection_.run("EXPLAIN INSERT INTO " + target_ + " VALUES (" +
                    join(std::vector<std::string>(columns.size(), "DEFAULT")) + ")");
    return;
  }
  const auto make_temporary = [&](const std::string& name, const std::vector<std::string>& names) {
    connection_.run("DROP TABLE IF EXISTS " + name + "; CREATE TEMPORARY TABLE " + name + " AS SELECT " + join(names) +
                    " FROM " + table_.sql + " WITH NO DATA");
  };
  make_temporary("pg_temp.weir_rows", columns);
  insert_ = "INSERT INTO " + target_ + " OVERRIDING SYSTEM VALUE SELECT * FROM pg_temp.weir_rows";
  if (!key.empty()) {
    make_temporary("pg_temp.weir_keys", key);
    insert_ += conflict_clause(columns, key);
    delete_ = "DELETE FROM " + table_.sql + " WHERE (" + join(key) + ") IN (SELECT * FROM pg_temp.weir_keys)";
  }
  try {
    connection_.run("EXPLAIN " + insert_);
  } catch (const ServerError& error) {
    if (error.code != no_such_constraint) throw;
    throw_permanent(
        "the job's key is (" + join(layout.key) + "), but the table has no primary key or unique index on just " +
        "those columns; change the job's, or run ALTER TABLE " + table_.sql + " ADD UNIQUE (" + join(key) + ")");
  }
}

void TableWriter::deliver(const Shipment& shipment, bool awaits_others) {
  std::vector<Piece> pieces;
  for (const std::string& bytes : shipment.pieces()) pieces.push_back(Piece::parse(bytes));
  if (pieces[0].layout != layout_) plan_for(pieces[0].layout);
  environment_.reach("postgres: before the transaction");
  connection_.run("BEGIN");
  if (!log_->record(shipment.id(), pieces[0].begun)) {
    connection_.run("ROLLBACK");
    return;
  }
  try {
    write(pieces);
    environment_.reach("postgres: before commit");
    connection_.run("COMMIT");
  } catch (const ServerError& error) {
    if (error.kind() == ErrorKind::transient) throw;
    if (awaits_others && error.code == foreign_key_violation) throw Error(ErrorKind::transient, error.what());
    const std::string cause =
        error.code == row_changed_twice ? "the table takes two of the job's keys for the same" : error.what();
    throw_permanent(
        cause + ". The rows are kept in the checkpoint: change the table so that it takes them, and run the job again");
  }
  environment_.reach("postgres: after commit");
}

void TableWriter::write(std::span<const Piece> pieces) {
  for (const Piece& piece : pieces) {
    // Deletions go first, since a new row may take over a unique value of an old one.
    if (!piece.deleted_keys.empty()) {
      connection_.copy_into("pg_temp.weir_keys", piece.deleted_keys);
      // Without statistics, the planner would read the whole table for a few keys.
      connection_.run("ANALYZE pg_temp.weir_keys; " + delete_ + "; TRUNCATE pg_temp.weir_keys");
    }
    if (piece.rows.empty()) continue;
    connection_.copy_into(insert_.empty() ? target_ : "pg_temp.weir_rows", piece.rows);
    if (!insert_.empty()) connection_.run(insert_ + "; TRUNCATE pg_temp.weir_rows");
  }
}

}  // namespace weir::postgres
