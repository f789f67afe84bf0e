// Waiting between tries, for the threads that talk to outside systems.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "weir/core/function_ref.hpp"
#include "weir/core/monitor.hpp"

namespace weir {

/// `first`, doubled for each of the earlier `failures` up to `longest`, and spread by a tenth so that many who failed
/// together do not come back together.
Duration growing_delay(Duration first, Duration longest, std::uint32_t failures, std::uint64_t random);

/// Returns false, and at once, if `stop` is requested.
bool pause_for(Duration delay, const std::stop_token& stop);

/// Sets the trouble that says so.
void report_outage(const Monitor& monitor, const std::string& subject, const std::string& cause);

/// Repeats `attempt` while it throws transient errors, after delays that grow from 100 ms to 10 s. Meanwhile the
/// error is a trouble about `subject`, such as "Kafka at host:9092". Returns false if `stop` came first.
bool keep_trying(const std::string& subject, const Monitor& monitor, const std::stop_token& stop,
                 FunctionRef<void()> attempt);

}  // namespace weir
