// Rewrites a bound plan, and decides how each of its operators runs. The passes are in the order that optimize() has.
#pragma once

#include <span>

#include "weir/core/settings.hpp"
#include "weir/sql/plan/relation.hpp"

namespace weir::sql {

/// Throws a usage error, with the position, for a query that cannot run in this mode.
void optimize(std::span<const Rel> roots, Columns& columns, const Settings& settings, bool batch_mode);

/// Makes a window and the aggregate that groups by it one operator, so that a row is not copied for each window.
void fuse_windows(std::span<const Rel> roots, Columns& columns);
/// Moves conditions towards the tables, orders joins so that each has a key, and finds the top-N queries.
void push_filters(std::span<const Rel> roots, Columns& columns);
/// The same for one filter that has only projections between it and its table.
Rel push_into_scan(const Rel& filter, Columns& columns);
/// Finds which columns stand for time and which results are updating, and from that each operator's method.
void classify(std::span<const Rel> roots, Columns& columns, bool batch_mode);
void classify_join(Relation& node, Columns& columns, bool batch_mode);
/// Fills in what each relation's readers need of it.
void find_needs(std::span<const Rel> roots, bool batch_mode);
/// Spreads the work of DISTINCT calls over all subtasks, where their aggregate has too few groups to do that.
void split_distinct(std::span<const Rel> roots, Columns& columns, const Settings& settings);

/// Whether `keys` hold the start and the end of the same windows.
bool has_window_bounds(const Relation& input, const ColumnIds& keys);

}  // namespace weir::sql
