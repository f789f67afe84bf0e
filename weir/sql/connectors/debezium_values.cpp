#include "weir/sql/connectors/debezium_values.hpp"

#include <charconv>

#include "weir/connectors/formats/decoder.hpp"
#include "weir/sql/data/calendar.hpp"
#include "weir/sql/data/json_text.hpp"

namespace weir::sql {
namespace {

bool is_plausible_count(const DataType& type, std::int64_t count) {
  if (type.id == TypeId::date) return is_in_calendar(count);
  const std::int64_t per_day = seconds_per_day * type.ticks_per_second();
  if (type.id == TypeId::time) return count >= 0 && count < per_day;
  // The dates from 1973 to 2286, counted in a coarser unit, would pass for the first months of 1970.
  constexpr std::int64_t millis_until_1973 = 100'000'000'000;
  const std::int64_t coarser_until_2286 = 10'000'000 * type.ticks_per_second();
  return is_in_calendar(floor_div(count, per_day)) && (count < millis_until_1973 || count >= coarser_until_2286);
}

}  // namespace

bool is_counted_time(const DataType& type) {
  return type.id == TypeId::date || type.id == TypeId::time || type.is_timestamp();
}

std::optional<std::string> counted_time_text(const DataType& type, std::string_view number) {
  std::int64_t count = 0;
  const char* const end = number.data() + number.size();
  if (std::from_chars(number.data(), end, count) != std::from_chars_result{end} || !is_plausible_count(type, count))
    return std::nullopt;
  std::string text;
  append_file_text(text, type, count);
  return text;
}

std::string describe_bad_count(const DataType& type, std::string_view number) {
  if (type.id == TypeId::date) return shown(number) + " is not a DATE in days since 1970; read it as a BIGINT";
  return shown(number) + " is not a likely " + type.text() +
         "; declare the precision 3 for milliseconds, 6 for microseconds or 9 for nanoseconds, or read it as a BIGINT";
}

bool is_unavailable(const JsonToken& value) {
  constexpr std::string_view as_text = "__debezium_unavailable_value";
  constexpr std::string_view as_bytes = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==";
  return value.text.find(as_text) != std::string_view::npos || value.text.find(as_bytes) != std::string_view::npos;
}

}  // namespace weir::sql
