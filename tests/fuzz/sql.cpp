// Feeds any text to SQL's parser, and the queries among it to the binder, the optimiser and the lowering. Nothing runs.
// The first byte chooses batch or streaming mode. Each step may refuse, but only with a usage error.
//
// Instruments: weir/sql/syntax/*.cpp
// Instruments: weir/sql/plan/*.cpp
#include "tests/fuzz/target.hpp"
#include "weir/sql/session.hpp"
#include "weir/sql/syntax/parser.hpp"
#include "weir/sql/syntax/secrets.hpp"

namespace weir::fuzz::scripts {
namespace {

using namespace weir::sql;

const SessionState& known_tables() {
  static const SessionState state = [] {
    Job job;
    Session session(job);
    for (const ast::Statement& statement : parse_script("tables", R"(
        CREATE TABLE t (k INT, n BIGINT, s STRING, d DECIMAL(9, 2), f DOUBLE, b BOOLEAN, a ARRAY<INT>,
                        m MAP<STRING, INT>, r ROW<x INT, y STRING>, ts TIMESTAMP(3), pt AS PROCTIME(),
                        WATERMARK FOR ts AS ts) WITH ('connector' = 'datagen', 'number-of-rows' = '9');
        CREATE TABLE u (k INT PRIMARY KEY NOT ENFORCED, s STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
        WITH ('connector' = 'datagen', 'number-of-rows' = '9');
        CREATE TABLE o (k INT, n BIGINT) WITH ('connector' = 'blackhole');)")) {
      session.execute(statement);
    }
    return session.state();
  }();
  return state;
}

/// A URL, an absolute path and a hint each take a slash, or a Unicode literal that spells one.
bool may_reach_out(std::string_view script) { return script.find_first_of("/&") != script.npos; }

void plan(const std::vector<ast::Statement>& statements, const char* mode) {
  using enum ast::Statement::Kind;
  Job job({}, {{"execution.runtime-mode", mode}});
  Session session(job, known_tables());
  for (const ast::Statement& statement : statements) {
    const auto kind = statement.kind;
    if (kind == query || kind == insert || kind == group || kind == create_view) session.execute(statement);
  }
  session.finish();
}

bool feed(std::string_view bytes) {
  const char* mode = take_choice(bytes, 2) == 0 ? "batch" : "streaming";
  is_complete(bytes);
  const syntax::HiddenScript hidden = syntax::hide_secrets(bytes, bytes.size() / 2);
  require(hidden.offset <= hidden.text.size(), "a place stays within the text");
  try {
    const std::vector<ast::Statement> statements = parse_script("script", std::string(bytes));
    if (!may_reach_out(bytes)) plan(statements, mode);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    return false;
  }
}

}  // namespace
}  // namespace weir::fuzz::scripts

const weir::fuzz::Target weir::fuzz::sql_target{"sql", scripts::feed};
