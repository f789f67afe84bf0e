// Runs the node's Sink, with its two-phase commit.
#pragma once

#include <memory>

#include "weir/operators/operator.hpp"

namespace weir {

std::unique_ptr<Operator> make_sink_operator(OperatorContext& context);
SinkContext sink_context_of(OperatorContext& context);

}  // namespace weir
