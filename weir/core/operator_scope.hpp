// The operator whose code a thread is running. Log lines and users' metrics find their owner through it.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "weir/core/monitor.hpp"

namespace weir {

/// One thread uses it at a time.
struct OperatorScope {
  /// Null outside an operator.
  static OperatorScope* current();

  /// Makes a scope the current one while it lives.
  class Entered {
   public:
    explicit Entered(OperatorScope& scope);
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered();

   private:
    OperatorScope* outer_;
  };

  Monitor monitor;
  std::vector<std::shared_ptr<detail::MetricCell>> cells;  // of users' metrics, by their numbers
};

}  // namespace weir
