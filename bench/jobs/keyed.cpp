// The workloads that keep state for each key, or each key's window. bench/flink/Streams.java has their counterparts.
#include <algorithm>

#include <weir/table.hpp>

#include "bench/jobs/workloads.hpp"

using namespace std::chrono_literals;

namespace {

using Sum = weir::Windowed<std::int64_t, std::int64_t>;
using Keyed = weir::KeyedStream<Event, std::int64_t>;

/// Sums a key's values, and reports what has come since the last report about a second after each.
struct Reminders {
  weir::ValueState<std::int64_t> total{"total"};

  void on_record(const Event& event, weir::Context<Event>& context) {
    total.update([&](std::int64_t& sum) { sum += event.second; });
    context.set_timer(std::chrono::floor<std::chrono::seconds>(context.timestamp()) + 1s);
  }
  void on_timer(weir::Timestamp /*time*/, const std::int64_t& key, weir::Context<Event>& context) {
    context.emit({key, total.take().value_or(0)});
  }
};

void emit_median(const std::int64_t& key, const weir::Window& /*window*/, std::span<const Event> events,
                 weir::Collector<Event>& out) {
  std::vector<std::int64_t> values(events.size());
  std::ranges::transform(events, values.begin(), &Event::second);
  std::ranges::sort(values);
  out.emplace(key, values[values.size() / 2]);
}

/// The events with even values, and those with odd ones.
std::pair<Keyed, Keyed> halves(const weir::Stream<Event>& events) {
  return {events.filter([](const Event& event) { return event.second % 2 == 0; }).key_by<0>(),
          events.filter([](const Event& event) { return event.second % 2 == 1; }).key_by<0>()};
}

weir::Stream<Event> sum_in_table(weir::Job& job, const weir::Stream<Event>& events) {
  using namespace weir::table;
  return TableEnvironment(job)
      .from_stream(events, "at")
      .window(tumble("at", 1s))
      .group_by(col("f0"))
      .select(col("f0"), col("f1").sum().as("total"))
      .to_stream<Event>();
}

struct Bid {
  std::int64_t auction = 0;
  std::int64_t bidder = 0;
  std::int64_t price = 0;
  std::string channel;
  std::string url;
  std::string ts;
  std::string extra;
};
WEIR_RECORD(Bid, auction, bidder, price, channel, url, ts, extra)

}  // namespace

bool build_keyed_workload(const std::string& name, weir::Job& job) {
  // Times are even and the gap is odd, so that no session ends exactly where another begins.
  const auto events = [&] { return timed_events(job, 2ms); };
  const auto pair_up = [](const Event& left, const Event& right) {
    return Event{left.first, left.second + right.second};
  };
  const weir::AnySink sink = tally<Event, &Event::second>();
  if (name == "timers") {
    events().key_by<0>().process(Reminders{}).write(sink);
  } else if (name == "sessions") {
    events()
        .key_by<0>()
        .window(weir::sessions(201ms))
        .aggregate(weir::sum(weir::field<1>))
        .write(tally<Sum, &Sum::value>());
  } else if (name == "medians") {
    events().key_by<0>().window(weir::tumbling(1s)).process(emit_median).write(sink);
  } else if (name == "window-join") {
    const auto [left, right] = halves(events());
    left.join(right).window(weir::tumbling(200ms)).inner(pair_up).write(sink);
  } else if (name == "interval-join") {
    const auto [left, right] = halves(events());
    left.interval_join(right, {-100ms, 100ms}, pair_up).write(sink);
  } else if (name == "table") {
    sum_in_table(job, events()).write(sink);
  } else if (name == "json") {
    job.read(weir::json_files<Bid>(job.arg("input"))).write(tally<Bid, &Bid::price>());
  } else {
    return false;
  }
  return true;
}
