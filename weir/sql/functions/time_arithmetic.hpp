// Sums and differences of dates, times and intervals.
#pragma once

#include <string>

#include "weir/sql/functions/function_table.hpp"

namespace weir::sql {

inline bool is_interval(const DataType& type) {
  return type.id == TypeId::day_interval || type.id == TypeId::month_interval;
}

/// A date, a time or a timestamp.
inline bool is_moment(const DataType& type) { return type.id >= TypeId::date && type.id <= TypeId::timestamp_ltz; }

/// A unit of the calendar has months, and any other has nanoseconds.
struct TimeUnit {
  std::int64_t months = 0;
  std::int64_t nanos = 0;
};

/// Throws a usage error if the word at `index` is no unit.
TimeUnit unit_at(const Binding& call, std::size_t index);
/// Casts text and NULL at `index` to TIMESTAMP(3).
void read_as_time(Binding& call, std::size_t index);

/// "+" or "-" with a date or a time among its two arguments.
Expr bind_time_sum(Binding& call);
Expr bind_timestamp_add(Binding& call);
Expr bind_timestamp_diff(Binding& call);
/// FLOOR or CEIL with a unit.
Expr bind_time_rounding(Binding& call);

}  // namespace weir::sql
