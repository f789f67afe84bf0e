// The fields of dates, times and intervals, and the current time.
#include <algorithm>

#include "weir/core/error.hpp"
#include "weir/sql/data/calendar.hpp"
#include "weir/sql/functions/exact_math.hpp"
#include "weir/sql/functions/kernels.hpp"
#include "weir/sql/functions/time_arithmetic.hpp"

namespace weir::sql {
namespace {

using Integer = std::int64_t;

const DataType bigint{TypeId::bigint};

struct CalendarField {
  std::string_view name;
  Integer (*of)(Integer days);
};

constexpr CalendarField calendar_fields[] = {
    {"MILLENNIUM", [](Integer days) { return (civil_date(days).year + 999) / 1000; }},
    {"CENTURY", [](Integer days) { return (civil_date(days).year + 99) / 100; }},
    {"DECADE", [](Integer days) { return civil_date(days).year / 10; }},
    {"YEAR", [](Integer days) { return civil_date(days).year; }},
    {"ISOYEAR", [](Integer days) { return civil_date(thursday_of(days)).year; }},
    {"QUARTER", [](Integer days) { return (civil_date(days).month + 2) / 3; }},
    {"MONTH", [](Integer days) { return civil_date(days).month; }},
    {"WEEK", iso_week},
    {"DAY", [](Integer days) { return civil_date(days).day; }},
    {"DOY", day_of_year},
    {"DOW", [](Integer days) { return iso_weekday(days) % 7 + 1; }},
    {"ISODOW", iso_weekday},
};

/// A field that counts units of one length within a longer one.
struct CycleField {
  std::string_view name;
  Integer unit;
  Integer cycle;
};

constexpr CycleField clock_fields[] = {
    {"DAY", seconds_per_day* nanos_per_second, INT64_MAX},
    {"HOUR", 3600 * nanos_per_second, 24},
    {"MINUTE", 60 * nanos_per_second, 60},
    {"SECOND", nanos_per_second, 60},
    {"MILLISECOND", 1'000'000, 1000},
    {"MICROSECOND", 1000, 1'000'000},
    {"NANOSECOND", 1, nanos_per_second},
};

constexpr CycleField month_fields[] = {
    {"MILLENNIUM", 12'000, INT64_MAX},
    {"CENTURY", 1200, INT64_MAX},
    {"DECADE", 120, INT64_MAX},
    {"YEAR", 12, INT64_MAX},
    {"MONTH", 1, 12},
};

/// `tick` is in the field's measure. An interval's fields have its sign.
Kernel cycle_kernel(const CycleField& field, Integer tick, bool keeps_sign) {
  const Integer factor = std::max<Integer>(tick / field.unit, 1);
  const Integer count = field.cycle / factor;
  const FixedDivisor unit(std::max<Integer>(field.unit / tick, 1));
  const FixedDivisor cycle(count);
  if (keeps_sign)
    return row_kernel<Integer, Integer>([=](Integer ticks) { return cycle.remainder(unit.quotient(ticks)) * factor; });
  return row_kernel<Integer, Integer>([=](Integer ticks) {
    const Integer units = unit.floor(ticks);
    return (units - cycle.floor(units) * count) * factor;
  });
}

Kernel calendar_kernel(const CalendarField& field, const DataType& type) {
  const FixedDivisor day(type.id == TypeId::date ? 1 : seconds_per_day * type.ticks_per_second());
  // Neighbouring rows mostly share their day.
  return row_kernel<Integer, Integer>(
      [day, of = field.of, last = Integer{0}, value = field.of(0)](Integer ticks) mutable {
        if (const Integer days = day.floor(ticks); days != last) value = of(last = days);
        return value;
      });
}

/// Empty if the type has no such field.
Kernel field_kernel(std::string_view name, const DataType& type) {
  const Integer tick = type.id == TypeId::day_interval ? 1'000'000 : nanos_per_second / type.ticks_per_second();
  const bool is_dated = type.id == TypeId::date || type.is_timestamp();
  const bool has_clock = type.id == TypeId::time || type.is_timestamp() || type.id == TypeId::day_interval;
  if (name == "EPOCH" && has_clock) {
    return row_kernel<Integer, Integer>(
        [second = FixedDivisor(nanos_per_second / tick)](Integer ticks) { return second.floor(ticks); });
  }
  for (const CalendarField& field : calendar_fields) {
    if (field.name == name && is_dated) return calendar_kernel(field, type);
  }
  for (const CycleField& field : clock_fields) {
    if (field.name == name && has_clock && (name != "DAY" || is_interval(type)))
      return cycle_kernel(field, tick, is_interval(type));
  }
  for (const CycleField& field : month_fields) {
    if (field.name == name && type.id == TypeId::month_interval) return cycle_kernel(field, 1, true);
  }
  return nullptr;
}

/// Bound as a call of the field's name, so that both ways to write it are one expression.
Expr bind_field(Binding& call) {
  std::string name = call.name == "EXTRACT" ? call.keyword(0) : call.name;
  name = name == "DAYOFMONTH" ? "DAY" : name == "DAYOFYEAR" ? "DOY" : name == "DAYOFWEEK" ? "DOW" : name;
  read_as_time(call, call.arguments.size() - 1);
  Expr time = call.arguments.back();
  const DataType type = time->type;
  if ((type.id == TypeId::timestamp_ltz && name != "EPOCH" && !is_utc(call.locale.zone)) ||
      (type.id == TypeId::date && !field_kernel(name, type))) {
    time = bind_cast(time, {TypeId::timestamp, type.precision}, call.locale);
  }
  Kernel kernel = field_kernel(name, time->type);
  if (!kernel) throw_usage(type.text() + " has no field " + name + "; write " + std::string(call.usage));
  return make_call(name, bigint, {time}, std::move(kernel));
}

Expr bind_last_day(Binding& call) {
  call.convert(0, {TypeId::date});
  return call.call({TypeId::date}, row_kernel<Integer, Integer>([](Integer days) {
                     const CivilDate date = civil_date(days);
                     return days - date.day + date.days_in_month();
                   }));
}

/// The rows of one batch get one reading of the clock.
template <TypeId id, int precision>
Expr bind_now(Binding& call) {
  const auto read_clock = [](const KernelCall& in) {
    return Vector::repeated(Layout::integer, to_millis(in.environment->now()), in.rows);
  };
  const auto* const digits = call.arguments.empty() ? nullptr : std::get_if<Integer>(call.constant(0));
  if (!call.arguments.empty() && (digits == nullptr || *digits < 0 || *digits > 9)) call.refuse();
  return bind_cast(make_call(call.name, {TypeId::timestamp_ltz, 3}, {}, read_clock, false),
                   {id, digits != nullptr ? static_cast<int>(*digits) : precision}, call.locale);
}

constexpr FunctionEntry time_entries[] = {
    {"EXTRACT", "EXTRACT(field FROM time), with a field such as YEAR, DOW, HOUR or EPOCH", 2, 2, bind_field},
    {"YEAR,QUARTER,MONTH,WEEK,DAY,DAYOFYEAR,DAYOFMONTH,DAYOFWEEK", "a DATE or a TIMESTAMP", 1, 1, bind_field},
    {"HOUR,MINUTE,SECOND", "a TIME or a TIMESTAMP", 1, 1, bind_field},
    {"LAST_DAY", "LAST_DAY(date)", 1, 1, bind_last_day},
    {"TIMESTAMPADD", "TIMESTAMPADD(unit, integer, time)", 3, 3, bind_timestamp_add},
    {"TIMESTAMPDIFF", "TIMESTAMPDIFF(unit, from, to)", 3, 3, bind_timestamp_diff},
    {"NOW,CURRENT_ROW_TIMESTAMP,PROCTIME", "it without arguments", 0, 0, bind_now<TypeId::timestamp_ltz, 3>},
    {"CURRENT_TIMESTAMP", "CURRENT_TIMESTAMP[(precision)]", 0, 1, bind_now<TypeId::timestamp_ltz, 3>},
    {"LOCALTIMESTAMP", "LOCALTIMESTAMP[(precision)]", 0, 1, bind_now<TypeId::timestamp, 3>},
    {"CURRENT_TIME,LOCALTIME", "CURRENT_TIME[(precision)]", 0, 1, bind_now<TypeId::time, 0>},
    {"CURRENT_DATE", "CURRENT_DATE", 0, 0, bind_now<TypeId::date, 0>},
};

}  // namespace

std::span<const FunctionEntry> time_functions() { return time_entries; }

}  // namespace weir::sql
