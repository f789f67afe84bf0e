// Runs a process function, with its state and timers.
#pragma once

#include <functional>
#include <memory>

#include "weir/operators/process_context.hpp"

namespace weir {

/// A user's process function, without its types.
class ProcessFunction {
 public:
  virtual ~ProcessFunction() = default;
  virtual void open() = 0;
  virtual void on_record(std::size_t input, void* record, ProcessScope& scope) = 0;
  virtual bool handles_timers(TimeDomain domain) const = 0;
  virtual void on_timer(TimeDomain domain, ProcessScope& scope, Timestamp time) = 0;
  virtual bool handles_end() const = 0;
  virtual void on_end(ProcessScope& scope) = 0;
};

/// `copy_function` makes a subtask's own copy of the function, whose state handles attach themselves meanwhile.
OperatorFactory process_operator(std::function<std::unique_ptr<ProcessFunction>()> copy_function,
                                 bool has_broadcast_input);

}  // namespace weir
