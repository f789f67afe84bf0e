// Function calls: those with a syntax of their own, and the clauses that follow an aggregate.
#include <algorithm>
#include <array>

#include "weir/sql/syntax/grammar.hpp"

namespace weir::sql::syntax {
namespace {

using ast::Expr;
using ast::Expression;

void add_word(Expression& call, std::string_view word) { call.arguments.push_back(make_text(call.position, word)); }
void add_argument(Cursor& in, Expression& call) { call.arguments.push_back(read_expression(in)); }

/// One more argument, if `word` or a comma comes first.
void accept_argument(Cursor& in, Expression& call, std::string_view word) {
  if (!in.accept_any({word, ","}).empty()) add_argument(in, call);
}

void add_unit(Cursor& in, Expression& call) {
  const ast::Position start = in.position();
  if (in.kind() != Token::Kind::word && in.kind() != Token::Kind::text) in.fail_expecting("a unit such as DAY");
  std::string unit = upper_case(in.kind() == Token::Kind::text ? read_text(in) : std::string(in.take()));
  if (unit.starts_with("SQL_TSI_")) unit.erase(0, unit.rfind('_') + 1);
  if (unit.ends_with('S')) unit.pop_back();
  call.arguments.push_back(make_text(start, unit));
}

void read_cast(Cursor& in, Expression& call) {
  call.kind = Expression::Kind::cast;
  add_argument(in, call);
  in.expect("AS");
  call.type = read_type(in);
}

void read_extract(Cursor& in, Expression& call) {
  add_unit(in, call);
  in.expect("FROM");
  add_argument(in, call);
}

void read_rounding(Cursor& in, Expression& call) {
  add_argument(in, call);
  if (in.accept("TO")) add_unit(in, call);
}

void read_time_arithmetic(Cursor& in, Expression& call) {
  add_unit(in, call);
  while (in.accept(",")) add_argument(in, call);
}

void read_trim(Cursor& in, Expression& call) {
  const std::string_view side = in.at(")", 1) ? "" : in.accept_any({"BOTH", "LEADING", "TRAILING"});
  add_word(call, side.empty() ? "BOTH" : side);
  if (!in.at("FROM")) add_argument(in, call);
  if (in.accept("FROM")) add_argument(in, call);
  if (call.arguments.size() == 2) call.arguments.insert(call.arguments.begin() + 1, make_text(call.position, " "));
}

void read_position(Cursor& in, Expression& call) {
  call.arguments.push_back(read_operand(in));
  in.expect_any({"IN", ","});
  add_argument(in, call);
  accept_argument(in, call, "FROM");
}

void read_substring(Cursor& in, Expression& call) {
  add_argument(in, call);
  in.expect_any({"FROM", ","});
  add_argument(in, call);
  accept_argument(in, call, "FOR");
}

void read_overlay(Cursor& in, Expression& call) {
  add_argument(in, call);
  in.expect_any({"PLACING", ","});
  read_substring(in, call);
}

void read_text_and_path(Cursor& in, Expression& call) {
  add_argument(in, call);
  in.expect(",");
  add_argument(in, call);
}

void read_returning(Cursor& in, Expression& call) {
  call.arguments.push_back(
      make_literal(call.position, {}, in.accept("RETURNING") ? read_type(in) : DataType{TypeId::string}));
}

void read_json_exists(Cursor& in, Expression& call) {
  read_text_and_path(in, call);
  const std::string_view on_error = in.accept_any({"TRUE", "FALSE", "UNKNOWN", "ERROR"});
  if (!on_error.empty()) in.expect("ON ERROR");
  add_word(call, on_error.empty() ? "FALSE" : on_error);
}

struct Behaviour {
  std::string_view word = "NULL";
  Expr value;
};

/// ON EMPTY, then ON ERROR.
std::array<Behaviour, 2> read_behaviours(Cursor& in, const Expression& call, Cursor::Phrases choices) {
  const Expr null = make_literal(call.position, {}, {});
  std::array<Behaviour, 2> behaviours{{{.value = null}, {.value = null}}};
  for (std::string_view word = in.accept_any(choices); !word.empty(); word = in.accept_any(choices)) {
    Behaviour behaviour{word.substr(word.find(' ') + 1), word == "DEFAULT" ? read_expression(in) : null};
    in.expect("ON");
    behaviours.at(in.expect_any({"EMPTY", "ERROR"}) == "EMPTY" ? 0 : 1) = std::move(behaviour);
  }
  return behaviours;
}

void read_json_value(Cursor& in, Expression& call) {
  read_text_and_path(in, call);
  read_returning(in, call);
  for (const Behaviour& behaviour : read_behaviours(in, call, {"NULL", "ERROR", "DEFAULT"})) {
    add_word(call, behaviour.word);
    call.arguments.push_back(behaviour.value);
  }
}

void read_json_query(Cursor& in, Expression& call) {
  read_text_and_path(in, call);
  read_returning(in, call);
  const std::string_view wrapper = in.accept_any({"WITHOUT", "WITH CONDITIONAL", "WITH UNCONDITIONAL", "WITH"});
  if (!wrapper.empty()) {
    in.accept("ARRAY");
    in.expect("WRAPPER");
  }
  add_word(call, wrapper.empty()     ? "WITHOUT"
                 : wrapper == "WITH" ? "UNCONDITIONAL"
                                     : wrapper.substr(wrapper.find(' ') + 1));
  for (const Behaviour& behaviour : read_behaviours(in, call, {"NULL", "ERROR", "EMPTY ARRAY", "EMPTY OBJECT"})) {
    add_word(call, behaviour.word);
  }
}

/// JSON_OBJECT, JSON_ARRAY and their aggregates.
void read_json_builder(Cursor& in, Expression& call) {
  const bool is_object = call.function.starts_with("JSON_OBJECT");
  add_word(call, is_object ? "NULL" : "ABSENT");
  for (bool more = !in.at_any({")", "NULL ON NULL", "ABSENT ON"}); more; more = in.accept(",")) {
    if (is_object) {
      if (!in.at_any({"KEY VALUE", "KEY :", "KEY ,", "KEY ."})) in.accept("KEY");
      add_argument(in, call);
      in.expect_any({"VALUE", ":", ","});
    }
    add_argument(in, call);
  }
  const std::string_view on_null = in.accept_any({"NULL", "ABSENT"});
  if (on_null.empty()) return;
  in.expect("ON NULL");
  call.arguments[0] = make_text(call.position, on_null);
}

void accept_null_treatment(Cursor& in, Expression& call) {
  const std::string_view function = call.function;
  if (function == "ARRAY_AGG") {
    if (in.accept_any({"IGNORE NULLS", "RESPECT NULLS"}) == "IGNORE NULLS") add_word(call, "IGNORE NULLS");
  } else if (function == "FIRST_VALUE" || function == "LAST_VALUE") {
    in.accept("IGNORE NULLS");
  } else if (function == "LAG" || function == "LEAD") {
    in.accept("RESPECT NULLS");
  }
  in.refuse({"IGNORE NULLS", "RESPECT NULLS"},
            "FIRST_VALUE and LAST_VALUE always skip NULLs, and LAG and LEAD never do");
}

void read_plain_arguments(Cursor& in, Expression& call) {
  if (in.at(")") || (call.function == "COUNT" && in.accept("*"))) return;
  call.is_distinct = in.accept_any({"DISTINCT", "ALL"}) == "DISTINCT";
  do {
    if (in.at("=>", 1)) in.fail("named arguments are not supported here; give them in order");
    if (in.at_any({"SELECT", "WITH"})) in.fail("a subquery as an argument needs parentheses of its own");
    add_argument(in, call);
  } while (in.accept(","));
  accept_null_treatment(in, call);
  in.refuse({"ORDER BY"}, "an aggregate takes its rows as they arrive");
}

struct SpecialForm {
  std::string_view function;
  void (*read_arguments)(Cursor& in, Expression& call);
};

constexpr std::array<SpecialForm, 19> special_forms{{
    {"CAST", read_cast},
    {"TRY_CAST", read_cast},
    {"EXTRACT", read_extract},
    {"FLOOR", read_rounding},
    {"CEIL", read_rounding},
    {"CEILING", read_rounding},
    {"TIMESTAMPADD", read_time_arithmetic},
    {"TIMESTAMPDIFF", read_time_arithmetic},
    {"TRIM", read_trim},
    {"POSITION", read_position},
    {"SUBSTRING", read_substring},
    {"OVERLAY", read_overlay},
    {"JSON_EXISTS", read_json_exists},
    {"JSON_VALUE", read_json_value},
    {"JSON_QUERY", read_json_query},
    {"JSON_OBJECT", read_json_builder},
    {"JSON_ARRAY", read_json_builder},
    {"JSON_OBJECTAGG", read_json_builder},
    {"JSON_ARRAYAGG", read_json_builder},
}};

ast::FrameEnd read_frame_end(Cursor& in) {
  using End = ast::FrameEnd::Kind;
  if (in.accept("CURRENT ROW")) return {End::current_row};
  Expr offset = in.accept("UNBOUNDED") ? nullptr : read_operand(in);
  const bool precedes = in.expect_any({"PRECEDING", "FOLLOWING"}) == "PRECEDING";
  if (!offset) return {precedes ? End::unbounded_preceding : End::unbounded_following};
  return {precedes ? End::preceding : End::following, std::move(offset)};
}

void read_frame(Cursor& in, ast::WindowSpec& window) {
  const bool has_both = in.accept("BETWEEN");
  window.lower = read_frame_end(in);
  if (has_both) {
    in.expect("AND");
    window.upper = read_frame_end(in);
  }
}

}  // namespace

Expr read_call(Cursor& in) {
  const ast::Name name = in.any_name();
  Node call = make_call(name.position, upper_case(name.text), {});
  in.expect("(");
  const auto* const form = std::ranges::find(special_forms, call->function, &SpecialForm::function);
  (form != special_forms.end() ? form->read_arguments : read_plain_arguments)(in, *call);
  if (call->function == "CEILING") call->function = "CEIL";
  form != special_forms.end() ? in.expect(")") : close_list(in);
  if (call->kind == Expression::Kind::cast) return call;

  accept_null_treatment(in, *call);
  in.refuse({"WITHIN GROUP", "WITHIN DISTINCT"});
  if (in.accept("FILTER (")) {
    in.expect("WHERE");
    call->filter = read_expression(in);
    in.expect(")");
  }
  if (in.accept("OVER")) call->over = read_window(in);
  return call;
}

ast::WindowSpec read_window(Cursor& in) {
  ast::WindowSpec window{in.position()};
  if (!in.accept("(")) {
    window.base = in.name("a window's name or '('");
    return window;
  }
  if (in.at_name() && !in.at_any({"PARTITION", "ROWS", "RANGE", "GROUPS"}) && !in.at("BY", 1)) window.base = in.name();
  if (in.accept("PARTITION BY")) window.partition_by = read_list(in, read_expression);
  if (in.accept("ORDER BY")) window.order_by = read_list(in, read_order_item);
  if (const std::string_view unit = in.accept_any({"ROWS", "RANGE"}); !unit.empty()) {
    window.has_frame = true;
    window.is_range = unit == "RANGE";
    read_frame(in, window);
  }
  in.refuse({"GROUPS", "EXCLUDE"});
  in.expect(")");
  return window;
}

}  // namespace weir::sql::syntax
