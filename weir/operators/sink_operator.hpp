// Runs the node's Sink, with its two-phase commit.
#pragma once

#include <memory>
#include <string>

#include "weir/operators/operator.hpp"

namespace weir {

std::unique_ptr<Operator> make_sink_operator(OperatorContext& context);
SinkContext sink_context_of(OperatorContext& context);

/// The SinkContext::writer of a sink in a run.
std::string writer_id(const std::string& run, const std::string& sink);

}  // namespace weir
