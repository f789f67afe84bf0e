// The functions that turn times into text or into counts since 1970, and back.
#include <map>

#include "weir/core/error.hpp"
#include "weir/sql/data/calendar.hpp"
#include "weir/sql/data/scalar_text.hpp"
#include "weir/sql/functions/checked.hpp"
#include "weir/sql/functions/kernels.hpp"
#include "weir/sql/functions/time_pattern.hpp"

namespace weir::sql {
namespace {

using Integer = std::int64_t;
using Text = std::string_view;

const DataType string{TypeId::string};
const DataType wall_clock{TypeId::timestamp, 3};
const DataType instant{TypeId::timestamp_ltz, 3};

/// The pattern that is a call's second argument. It is compiled anew only when it changes.
class PatternArgument {
 public:
  explicit PatternArgument(Binding& call) {
    call.convert(1, string);
    const auto* const text = std::get_if<std::string>(call.constant(1));
    is_fixed_ = text != nullptr;
    try {
      if (is_fixed_) pattern_ = TimePattern(*text);
    } catch (const Error& error) {
      throw_usage(error.what());
    }
  }

  TimePattern& get(Text text) {
    if (!is_fixed_ && text != pattern_.pattern()) pattern_ = TimePattern(text);
    return pattern_;
  }

 private:
  TimePattern pattern_{""};
  bool is_fixed_ = false;
};

/// Remembers the zones that rows name.
class ZoneArgument {
 public:
  ZoneArgument(Binding& call, std::size_t index) {
    call.convert(index, string);
    const auto* const name = std::get_if<std::string>(call.constant(index));
    if (name != nullptr && !find_zone(*name)) throw_usage(complaint(*name));
  }

  const TimeZone& get(Text name) {
    if (const auto known = zones_.find(name); known != zones_.end()) return known->second;
    const auto zone = find_zone(name);
    if (!zone) throw_permanent(complaint(name));
    return zones_.emplace(name, *zone).first->second;
  }

 private:
  static std::string complaint(Text name) {
    return "there is no time zone '" + std::string(name) + "'; use a name such as 'Europe/Berlin' or 'GMT+01:00'";
  }

