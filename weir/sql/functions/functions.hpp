// The built-in scalar functions, casts and type rules, as the planner sees them. docs/sql-functions.md lists them.
//
// Everything is a call by name, operators too: "+", "-" (with one argument or two), "*", "/", "%", "||", "=", "<>",
// "<", "<=", ">", ">=", NOT, AND, OR, "IS NULL", "IS NOT NULL", "IS TRUE", "IS FALSE", "IS DISTINCT FROM" and
// "IS NOT DISTINCT FROM". The other negated forms come wrapped in NOT. Special syntax arrives as below, where a word in
// angle brackets is a text literal in upper case.
//
//   CASE(when, then, ..., else)        IN(value, item, ...)            LIKE and "SIMILAR TO"(text, pattern[, escape])
//   ITEM(array or map, index)          FIELD(row, <name, as written>)  ARRAY(...), MAP(key, value, ...), ROW(...)
//   EXTRACT(<unit>, time)              FLOOR and CEIL(time, <unit>)    TIMESTAMPADD and TIMESTAMPDIFF(<unit>, a, b)
//   TRIM(<BOTH, LEADING or TRAILING>, characters, text)                POSITION(needle, text[, from])
//   SUBSTRING(text, from[, length])    OVERLAY(text, replacement, from[, length])
//   "IS JSON"(text, <VALUE, OBJECT, ARRAY or SCALAR>)
//   JSON_EXISTS(text, path, <on error: TRUE, FALSE, UNKNOWN or ERROR>)
//   JSON_VALUE(text, path, a NULL of the returned type, <on empty: NULL, ERROR or DEFAULT>, default,
//              <on error>, default)
//   JSON_QUERY(text, path, a NULL of the returned type, <WITHOUT, CONDITIONAL or UNCONDITIONAL>,
//              <on empty: NULL, ERROR, ARRAY or OBJECT>, <on error>)
//   JSON_OBJECT(<on null: NULL or ABSENT>, key, value, ...)            JSON_ARRAY(<on null>, value, ...)
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/sql/expression/expression.hpp"

namespace weir::sql {

/// What the meaning of a function can depend on.
struct Locale {
  TimeZone zone{"UTC"};
};

/// Converts the arguments as SQL does unasked. Throws a usage error, without a position, that shows what the function
/// takes. Gives null if there is no function of that name, which is in upper case.
Expr bind_call(const std::string& name, std::vector<Expr> arguments, const Locale& locale);
/// For suggestions and SHOW FUNCTIONS.
std::vector<std::string> function_names();

enum class CastMode : std::uint8_t {
  cast,      // a value that has no counterpart is an error
  try_cast,  // it is NULL
};
/// Gives `value` itself if it has the type already. Throws a usage error if no value of its type can be cast so.
Expr bind_cast(Expr value, const DataType& type, const Locale& locale, CastMode mode = CastMode::cast);

/// The least type that holds both, as in CASE, UNION and comparisons; nothing if there is none.
std::optional<DataType> common_type(const DataType& one, const DataType& other);
/// Whether INSERT converts a value of type `from` for a column of type `to` unasked.
bool can_assign(const DataType& from, const DataType& to);

}  // namespace weir::sql
