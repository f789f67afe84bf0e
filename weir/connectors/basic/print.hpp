// A sink that writes its records to standard output: a string as it is, and anything else as JSON.
#pragma once

#include <string>

#include "weir/operators/sink.hpp"

namespace weir {

/// With a prefix, each record starts with it and "> ", as in Flink.
AnySink print(const std::string& prefix = {});

}  // namespace weir