  std::map<std::string, TimeZone, std::less<>> zones_;
};

Expr bind_date_format(Binding& call) {
  if (call.type(0).id == TypeId::string)
    call.arguments[0] = bind_cast(call.arguments[0], {TypeId::timestamp, 6}, call.locale, CastMode::try_cast);
  if (!call.type(0).is_timestamp()) call.arguments[0] = bind_cast(call.arguments[0], wall_clock, call.locale);
  const DataType type = call.type(0);
  const TimeZone zone = type.id == TypeId::timestamp_ltz ? call.locale.zone : TimeZone("UTC");
  auto kernel = [type, zone, patterns = PatternArgument(call)](const KernelCall& in) mutable {
    const Integer per_second = type.ticks_per_second();
    const FixedDivisor second(per_second);
    const Integer nanos_per_tick = nanos_per_second / per_second;
    const bool is_shifted = !is_utc(zone);
    Text last;  // rows of equal text share it
    return map_rows<Text, Integer, Text>(in, [&](TextArena& arena, Integer ticks, Text text) {
      const Integer local = is_shifted ? to_local(ticks, type, zone) : ticks;
      const Integer seconds = second.floor(local);
      const ClockReading time{seconds, (local - seconds * per_second) * nanos_per_tick, second.quotient(local - ticks)};
      TimePattern& pattern = patterns.get(text);
      if (pattern.write(time, zone.name()) || last.empty()) last = arena.store(pattern.text());
      return last;
    });
  };
  return call.call(string, std::move(kernel));
}

/// In milliseconds. An instant is on the clocks of `zone`, unless its text had an offset.
std::optional<Integer> millis_of(const std::optional<ClockReading>& time, const DataType& type, const TimeZone& zone) {
  if (!time) return std::nullopt;
  const bool is_instant = type.id == TypeId::timestamp_ltz;
  const auto ticks =
      to_ticks(time->seconds - (is_instant ? time->offset.value_or(0) : 0), time->nanos / 1'000'000, 1000);
  return ticks && is_instant && !time->offset ? to_instant(*ticks, type, zone) : ticks;
}

/// Reads the first argument, with the second as its pattern if there is one. Text that does not match gives NULL.
Expr read_time(Binding& call, const DataType& type, const TimeZone& zone, bool ignores_rest) {
  call.convert(0, string);
  if (call.arguments.size() == 1) return bind_cast(call.arguments[0], type, {zone}, CastMode::try_cast);
  auto read = [type, zone, ignores_rest, patterns = PatternArgument(call)](Text text, Text pattern) mutable {
    return millis_of(patterns.get(pattern).read(text, ignores_rest), type, zone);
  };
  return call.call(type, row_kernel<Integer, Text, Text>(std::move(read)));
}

Expr bind_to_timestamp(Binding& call) { return read_time(call, wall_clock, call.locale.zone, false); }

Expr bind_to_date(Binding& call) {
  return bind_cast(read_time(call, wall_clock, call.locale.zone, true), {TypeId::date}, call.locale);
}

Expr bind_unix_timestamp(Binding& call) {
  const Expr time =
      call.arguments.empty() ? bind_call("NOW", {}, call.locale) : read_time(call, instant, call.locale.zone, true);
  return bind_call("EXTRACT", {literal("EPOCH", string), time}, call.locale);
}

/// From a count of seconds with as many decimal places as the second argument says.
Expr bind_epoch(Binding& call) {
  if (call.arguments.size() == 1) call.arguments.push_back(literal(Integer{3}, {TypeId::integer}));
  if (call.arguments.size() > 2) call.refuse();
  call.convert(1, {TypeId::integer});
  const auto* const fixed = std::get_if<Integer>(call.constant(1));
  if (fixed != nullptr && (*fixed < 0 || *fixed > 9)) call.refuse();
  const DataType type{TypeId::timestamp_ltz, fixed != nullptr ? std::max(static_cast<int>(*fixed), 3) : 3};
  if (!call.type(0).is_integer()) call.convert(0, DataType::decimal(max_decimal_digits, 9));
  const auto convert = [scale = call.type(0).scale, digits = type.precision,
                        padding = tick_digits(type) - type.precision,
                        per_second = type.ticks_per_second()](Int128 count, Integer places) -> std::optional<Integer> {
    if (places < 0 || places > 9) return std::nullopt;
    const int shift = digits - static_cast<int>(places) - scale;
    if (shift < 0) count /= power_of_ten(-shift);
    const auto wide = shift_decimal(count, std::max(shift, 0) + padding);
    const auto ticks = wide ? IntegerRange({TypeId::bigint})(*wide) : std::nullopt;
    return ticks && is_in_calendar(floor_div(*ticks, per_second * seconds_per_day)) ? ticks : std::nullopt;
  };
  return checked_call(
      call, type,
      call.type(0).is_integer() ? row_kernel<Integer, Integer, Integer>(convert)
                                : row_kernel<Integer, Int128, Integer>(convert),
      "is no time between the years 0 and 9999; check whether it counts seconds (0) or milliseconds (3)");
}

Expr bind_to_instant(Binding& call) {
  if (call.type(0).id != TypeId::string) return bind_epoch(call);
  if (call.arguments.size() < 3) return read_time(call, instant, call.locale.zone, false);
  auto read = [patterns = PatternArgument(call), zones = ZoneArgument(call, 2)](Text text, Text pattern,
                                                                                Text zone) mutable {
    return millis_of(patterns.get(pattern).read(text, false), instant, zones.get(zone));
  };
  return call.call(instant, row_kernel<Integer, Text, Text, Text>(std::move(read)));
}

Expr default_pattern() { return literal("yyyy-MM-dd HH:mm:ss", string); }

Expr bind_from_unix_time(Binding& call) {
  if (!call.type(0).is_number() && call.type(0).id != TypeId::null) call.refuse();
  const Expr seconds = bind_cast(call.arguments[0], {TypeId::bigint}, call.locale);
  const Expr time = bind_call("TO_TIMESTAMP_LTZ", {seconds, literal(Integer{0}, {TypeId::integer})}, call.locale);
  return bind_call("DATE_FORMAT", {time, call.arguments.size() == 2 ? call.arguments[1] : default_pattern()},
                   call.locale);
}

Expr bind_convert_zone(Binding& call) {
  call.convert(0, string);
  auto from_zone = [zones = ZoneArgument(call, 1)](Text text, Text zone) mutable -> std::optional<Integer> {
    const auto parsed = parse_timestamp(text, instant);
    if (!parsed) return std::nullopt;
    return parsed->has_offset ? parsed->ticks : to_instant(parsed->ticks, instant, zones.get(zone));
  };
  const Expr time = make_call("FROM_ZONE", instant, {call.arguments[0], call.arguments[1]},
                              row_kernel<Integer, Text, Text>(std::move(from_zone)));
  auto convert = [zones = ZoneArgument(call, 2)](Integer ticks, Text zone) mutable {
    return to_local(ticks, instant, zones.get(zone));
  };
  const Expr local = make_call("TO_ZONE", wall_clock, {time, call.arguments[2]},
                               row_kernel<Integer, Integer, Text>(std::move(convert)));
  return bind_call("DATE_FORMAT", {local, default_pattern()}, call.locale);
}

constexpr FunctionEntry time_text_entries[] = {
    {"DATE_FORMAT", "DATE_FORMAT(timestamp, pattern)", 2, 2, bind_date_format},
    {"TO_DATE", "TO_DATE(text[, pattern])", 1, 2, bind_to_date},
    {"TO_TIMESTAMP", "TO_TIMESTAMP(text[, pattern])", 1, 2, bind_to_timestamp},
    {"TO_TIMESTAMP_LTZ",
     "TO_TIMESTAMP_LTZ(number[, precision from 0 to 9]) or TO_TIMESTAMP_LTZ(text[, pattern[, zone]])", 1, 3,
     bind_to_instant},
    {"UNIX_TIMESTAMP", "UNIX_TIMESTAMP([text[, pattern]])", 0, 2, bind_unix_timestamp},
    {"FROM_UNIXTIME", "FROM_UNIXTIME(seconds[, pattern])", 1, 2, bind_from_unix_time},
    {"CONVERT_TZ", "CONVERT_TZ(text, from zone, to zone)", 3, 3, bind_convert_zone},
};

}  // namespace

std::span<const FunctionEntry> time_text_functions() { return time_text_entries; }

}  // namespace weir::sql
