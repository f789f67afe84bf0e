// What the job computes, apart from where it reads and writes, so that a test can feed it.
#pragma once

#include <weir/weir.hpp>

using namespace std::chrono_literals;

struct Reading {
  std::string machine;
  weir::Timestamp at;
  double celsius;
};
WEIR_RECORD(Reading, machine, at, celsius)

/// A machine, a minute, and its highest temperature in that minute.
using Minute = weir::Windowed<std::string, double>;

/// The minutes in which a machine was above 90 degrees.
inline weir::Stream<Minute> hot_minutes(const weir::Stream<Reading>& readings) {
  return readings.event_time(&Reading::at, /*out_of_order=*/30s)
      .key_by(&Reading::machine)
      .window(weir::tumbling(1min))
      .aggregate(weir::max(&Reading::celsius))
      .filter([](const Minute& minute) { return minute.value > 90; });
}
