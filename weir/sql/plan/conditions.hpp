// What the binder and the optimiser ask of a condition before they move it.
#pragma once

#include "weir/sql/plan/relation.hpp"

namespace weir::sql {

/// Whether it may be computed for rows that, as the query is written, never reach it.
bool may_run_early(const Expr& condition);
/// Whether it is an equality with columns on both sides, which can be the key of a join.
bool equates_columns(const Expr& condition);

}  // namespace weir::sql
