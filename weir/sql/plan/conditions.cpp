#include "weir/sql/plan/conditions.hpp"

#include <algorithm>

#include "weir/sql/functions/failures.hpp"

namespace weir::sql {

bool may_run_early(const Expr& condition) {
  if (cannot_fail(condition)) return true;
  // The bounds of an interval join must reach it, though they fail at the ends of the calendar.
  const std::string& test = condition->function;
  if (test != "<" && test != "<=" && test != ">" && test != ">=") return false;
  return as_shifted_time(condition->arguments[0]) && as_shifted_time(condition->arguments[1]);
}

bool equates_columns(const Expr& condition) {
  return (condition->is_call("=") || condition->is_call("IS NOT DISTINCT FROM")) &&
         std::ranges::none_of(condition->arguments, [](const Expr& side) { return columns_of(side).empty(); });
}

}  // namespace weir::sql
