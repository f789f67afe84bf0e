// Scripts and their statements.
#include "weir/sql/syntax/parser.hpp"

#include <utility>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/syntax/grammar.hpp"

namespace weir::sql {
namespace syntax {
namespace {

using ast::Statement;
using StatementKind = Statement::Kind;

Statement read_statement(Cursor& in);

Cursor open_script(std::string name, std::string text) {
  if (text.size() > max_script_bytes)
    throw_usage(name + " is larger than " + format_bytes(max_script_bytes) +
                ", the most for a script; put data in files");
  if (text.find('\0') != std::string::npos) throw_usage(name + " is UTF-16 or not text at all; save it as UTF-8");
  if (text.starts_with("\ufeff")) text.erase(0, 3);
  const std::size_t size = text.size();
  return {std::make_shared<const ast::ScriptText>(ast::ScriptText{std::move(name), std::move(text)}), 0, size};
}

bool at_statement_end(const Cursor& in) { return in.kind() == Token::Kind::end || in.at(";"); }

void expect_end(const Cursor& in) {
  if (in.kind() != Token::Kind::end) in.fail_expecting("nothing more");
}

/// In quotes, or bare as in older scripts: table.exec.state.ttl=1 h.
std::string read_setting(Cursor& in, bool is_key) {
  if (in.kind() == Token::Kind::text) return read_text(in);
  const ast::Position start = in.position();
  bool is_empty = true;
  for (; !at_statement_end(in) && !(is_key && in.at("=")); is_empty = false) {
    if (in.kind() == Token::Kind::unclosed || in.kind() == Token::Kind::foreign)
      in.fail_expecting("text in single quotes");
    in.take();
  }
  if (is_empty) in.fail_expecting("text in single quotes");
  std::string text = in.written_since(start);
  if (text.find_first_of("\r\n") != std::string::npos)
    ast::fail(start, "this setting runs past its line; is a ';' missing?");
  return text;
}

ast::Name read_key(Cursor& in) {
  const ast::Position start = in.position();
  return {read_setting(in, true), start};
}

void read_set(Cursor& in, Statement& statement) {
  statement.kind = StatementKind::set;
  if (at_statement_end(in)) return;
  ast::Name key = read_key(in);
  in.expect("=");
  statement.options.push_back({std::move(key), read_setting(in, false)});
}

std::pair<ast::Name, ast::Expr> read_partition_value(Cursor& in) {
  ast::Name column = in.name("a column's name");
  return {std::move(column), in.accept("=") ? read_operand(in) : nullptr};
}

void read_insert(Cursor& in, Statement& statement) {
  statement.kind = StatementKind::insert;
  statement.overwrites = in.expect_any({"INTO", "OVERWRITE"}) == "OVERWRITE";
  in.accept("TABLE");
  const ast::TablePtr target = read_named_table(in);
  if (target->kind == ast::TableRef::Kind::file)
    ast::fail(target->position, "INSERT takes a table's name; declare the file with CREATE TABLE");
  statement.name = target->name;
  statement.options = target->hinted_options;
  const auto accept_columns = [&] {
    if (in.at("(") && !in.at("( (") && !in.at_query(1)) statement.column_names = read_names(in);
  };
  accept_columns();
  if (in.accept("PARTITION")) {
    statement.partition = read_parenthesised(in, read_partition_value);
    std::erase_if(statement.partition, [](const auto& entry) { return !entry.second; });
    if (statement.column_names.empty()) accept_columns();
  }
  statement.query = read_query(in);
}

void read_group(Cursor& in, Statement& statement) {
  statement.kind = StatementKind::group;
  while (true) {
    if (in.accept(";")) continue;
    if (!statement.statements.empty() && in.accept("END")) return;
    if (!in.at("INSERT")) {
      in.accept("INSERT");
      in.fail_expecting(statement.statements.empty() ? "INSERT" : "INSERT or END");
    }
    statement.statements.push_back(read_statement(in));
    if (!in.at("END")) in.expect(";");
  }
}

/// There is one catalog with one database, so choosing them does nothing.
void read_database(Cursor& in) {
  do {
    const ast::Name name = in.name();
    if (name.text == "default_catalog" || name.text == "default_database") continue;
    ast::fail(name.position, "'" + name.text + "' is not supported; there is only default_catalog.default_database");
  } while (in.accept("."));
}

void read_show(Cursor& in, Statement& statement) {
  const ast::Position start = in.position();
  const std::string_view subject =
      in.expect_any({"TABLES", "VIEWS", "FUNCTIONS", "CATALOGS", "DATABASES", "USER FUNCTIONS", "CURRENT CATALOG",
                     "CURRENT DATABASE", "CREATE TABLE", "CREATE VIEW", "COLUMNS FROM", "COLUMNS IN"});
  statement.kind = subject.starts_with("CREATE")    ? StatementKind::show_create
                   : subject.starts_with("COLUMNS") ? StatementKind::describe
                                                    : StatementKind::show;
  statement.name = statement.kind == StatementKind::show ? ast::Name{std::string(subject), start} : read_table_name(in);
  if (statement.kind == StatementKind::show && !in.accept_any({"FROM", "IN"}).empty()) read_database(in);
  const ast::Position place = in.position();
  const std::string_view test = in.accept_any({"LIKE", "ILIKE", "NOT LIKE", "NOT ILIKE"});
  if (!test.empty()) statement.pattern = {{std::string(test), place}, read_text(in)};
}

void read_describe(Cursor& in, ast::Statement& statement) {
  if (in.kind(1) != Token::Kind::end && !in.at_any({";", "."}, 1)) in.accept_any({"EXTENDED", "TABLE"});
  const bool is_file = in.kind() == Token::Kind::text;
  const ast::Position position = in.position();
  statement.kind = is_file ? StatementKind::describe_file : StatementKind::describe;
  statement.name = is_file ? ast::Name{read_text(in), position} : read_table_name(in);
}

void read_explain(Cursor& in, Statement& statement) {
  statement.kind = StatementKind::explain;
  // There is one form of plan, whatever details are asked for.
  while (!in.accept_any({"PLAN FOR", "ESTIMATED_COST", "CHANGELOG_MODE", "PLAN_ADVICE", "JSON_EXECUTION_PLAN", ","})
              .empty())
    continue;
  if (!in.at_any({"SELECT", "WITH", "VALUES", "TABLE", "(", "INSERT", "EXECUTE", "STATEMENT SET"})) {
    in.fail_expecting("a query, INSERT or a statement set");
  }
  statement.statements.push_back(read_statement(in));
}

/// After CREATE or DROP.
void skip_modifiers(Cursor& in, const std::string& verb) {
  in.accept_any({"TEMPORARY SYSTEM", "TEMPORARY"});
  if (!in.at_any(
          {"FUNCTION", "CATALOG", "DATABASE", "SCHEMA", "MODEL", "MATERIALIZED", "INDEX", "OR REPLACE", "OR ALTER"}))
    return;
  const std::string second = in.at_any({"OR", "MATERIALIZED"}) ? " " + upper_case(in.written(1)) : "";
  in.fail(verb + " " + upper_case(in.written()) + second + " is not supported" +
          (in.at("FUNCTION") ? "; functions are written in C++ and registered through the Table API" : ""));
}

void refuse_statements(const Cursor& in) {
  in.refuse({"ALTER",           "UPDATE",          "DELETE",        "MERGE",       "UPSERT",
             "TRUNCATE",        "REPLACE",         "ANALYZE",       "CALL",        "ADD JAR",
             "REMOVE JAR",      "LOAD MODULE",     "UNLOAD MODULE", "USE MODULES", "COMPILE",
             "EXECUTE PLAN",    "STOP JOB",        "SHOW JOBS",     "SHOW JARS",   "SHOW MODULES",
             "SHOW PARTITIONS", "SHOW PROCEDURES", "SHOW MODELS"});
}

void read_statement_body(Cursor& in, Statement& statement) {
  refuse_statements(in);
  in.accept("EXECUTE");
  if (in.accept("CREATE")) {
    statement.is_temporary = in.at("TEMPORARY");
    skip_modifiers(in, "CREATE");
    read_definition(in, statement);
  } else if (in.accept("DROP")) {
    skip_modifiers(in, "DROP");
    statement.kind = in.expect_any({"TABLE", "VIEW"}) == "TABLE" ? StatementKind::drop_table : StatementKind::drop_view;
    statement.is_conditional = in.accept("IF EXISTS");
    statement.name = read_table_name(in);
  } else if (in.accept("SET")) {
    read_set(in, statement);
  } else if (in.accept("RESET")) {
    statement.kind = StatementKind::reset;
    if (!at_statement_end(in)) statement.name = read_key(in);
  } else if (in.accept("INSERT")) {
    read_insert(in, statement);
  } else if (!in.accept_any({"BEGIN STATEMENT SET", "STATEMENT SET BEGIN"}).empty()) {
    read_group(in, statement);
  } else if (in.accept("SHOW")) {
    read_show(in, statement);
  } else if (!in.accept_any({"DESCRIBE", "DESC"}).empty()) {
    read_describe(in, statement);
  } else if (in.accept("EXPLAIN")) {
    read_explain(in, statement);
  } else if (in.at_any({"SELECT", "WITH", "VALUES", "TABLE", "("})) {
    statement.query = read_query(in);
  } else {
    in.accept_any({"SELECT", "WITH", "VALUES"});  // for the suggestion
    in.fail_expecting("a statement such as SELECT, INSERT, CREATE or SET");
  }
}

Statement read_statement(Cursor& in) {
  const Cursor::Level level(in);
  Statement statement{.position = in.position()};
  read_statement_body(in, statement);
  statement.text = in.written_since(statement.position);
  return statement;
}

}  // namespace
}  // namespace syntax

std::vector<ast::Statement> parse_script(std::string name, std::string text) {
  syntax::Cursor in = syntax::open_script(std::move(name), std::move(text));
  std::vector<ast::Statement> statements;
  while (in.kind() != syntax::Token::Kind::end) {
    if (in.accept(";")) continue;
    if (!in.at("USE MODULES") && in.accept("USE")) {
      in.accept("CATALOG");
      syntax::read_database(in);
    } else {
      statements.push_back(syntax::read_statement(in));
    }
    if (!syntax::at_statement_end(in)) in.fail_expecting("';'");
  }
  return statements;
}

ast::SelectItem parse_select_item(std::string text) {
  syntax::Cursor in = syntax::open_script("expression", std::move(text));
  ast::SelectItem item = syntax::read_select_item(in);
  syntax::expect_end(in);
  return item;
}

DataType parse_type(std::string text) {
  syntax::Cursor in = syntax::open_script("type", std::move(text));
  DataType type = syntax::read_type(in);
  syntax::expect_end(in);
  return type;
}

bool is_complete(std::string_view text) {
  if (text.size() > max_script_bytes) return true;  // for parse_script() to refuse
  bool is_in_group = false;
  std::string_view previous;
  for (const syntax::Token& token : syntax::tokenize(text).all) {
    if (token.kind == syntax::Token::Kind::end) break;
    const std::string_view written = token.in(text);
    if (syntax::is_keyword(previous, "STATEMENT") && syntax::is_keyword(written, "SET")) is_in_group = true;
    if (previous == ";" && syntax::is_keyword(written, "END")) is_in_group = false;
    previous = written;
  }
  return previous == ";" && !is_in_group;
}

}  // namespace weir::sql
