// Operators that tidy an updating result. All are keyed, and keep each key's rows in their order of arrival.
#pragma once

#include "weir/operators/graph.hpp"
#include "weir/sql/data/data_type.hpp"

namespace weir::sql {

/// Emits the changes of each key's latest row, among those that have not been taken back.
OperatorFactory upsert_operator(RowType row);
/// Keeps one row for each key of a change log that may repeat changes, or give only the key of a row that it takes
/// back. If it always `deletes_by_key`, the deletion of a key without a row is dropped.
OperatorFactory key_tracking_operator(RowType row, bool deletes_by_key);
/// Takes a row back as it was added. The key holds all of a row but the values that differ each time, such as NOW().
OperatorFactory recall_operator(RowType row);

}  // namespace weir::sql
