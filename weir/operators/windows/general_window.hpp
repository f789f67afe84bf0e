// The window operator that can do everything: any assigner, merging, triggers, evictors and allowed lateness. It
// keeps state and timers for each key's window.
#pragma once

#include <memory>

#include "weir/operators/timed_operator.hpp"
#include "weir/operators/windows/contents.hpp"
#include "weir/operators/windows/triggers.hpp"

namespace weir {

struct WindowRules {
  std::shared_ptr<const WindowAssigner> assigner;
  SharedTrigger trigger;  // null: at_watermark()
  Duration allowed_lateness{0};
};

OperatorFactory general_window_operator(WindowRules rules, ContentsFactory contents, TimeSource source);

}  // namespace weir
