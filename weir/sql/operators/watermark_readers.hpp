// The operators whose result depends on the watermark that each row comes behind.
#pragma once

#include "weir/operators/graph.hpp"

namespace weir::sql {

/// Sends the rows that are behind the watermark to port 1.
OperatorFactory late_rows_operator();
/// Appends the watermark that each row comes behind, which is NULL before the first.
OperatorFactory current_watermark_operator();

}  // namespace weir::sql
