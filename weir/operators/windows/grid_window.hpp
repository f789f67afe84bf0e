// The window operator for evenly spaced windows that fire once, but cannot share slices: whole-window functions, joins,
// and aggregates that depend on order. All keys' windows close together, so each window is a set of tables, without
// timers.
#pragma once

#include "weir/operators/timed_operator.hpp"
#include "weir/operators/windows/contents.hpp"
#include "weir/operators/windows/window_grid.hpp"

namespace weir {

/// An open window's tables cost some memory that cannot spill, so no record may be in very many windows.
bool suits_grid_window(const WindowGrid& grid);

OperatorFactory grid_window_operator(WindowGrid grid, ContentsFactory contents, TimeSource source);

}  // namespace weir
