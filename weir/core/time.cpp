#include "weir/core/time.hpp"

#include <array>
#include <iterator>
#include <string_view>
#include <utility>

#include <cctz/time_zone.h>
#include <fmt/compile.h>

#include "weir/core/error.hpp"

namespace weir {

void append_date(std::string& out, Date date) {
  // The calendar repeats every 400 years, which keeps far dates inside the range of std::chrono::year.
  constexpr std::int64_t days_per_cycle = 146'097;
  const std::int64_t days = date.time_since_epoch().count();
  const std::chrono::year_month_day civil{Date{std::chrono::days{days % days_per_cycle}}};
  std::array<char, 32> text{};
  char* end = fmt::format_to(text.data(), FMT_COMPILE("{:04}-{:02}-{:02}"),
                             static_cast<int>(civil.year()) + days / days_per_cycle * 400,
                             static_cast<unsigned>(civil.month()), static_cast<unsigned>(civil.day()));
  out.append(text.data(), end);
}

void append_timestamp(std::string& out, Timestamp time) {
  constexpr std::int64_t millis_per_day = 86'400'000;
  const std::int64_t of_day = floor_mod(to_millis(time), millis_per_day);
  const std::int64_t days = to_millis(time) / millis_per_day - (to_millis(time) % millis_per_day < 0 ? 1 : 0);
  append_date(out, Date{std::chrono::days{days}});
  std::array<char, 32> text{};
  char* end = fmt::format_to(text.data(), FMT_COMPILE(" {:02}:{:02}:{:02}.{:03}"), of_day / 3'600'000,
                             of_day / 60'000 % 60, of_day / 1000 % 60, of_day % 1000);
  while (end[-1] == '0') --end;
  out.append(text.data(), end[-1] == '.' ? end - 1 : end);
}

std::string format_timestamp(Timestamp time) {
  std::string text;
  append_timestamp(text, time);
  return text;
}

std::string format_duration(Duration duration) {
  constexpr std::array<std::pair<std::int64_t, std::string_view>, 4> units{
      {{86'400'000, "d"}, {3'600'000, "h"}, {60'000, "min"}, {1000, "s"}}};
  for (const auto& [millis, suffix] : units) {
    if (duration.count() != 0 && duration.count() % millis == 0) {
      return std::to_string(duration.count() / millis).append(suffix);
    }
  }
  return std::to_string(duration.count()) + "ms";
}

struct TimeZone::Rules {
  cctz::time_zone zone;
};

TimeZone::TimeZone(std::string name) : name_(std::move(name)) {
  Rules rules;
  if (!cctz::load_time_zone(name_, &rules.zone)) {
    throw_usage("there is no time zone '" + name_ + "'; use an IANA name such as 'Europe/Berlin'");
  }
  rules_ = std::make_shared<const Rules>(rules);
}

Timestamp TimeZone::to_local(Timestamp instant) const {
  const int offset = rules_->zone.lookup(std::chrono::floor<std::chrono::seconds>(instant)).offset;
  return saturating_add(instant, std::chrono::seconds{offset});
}

Timestamp TimeZone::to_instant(Timestamp local) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(local);
  const auto found = rules_->zone.lookup(cctz::civil_second{} + seconds.time_since_epoch().count());
  if (found.kind == cctz::time_zone::civil_lookup::SKIPPED) return found.trans;
  return saturating_add(local, found.pre - seconds);
}

}  // namespace weir
