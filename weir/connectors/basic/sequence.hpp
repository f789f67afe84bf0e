// A bounded source of consecutive numbers.
#pragma once

#include <cstdint>

#include "weir/operators/source.hpp"

namespace weir {

/// The numbers from `first` to `last`, both included. Each subtask reads one contiguous range, as in Flink.
SourceOf<std::int64_t> sequence(std::int64_t first, std::int64_t last);

}  // namespace weir
