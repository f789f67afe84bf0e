// The window operator that can do everything: any assigner, merging, triggers, evictors and allowed lateness. It
// keeps state and timers for each key's window.
#pragma once

#include <memory>

#include "weir/operators/timed_operator.hpp"
#include "weir/operators/windows/contents.hpp"
#include "weir/operators/windows/triggers.hpp"
#include "weir/operators/windows/window_grid.hpp"

namespace weir {

struct WindowRules {
  std::shared_ptr<const WindowAssigner> assigner;
  SharedTrigger trigger;  // null: at_watermark()
  Duration allowed_lateness{0};
  Duration watermark_lag{0};  // not for a plain grid

  /// The assigner, if it is a grid whose windows fire once, at the watermark.
  const WindowGrid* plain_grid() const {
    return trigger || allowed_lateness > Duration::zero() ? nullptr : dynamic_cast<const WindowGrid*>(assigner.get());
  }
};

/// A plain grid that suits it gets the grid window operator instead.
OperatorFactory general_window_operator(WindowRules rules, ContentsFactory contents, TimeSource source);

}  // namespace weir
