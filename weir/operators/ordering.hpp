// The operators that hold records back and release them in another order, or later. They are built on the Sorter, so
// what they hold spills and is checkpointed.
#pragma once

#include <functional>

#include "weir/operators/operator.hpp"

namespace weir {

/// Batch mode: releases all inputs at their end, by time and then by place in the input, with a perfect watermark.
/// Inputs without timestamps pass straight through, and so come first.
OperatorFactory sort_by_time_operator(Duration mark_lag);

/// Writes bytes that compare as the row should.
using SortKeyFunction = std::function<void(const void* row, ByteWriter& out)>;
/// Releases its input at the end, by key and then by place in the input.
OperatorFactory sort_by_key_operator(SortKeyFunction key, bool descending);

/// Holds input 0, with its watermarks, until input 1 has ended or gone idle for the first time.
OperatorFactory hold_first_input_operator();

}  // namespace weir
