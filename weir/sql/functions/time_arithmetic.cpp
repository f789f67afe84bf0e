#include "weir/sql/functions/time_arithmetic.hpp"

#include <algorithm>

#include "weir/core/error.hpp"
#include "weir/sql/data/calendar.hpp"
#include "weir/sql/functions/checked.hpp"
#include "weir/sql/functions/exact_math.hpp"
#include "weir/sql/functions/kernels.hpp"

namespace weir::sql {
namespace {

using Integer = std::int64_t;

constexpr Integer millis_per_day = seconds_per_day * 1000;
constexpr Integer nanos_per_milli = 1'000'000;
constexpr Integer nanos_per_day = seconds_per_day * nanos_per_second;

constexpr std::pair<std::string_view, TimeUnit> units[] = {
    {"MILLENNIUM", {12'000}},
    {"CENTURY", {1200}},
    {"DECADE", {120}},
    {"YEAR", {12}},
    {"QUARTER", {3}},
    {"MONTH", {1}},
    {"WEEK", {0, 7 * nanos_per_day}},
    {"DAY", {0, nanos_per_day}},
    {"HOUR", {0, 3600 * nanos_per_second}},
    {"MINUTE", {0, 60 * nanos_per_second}},
    {"SECOND", {0, nanos_per_second}},
    {"MILLISECOND", {0, nanos_per_milli}},
    {"MICROSECOND", {0, 1000}},
    {"NANOSECOND", {0, 1}},
};

/// How a date, a time or a timestamp counts, and how far.
class TimeScale {
 public:
  explicit TimeScale(const DataType& type)
      : per_day(type.id == TypeId::date ? 1 : seconds_per_day * type.ticks_per_second()),
        least_(clamped(CivilDate{0}.days(), 0)),
        most_(clamped(CivilDate{10'000}.days(), -1)) {}

  Integer nanos_per_tick() const { return nanos_per_day / per_day; }
  std::optional<Integer> fit(Int128 ticks) const {
    return ticks >= least_ && ticks <= most_ ? std::optional(static_cast<Integer>(ticks)) : std::nullopt;
  }
  Integer month_of(Integer ticks) const {
    const CivilDate date = civil_date(floor_div(ticks, per_day));
    return date.year * 12 + date.month - 1;
  }
  /// The same day and time as `ticks` in another month, or on its last day.
  Int128 in_month(Integer ticks, Integer month) const {
    constexpr Integer far_beyond_the_calendar = Integer{20'000} * 12;
    month = std::clamp(month, -far_beyond_the_calendar, far_beyond_the_calendar);
    CivilDate date{floor_div(month, 12), floor_mod(month, 12) + 1};
    date.day = std::min(civil_date(floor_div(ticks, per_day)).day, date.days_in_month());
    return Int128{date.days()} * per_day + floor_mod(ticks, per_day);
  }

  Integer per_day;

 private:
  Integer clamped(Integer days, Integer ticks) const {
    return static_cast<Integer>(std::clamp<Int128>(Int128{days} * per_day + ticks, INT64_MIN, INT64_MAX));
  }

  Integer least_;
  Integer most_;
};

/// Whether the interval is sure to be a whole number of `millis`.
bool is_multiple(const Expr& interval, Integer millis) {
  if (interval->type.id != TypeId::day_interval) return false;
  if (interval->kind == Expression::Kind::literal) {
    return is_null(interval->value) || std::get<Integer>(interval->value) % millis == 0;
  }
  const auto is_whole = [&](const Expr& part) { return part->type.is_integer() || is_multiple(part, millis); };
  return (interval->is_call("*") || interval->is_call("+") || interval->is_call("-")) &&
         std::ranges::all_of(interval->arguments, is_whole);
}

/// Adds `ticks` for each unit of the second argument to the first.
Expr shift(Binding& call, Integer ticks) {
  const DataType type = call.type(0);
  const TimeScale scale(type);
  if (type.id == TypeId::time) {
    return call.call(type,
                     row_kernel<Integer, Integer, Integer>([ticks, day = scale.per_day](Integer time, Integer count) {
                       return floor_mod(time + static_cast<Integer>(Int128{count} * ticks % day), day);
                     }));
  }
  return checked_call(call, type, row_kernel<Integer, Integer, Integer>([scale, ticks](Integer time, Integer count) {
                        return scale.fit(time + Int128{count} * ticks);
                      }));
}

/// From the first argument to the second, in whole units.
Kernel distance(const DataType& from, const DataType& to, TimeUnit unit) {
  return row_kernel<Integer, Integer, Integer>([start = TimeScale(from), end = TimeScale(to), unit](Integer one,
                                                                                                    Integer other) {
    const auto nanos = [](const TimeScale& scale, Int128 ticks) { return ticks * scale.nanos_per_tick(); };
    const IntegerRange range({TypeId::bigint});
    if (unit.months == 0) return range((nanos(end, other) - nanos(start, one)) / unit.nanos);
    const auto months = [&](const TimeScale& early_scale, Integer early, const TimeScale& late_scale, Integer late) {
      const Integer month = late_scale.month_of(late);
      const bool is_short = nanos(early_scale, early_scale.in_month(early, month)) > nanos(late_scale, late);
      return month - early_scale.month_of(early) - (is_short ? 1 : 0);
    };
    const bool is_forward = nanos(start, one) <= nanos(end, other);
    return range((is_forward ? months(start, one, end, other) : -months(end, other, start, one)) / unit.months);
  });
}

/// Puts the first two arguments on one clock.
void share_clock(Binding& call) {
  const auto common = common_type(call.type(0), call.type(1));
  if (!common || !is_moment(*common)) call.refuse();
  for (const std::size_t index : {0, 1}) call.cast(index, {common->id, call.type(index).precision});
}

Kernel rounding(const DataType& type, TimeUnit unit, bool is_up) {
  const TimeScale scale(type);
  if (unit.months != 0) {
    // Centuries and millennia begin with a year that ends in 1.
    const Integer origin = unit.months >= 1200 ? 12 : 0;
    return row_kernel<Integer, Integer>([scale, months = unit.months, origin, is_up](Integer ticks) {
      const Integer first = floor_div(scale.month_of(ticks) - origin, months) * months + origin;
      const Int128 start = scale.in_month(0, first);
      return scale.fit(is_up && start != ticks ? scale.in_month(0, first + months) : start);
    });
  }
  const Integer step = std::max<Integer>(unit.nanos / scale.nanos_per_tick(), 1);
  const Integer origin = unit.nanos > nanos_per_day ? 3 * scale.per_day : 0;  // the first Sunday
  return row_kernel<Integer, Integer>(
      [scale, step, origin, is_up, wraps = type.id == TypeId::time, divisor = FixedDivisor(step)](Integer ticks) {
        Int128 start = Int128{divisor.floor(ticks)} * step + origin;
        if (start > ticks) start -= step;
        if (is_up && start != ticks) start += step;
        return scale.fit(wraps && start == scale.per_day ? 0 : start);
      });
}

}  // namespace

TimeUnit unit_at(const Binding& call, std::size_t index) {
  const std::string& name = call.keyword(index);
  for (const auto& [known, unit] : units) {
    if (name == known) return unit;
  }
  throw_usage(call.name + " has no unit " + name + "; use one such as YEAR, MONTH, DAY, HOUR, MINUTE or SECOND");
}

void read_as_time(Binding& call, std::size_t index) {
  if (call.type(index).id == TypeId::string || call.type(index).id == TypeId::null)
    call.cast(index, {TypeId::timestamp, 3});
}

Expr bind_time_sum(Binding& call) {
  const Integer sign = call.name == "+" ? 1 : -1;
  if (sign > 0 && is_moment(call.type(1))) std::swap(call.arguments[0], call.arguments[1]);
  if (is_interval(call.type(1))) read_as_time(call, 0);
  if (call.type(1).id == TypeId::null) call.cast(1, {TypeId::day_interval});
  if (sign < 0 && is_moment(call.type(1))) {
    share_clock(call);
    return call.call({TypeId::day_interval}, distance(call.type(0), call.type(1), {0, -nanos_per_milli}));
  }
  const DataType type = call.type(0);
  if (!is_moment(type) || !is_interval(call.type(1))) call.refuse();
  if (call.type(1).id == TypeId::month_interval) {
    if (type.id == TypeId::time) return call.arguments[0];
    return checked_call(
        call, type,
        row_kernel<Integer, Integer, Integer>([scale = TimeScale(type), sign](Integer time, Integer months) {
          return scale.fit(scale.in_month(time, scale.month_of(time) + sign * months));
        }));
  }
  if (type.id == TypeId::date && is_multiple(call.arguments[1], millis_per_day)) {
    return checked_call(
        call, type, row_kernel<Integer, Integer, Integer>([scale = TimeScale(type), sign](Integer day, Integer millis) {
          return scale.fit(day + millis / millis_per_day * sign);
        }));
  }
  call.cast(0, {type.id == TypeId::date ? TypeId::timestamp : type.id,
                std::max(type.precision, is_multiple(call.arguments[1], 1000) ? 0 : 3)});
  return shift(call, sign * call.type(0).ticks_per_second() / 1000);
}

Expr bind_timestamp_add(Binding& call) {
  const TimeUnit unit = unit_at(call, 0);
  call.convert(1, {TypeId::bigint});
  read_as_time(call, 2);
  if (!is_moment(call.type(2))) call.refuse();
  if (call.type(2).id == TypeId::date && unit.months == 0 && unit.nanos < nanos_per_day)
    call.cast(2, {TypeId::timestamp});
  if (unit.months == 0 && unit.nanos < nanos_per_milli) {
    const std::string name = "TIMESTAMPADD_" + call.keyword(0);
    Binding fine{name, {call.arguments[2], call.arguments[1]}, call.locale, call.usage};
    fine.cast(0, {call.type(2).id, std::max(call.type(2).precision, unit.nanos == 1 ? 9 : 6)});
    return shift(fine, unit.nanos / TimeScale(fine.type(0)).nanos_per_tick());
  }
  const Expr one = unit.months != 0 ? literal(unit.months, {TypeId::month_interval})
                                    : literal(unit.nanos / nanos_per_milli, {TypeId::day_interval});
  return bind_call("+", {call.arguments[2], bind_call("*", {one, call.arguments[1]}, call.locale)}, call.locale);
}

Expr bind_timestamp_diff(Binding& call) {
  const TimeUnit unit = unit_at(call, 0);
  std::ranges::rotate(call.arguments, call.arguments.begin() + 1);
  read_as_time(call, 0);
  read_as_time(call, 1);
  share_clock(call);
  const DataType bigint{TypeId::bigint};
  const Expr count = checked_call(call, bigint, distance(call.type(0), call.type(1), unit));
  const bool is_fine = unit.months == 0 && unit.nanos < nanos_per_second;
  return is_fine ? count : bind_cast(count, {TypeId::integer}, call.locale);
}

Expr bind_time_rounding(Binding& call) {
  const TimeUnit unit = unit_at(call, 1);
  read_as_time(call, 0);
  const DataType type = call.type(0);
  if (!is_moment(type) || (type.id == TypeId::time && (unit.months != 0 || unit.nanos >= nanos_per_day))) call.refuse();
  // Within a minute every zone agrees, and the instant tells apart the readings that the clocks repeat.
  const bool needs_zone = unit.months != 0 || unit.nanos > 60 * nanos_per_second;
  if (type.id == TypeId::timestamp_ltz && needs_zone && !is_utc(call.locale.zone)) {
    const Expr instant = call.arguments[0];
    call.cast(0, {TypeId::timestamp, type.precision});
    const Expr rounded = bind_time_rounding(call);
    if (unit.months != 0 || unit.nanos >= nanos_per_day) return bind_cast(rounded, type, call.locale);
    return make_call("SHIFT_BY_DIFFERENCE", type, {instant, rounded, call.arguments[0]},
                     row_kernel<Integer, Integer, Integer, Integer>(
                         [](Integer time, Integer to, Integer from) { return time + (to - from); }));
  }
  return checked_call(call, type, rounding(type, unit, call.name != "FLOOR"));
}

}  // namespace weir::sql
