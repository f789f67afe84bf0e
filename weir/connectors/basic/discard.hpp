// A sink that drops its records.
#pragma once

#include "weir/operators/sink.hpp"

namespace weir {

AnySink discard();

}  // namespace weir
