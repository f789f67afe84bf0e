// The operators that keep no state: each turns a frame into another, and lets the timestamps and watermarks ride along.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "weir/operators/graph.hpp"
#include "weir/operators/windows/window_grid.hpp"
#include "weir/sql/expression/evaluator.hpp"

namespace weir::sql {

struct CalcResult {
  Frame rows;
  /// For each row, the input row that it comes from, in rising order. Nothing if they are the same rows.
  std::optional<std::vector<std::uint32_t>> sources;
  std::optional<std::size_t> time_column;  // if the rows take their timestamps from one
};

/// Each subtask works on its own copy. It is given at most `rows_per_step` rows at once.
using Calc = std::function<CalcResult(const Frame&, Environment&)>;
OperatorFactory calc_operator(Calc calc, std::size_t rows_per_step = SIZE_MAX);

/// Emits the rows when it gets any batch that has rows.
OperatorFactory values_operator(RowType type, std::vector<std::vector<Expr>> rows);

Calc project(Evaluator values);
/// Keeps the rows that pass, and of them only `columns`.
Calc filter(Evaluator conditions, std::vector<std::size_t> columns);
/// Gives each row as often as a column says.
Calc repeat(std::size_t count);
/// Appends the parts of each element of a collection, and perhaps its place, which counts from 1.
Calc unnest(std::size_t collection, DataType type, bool spreads_rows, bool has_ordinal, bool keeps_empty);
/// Appends the start, the end and the last moment of each window that a row is in.
Calc assign_windows(WindowGrid grid, std::size_t time, const DataType& type, TimeZone zone);

/// Gives each row the time in a column, for the operators that follow time. NULL is an error, except in a deletion
/// that `spares_deletions` lets pass, without moving the watermark.
BatchFunction stamp_from(std::size_t time, const NamedType& column, bool spares_deletions = false);
}  // namespace weir::sql
