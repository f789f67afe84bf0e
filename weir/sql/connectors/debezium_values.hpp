// The values that Debezium spells in a way of its own.
#pragma once

#include <optional>
#include <string>

#include "weir/sql/data/data_type.hpp"
#include "weir/sql/data/json_cursor.hpp"

namespace weir::sql {

/// Whether Debezium writes the type as a number: days for a DATE, and otherwise the ticks of the type's precision.
bool is_counted_time(const DataType& type);
/// The usual text of such a number. Nothing if it is out of range, or most likely counts a coarser unit.
std::optional<std::string> counted_time_text(const DataType& type, std::string_view number);
/// The error in that case.
std::string describe_bad_count(const DataType& type, std::string_view number);

/// Whether it stands in for a large value that an update has left alone, and that PostgreSQL has therefore not logged.
bool is_unavailable(const JsonToken& value);

}  // namespace weir::sql
