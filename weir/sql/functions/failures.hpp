// Which expressions give a value for every row, so that the planner may compute them for rows that a query drops.
#pragma once

#include "weir/sql/expression/expression.hpp"

namespace weir::sql {

/// It errs on the safe side: a function that it does not know can fail.
bool cannot_fail(const Expr& value);

}  // namespace weir::sql
