// Event time is milliseconds since the Unix epoch, in UTC. Deadlines inside the runtime use a steady clock.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

namespace weir {

using Duration = std::chrono::milliseconds;
using Timestamp = std::chrono::sys_time<Duration>;
using Date = std::chrono::sys_days;
using Instant = std::chrono::steady_clock::time_point;

/// The watermark before the first one, and the one that ends a stream.
inline constexpr Timestamp start_of_time = Timestamp::min();
inline constexpr Timestamp end_of_time = Timestamp::max();
inline constexpr Instant never = Instant::max();

enum class TimeDomain : std::uint8_t { event, processing };

constexpr std::int64_t to_millis(Timestamp time) { return time.time_since_epoch().count(); }
constexpr Timestamp from_millis(std::int64_t millis) { return Timestamp{Duration{millis}}; }
constexpr Date date_of(Timestamp time) { return std::chrono::floor<std::chrono::days>(time); }

/// time + offset, stopping at start_of_time and end_of_time.
constexpr Timestamp saturating_add(Timestamp time, Duration offset) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(to_millis(time), offset.count(), &sum)) {
    return offset.count() < 0 ? start_of_time : end_of_time;
  }
  return from_millis(sum);
}

/// to - from, stopping at the least and the greatest Duration.
constexpr Duration time_between(Timestamp from, Timestamp to) {
  std::int64_t millis = 0;
  if (__builtin_sub_overflow(to_millis(to), to_millis(from), &millis)) {
    return to < from ? Duration::min() : Duration::max();
  }
  return Duration{millis};
}

/// The remainder in [0, divisor), also for negative values.
constexpr std::int64_t floor_mod(std::int64_t value, std::int64_t divisor) {
  const std::int64_t remainder = value % divisor;
  return remainder < 0 ? remainder + divisor : remainder;
}

/// "2019-03-01 10:15:30.25": UTC, without trailing zeros in the fraction.
void append_timestamp(std::string& out, Timestamp time);
/// "2019-03-01".
void append_date(std::string& out, Date date);
std::string format_timestamp(Timestamp time);
/// The largest unit that keeps it whole: "250ms", "90s", "1d".
std::string format_duration(Duration duration);

/// A zone of the IANA database. A local time is a wall-clock reading, held as if it were UTC.
class TimeZone {
 public:
  /// Throws a usage error for an unknown name.
  explicit TimeZone(std::string name);

  const std::string& name() const { return name_; }
  Timestamp to_local(Timestamp instant) const;
  /// A reading that the clocks repeat gives its first instant; one that they skip gives the moment of the change.
  Timestamp to_instant(Timestamp local) const;

 private:
  struct Rules;
  std::string name_;
  std::shared_ptr<const Rules> rules_;
};

}  // namespace weir
