// The record type and the small job that most operator tests share.
#pragma once

#include <algorithm>
#include <ostream>

#include <weir/testkit/harness.hpp>
#include <weir/weir.hpp>

#include "tests/core/fixtures.hpp"

namespace weir::test {

using namespace std::chrono_literals;
using Catch::Matchers::Contains;
using Number = std::int64_t;
using Lines = std::vector<std::string>;

struct Event {
  std::string key;
  Number at = 0;  // in milliseconds
  Number value = 0;

  auto operator<=>(const Event&) const = default;
};
WEIR_RECORD(Event, key, at, value)

using Events = std::vector<Event>;

inline std::ostream& operator<<(std::ostream& out, const Event& event) {
  return out << event.key << '@' << event.at << '=' << event.value;
}

inline Timestamp time_of(const Event& event) { return from_millis(event.at); }

/// A window's number as an Event at the window's start.
inline Event at_start(const Windowed<std::string, Number>& window) {
  return {window.key, to_millis(window.start), window.value};
}

inline Stream<Event> window_sums(const Stream<Event>& events, const WindowGrid& grid) {
  return events.key_by(&Event::key).window(grid).aggregate(sum(&Event::value)).map(at_start);
}

template <class T>
std::vector<T> sorted(std::vector<T> items) {
  std::sort(items.begin(), items.end());
  return items;
}

/// A job from one live input of events to one output.
template <Record Out = Event>
struct Pipeline : Harness {
  using Shape = std::function<Stream<Out>(const Stream<Event>&)>;

  explicit Pipeline(Number parallelism = 1, TestInputOptions options = {}) : in(input<Event>(options)) {
    set("parallelism.default", std::to_string(parallelism));
  }

  void open(const Shape& shape) {
    start([this, shape](Job& job) { shape(job.read(in)).write(out); });
  }
  /// Returns what the events cause.
  std::vector<Out> push(const Events& events) {
    for (const Event& event : events) in.push(event);
    return out.take();
  }
  std::vector<Out> end() { return finish(), out.take(); }

  TestInput<Event> in;
  TestOutput<Out> out;
};

/// All that a job over bounded events emits.
template <Record Out = Event>
std::vector<Out> run(const Events& events, const typename Pipeline<Out>::Shape& shape, Number parallelism = 1) {
  Pipeline<Out> pipeline(parallelism, {.bounded = true});
  pipeline.open(shape);
  pipeline.at_once([&] { pipeline.push(events); });
  return pipeline.end();
}

}  // namespace weir::test
