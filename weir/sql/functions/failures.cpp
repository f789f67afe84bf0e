#include "weir/sql/functions/failures.hpp"

#include <algorithm>
#include <array>

#include "weir/sql/functions/exact_math.hpp"

namespace weir::sql {
namespace {

// clang-format off
constexpr auto total_functions = std::to_array<std::string_view>({
    "=", "<>", "<", "<=", ">", ">=", "IN", "GREATEST", "LEAST", "IS DISTINCT FROM", "IS NOT DISTINCT FROM",
    "AND", "OR", "NOT", "IS NULL", "IS NOT NULL", "IS TRUE", "IS FALSE", "CASE", "COALESCE", "TRY_CAST",
    "UPPER", "LOWER", "TRIM", "LTRIM", "RTRIM", "BTRIM", "SUBSTRING", "SUBSTR", "LEFT", "RIGHT", "SPLIT_INDEX",
    "CHAR_LENGTH", "CHARACTER_LENGTH", "POSITION", "LOCATE", "STARTSWITH", "ENDSWITH", "FIELD", "CARDINALITY",
    "YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DOY", "DOW", "ISODOW", "HOUR", "MINUTE", "SECOND", "EPOCH"});
// clang-format on

bool always_converts(const DataType& from, const DataType& to) {
  if (to.id == TypeId::string) return from.id != TypeId::bytes;
  if (to.id == TypeId::double_precision) return from.is_number();
  if (to.is_integer()) return from.is_integer() && from.id <= to.id;
  if (to.id == TypeId::decimal) {
    const DataType exact = as_decimal(from);
    return exact.id == to.id && exact.scale <= to.scale && exact.precision - exact.scale <= to.precision - to.scale;
  }
  // Nanoseconds do not span the calendar.
  const auto is_dated = [](const DataType& type) { return type.id == TypeId::date || type.is_timestamp(); };
  return is_dated(from) && is_dated(to) && to.precision <= 6;
}

bool always_computes(const Expression& call) {
  if (call.type.layout() == Layout::real) return true;
  if (call.function == "/" || call.function == "%" || call.function == "MOD") {
    const Value& divisor = call.arguments[1]->value;
    if (const auto* const whole = std::get_if<std::int64_t>(&divisor)) return *whole > 0;
    if (!std::holds_alternative<Int128>(divisor) || std::get<Int128>(divisor) == 0) return false;
  }
  // Below the limit, a result has as many digits as it can need.
  return call.type.id == TypeId::decimal && call.type.precision < max_decimal_digits;
}

bool is_total(const Expression& call) {
  constexpr auto arithmetic = std::to_array<std::string_view>({"+", "-", "*", "/", "%", "MOD", "ABS"});
  if (call.is_call("CAST")) return always_converts(call.arguments[0]->type, call.type);
  if (call.is_call("LIKE")) return call.arguments.size() == 2;  // An escape can be malformed.
  if (std::ranges::count(arithmetic, call.function) > 0) return always_computes(call);
  return std::ranges::count(total_functions, call.function) > 0;
}

}  // namespace

bool cannot_fail(const Expr& value) {
  return value->kind != Expression::Kind::call ||
         (is_total(*value) && std::ranges::all_of(value->arguments, cannot_fail));
}

}  // namespace weir::sql
