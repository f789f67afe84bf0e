#include "weir/connectors/postgres/delivery_log.hpp"

namespace weir::postgres {
namespace {

constexpr int days_kept = 30;
constexpr const char* insufficient_privilege = "42501";

std::string log_definition(const std::string& table) {
  return "CREATE TABLE IF NOT EXISTS " + table +
         " (writer text, subtask integer, checkpoint bigint NOT NULL, delivered timestamptz NOT NULL DEFAULT now(), "
         "PRIMARY KEY (writer, subtask))";
}

std::string log_entry(const std::string& table) {
  return "INSERT INTO " + table +
         " AS log VALUES ($1, $2, $3) ON CONFLICT (writer, subtask) DO UPDATE SET checkpoint = $3, delivered = now() "
         "WHERE log.checkpoint < $3 RETURNING 1";
}

}  // namespace

DeliveryLog::DeliveryLog(Connection& connection, const std::string& schema)
    : connection_(connection), table_(schema + ".weir_deliveries") {
  const std::string user = connection.run("SELECT quote_ident(current_user)").text(0, 0);
  try {
    create_and_prune();
    connection.run("EXPLAIN " + log_entry(table_), {"", "0", "0"});
  } catch (const ServerError& error) {
    if (error.code != insufficient_privilege) throw;
    throw_permanent(error.what() +
                    (". To write each row once, Weir keeps a small table of what it has delivered. An "
                     "administrator can provide it with: " +
                     log_definition(table_)) +
                    "; GRANT SELECT, INSERT, UPDATE, DELETE ON " + table_ + " TO " + user + ";");
  }
}

void DeliveryLog::create_and_prune() {
  if (connection_.run("SELECT to_regclass($1)", {table_}).at(0, 0).empty()) {
    // Two sessions that create one table collide in spite of IF NOT EXISTS.
    connection_.run("BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('weir_deliveries', 0));" +
                    log_definition(table_) + "; COMMIT");
  }
  connection_.run("DELETE FROM " + table_ + " WHERE (writer, subtask) IN (SELECT writer, subtask FROM " + table_ +
                      " WHERE delivered < now() - make_interval(days => $1) FOR UPDATE SKIP LOCKED)",
                  {std::to_string(days_kept)});
}

bool DeliveryLog::record(const ShipmentId& id, Timestamp begun) {
  const std::string subtask = std::to_string(id.subtask);
  // An entry is younger than its shipment. The day that is left over is for clocks that differ.
  const Result unknown = connection_.run(
      "SELECT 1 WHERE to_timestamp($3::bigint / 1000) < now() - make_interval(days => $4) AND NOT EXISTS (SELECT "
      "FROM " +
          table_ + " WHERE writer = $1 AND subtask = $2 FOR UPDATE)",
      {id.writer, subtask, std::to_string(begun.time_since_epoch().count()), std::to_string(days_kept - 1)});
  if (unknown.size() > 0) {
    throw_permanent("the checkpoint holds rows of " + format_timestamp(begun) + ", and " + table_ +
                    " no longer tells whether they were delivered, since it forgets after " +
                    std::to_string(days_kept) + " days. To have them written, run INSERT INTO " + table_ +
                    " VALUES ('" + id.writer + "', " + subtask + ", 0); to skip them, put " +
                    std::to_string(id.checkpoint) + " in place of the 0");
  }
  return connection_.run(log_entry(table_), {id.writer, subtask, std::to_string(id.checkpoint)}).size() > 0;
}

void take_over_sessions(Connection& connection, const std::string& writer, const std::string& attempt) {
  const std::string family = "weir " + writer + " ";
  connection.run("SELECT set_config('application_name', $1 || ' ' || current_setting('application_name'), false)",
                 {family + attempt});
  const Result earlier = connection.run(
      "SELECT pid FROM pg_stat_activity WHERE usename = session_user AND starts_with(application_name, $1) AND "
      "application_name < $2 COLLATE \"C\"",
      {family, family + attempt});
  for (std::size_t row = 0; row < earlier.size(); ++row)
    connection.run("SELECT pg_terminate_backend($1)", {earlier.text(row, 0)});
}

}  // namespace weir::postgres
