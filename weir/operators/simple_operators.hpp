// The operators that take a batch whole and let its marks ride through. The API supplies their typed loops.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "weir/operators/operator.hpp"

namespace weir {

/// Applies `function` to each batch: map, flat_map and filter.
OperatorFactory transform_operator(BatchFunction function);

/// Leaves only the rows at the rising `indexes`.
void keep_rows(Batch& batch, std::span<const std::uint32_t> indexes);

/// Updates states[slots[i]] from row i, and replaces the rows with what is to be emitted.
using RollingFunction = std::function<void(Column& states, const Slot* slots, Column& rows)>;
OperatorFactory rolling_operator(const Type& state_type, RollingFunction function);

/// Passes on the first `count` records of each key.
OperatorFactory first_records_operator(std::int64_t count);

}  // namespace weir
