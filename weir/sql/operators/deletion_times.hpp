// For a temporal join with a log whose deletions hold only their key.
#pragma once

#include <cstddef>

#include "weir/operators/operator.hpp"

namespace weir::sql {

/// Gives a deletion that has NULL in the column `time` the time of its key's last row, or drops it if there is none.
/// Its input is keyed. Watermarks pass, so each partition of the log can keep its own.
OperatorFactory deletion_times_operator(std::size_t time);

}  // namespace weir::sql
