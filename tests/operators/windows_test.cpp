// Window functions, zones, triggers, evictors and late records, beyond what the conformance cases cover.
#include <set>

#include "tests/operators/jobs.hpp"
#include "weir/operators/windows/grid_window.hpp"

namespace weir::test {
namespace {

using namespace std::chrono;

KeyedStream<Event, std::string> keyed(const Stream<Event>& events) {
  return events.event_time(time_of).key_by(&Event::key);
}

void list_values(const std::string& /*key*/, const Window& /*window*/, std::span<const Event> events,
                 Collector<std::string>& out) {
  std::string values;
  for (const Event& event : events) values += std::to_string(event.value);
  out.emit(values);
}

TEST_CASE("days in a zone have 23 and 25 hours when the clocks change") {
  const auto [day, midnight_in_utc, length] = GENERATE(table<Date, Duration, Number>(
      {{2024y / March / 10, 5h, 23}, {2024y / November / 3, 4h, 25}, {2024y / June / 1, 4h, 24}}));
  const Number midnight = to_millis(day + midnight_in_utc);
  Events hourly;
  for (Number hour = -1; hour <= length; ++hour) hourly.push_back({"a", midnight + hour * 3'600'000, 1});
  Pipeline pipeline(2);
  pipeline.open(
      [](auto& in) { return window_sums(in.event_time(time_of), tumbling(24h).in_zone("America/New_York")); });
  CHECK(pipeline.push(hourly) == Events{{"a", midnight - 86'400'000, 1}, {"a", midnight, length}});
}

struct DistinctValues {
  using Accumulator = std::set<Number>;
  static void add(Accumulator& seen, const Event& event) { seen.insert(event.value); }
  static Number result(const Accumulator& seen) { return std::ssize(seen); }
};

struct MergingDistinctValues : DistinctValues {
  static void merge(Accumulator& seen, const Accumulator& other) { seen.insert(other.begin(), other.end()); }
};

const Events mixed{{"a", 1, 4}, {"a", 2, 9}, {"a", 3, 4}, {"a", 12, 1}};

TEST_CASE("aggregates combine into one result, with a name for each part") {
  Harness harness;
  harness.start([](Job& job) {
    const auto large = [](const Event& event) { return event.value > 3 ? std::optional(event.value) : std::nullopt; };
    const auto is_four = [](const Event& event) { return event.value == 4; };
    keyed(job.read(collection(mixed)))
        .window(tumbling(10ms))
        .aggregate(count(), sum(is_four), average(&Event::at), min(large), max(&Event::value), max_by(&Event::value),
                   DistinctValues())
        .write(json_files("/out"));
  });
  harness.finish();
  const std::string text = harness.storage().read_all("/out/" + names_in(harness.storage(), "/out").at(0));
  CHECK_THAT(text, Contains(R"("count":3,"sum":2,"average_at":2,"min":4,"max_value":9,)") &&
                       Contains(R"("max_by_value":{"key":"a","at":2,"value":9},"DistinctValues":2})") &&
                       Contains(R"("min":null)"));
}

TEST_CASE("a session needs an aggregate that merges") {
  CHECK(run(mixed, [](auto& in) {
          return keyed(in).window(sessions(5ms)).aggregate(MergingDistinctValues()).map(at_start);
        }) == Events{{"a", 1, 2}, {"a", 12, 1}});
  CHECK_THROWS_WITH(
      run(mixed, [](auto& in) { return keyed(in).window(sessions(5ms)).aggregate(DistinctValues()).map(at_start); }),
      Contains("merge()"));
}

TEST_CASE("a fold sees each window's records in order") {
  CHECK(run(mixed, [](auto& in) {
          const auto digits = [](Number total, const Event& event) { return total * 10 + event.value; };
          return keyed(in).window(sliding(20ms, 10ms)).fold(Number{7}, digits).map(at_start);
        }) == Events{{"a", -10, 7494}, {"a", 0, 74941}, {"a", 10, 71}});
}

TEST_CASE("a record in very many windows does not make tables for each") {
  CHECK(suits_grid_window(global_window()));
  CHECK(suits_grid_window(sliding(1s, 1h)));
  CHECK(suits_grid_window(sliding(256s, 1s)));
  CHECK_FALSE(suits_grid_window(sliding(257s, 1s)));
  CHECK_FALSE(suits_grid_window(WindowGrid::cumulating(24h, 1s)));
  const auto listed = [](auto& in) { return keyed(in).window(sliding(300ms, 1ms)).process(list_values); };
  CHECK(run<std::string>({{"a", 0, 7}}, listed) == Lines(300, "7"));
}

TEST_CASE("windows over the whole stream, and window functions with auto parameters") {
  const auto sizes = [](const Stream<Event>& events) {
    const auto size = [](auto&, auto&, auto records, auto& out) { out.emit(std::ssize(records)); };
    return events.event_time(time_of).window_all(tumbling(10ms)).process<Number>(size);
  };
  CHECK(run<Number>({{"a", 1}, {"b", 2}, {"c", 10}}, sizes, 3) == std::vector<Number>{2, 1});
}

TEST_CASE("evictors remove records before or after the function") {
  const auto no_nines = [](auto& records) {
    std::erase_if(records, [](auto& entry) { return entry.record.value == 9; });
  };
  const auto growing = [](auto& in) { return keyed(in).window(global_window()).trigger(every_records(1)); };
  CHECK(run<std::string>(mixed, [&](auto& in) { return growing(in).evictor(keep_recent(2ms)).process(list_values); }) ==
        Lines{"4", "49", "94", "1"});
  CHECK(run<std::string>(mixed, [&](auto& in) { return growing(in).evictor_after(no_nines).process(list_values); }) ==
        Lines{"4", "49", "44", "441"});
}

TEST_CASE("sessions and early firings follow the wall clock on a stream without timestamps") {
  Pipeline<std::string> pipeline;
  pipeline.open([](auto& events) {
    return events.key_by(&Event::key)
        .window(sessions(5s))
        .trigger(every(4s, TimeDomain::processing))
        .process(list_values);
  });
  pipeline.push({{"a", 0, 1}});
  pipeline.advance(2s);
  pipeline.push({{"a", 0, 2}});
  pipeline.advance(2s);
  CHECK(pipeline.out.take() == Lines{"12"});
  pipeline.advance(2999ms);
  CHECK(pipeline.out.take().empty());
  pipeline.advance(1ms);
  CHECK(pipeline.out.take() == Lines{"12"});
  CHECK(pipeline.end().empty());
}

TEST_CASE("late records are counted, and saved unless the job routes or drops them") {
  const auto sums = [](auto& in) {
    return keyed(in).window(tumbling(10ms)).aggregate(sum(&Event::value)).name("sums");
  };
  const Events with_late{{"a", 10, 1}, {"a", 9, 42}};
  Pipeline pipeline(GENERATE(1, 3));
  SECTION("saved") {
    pipeline.open([&](auto& in) { return sums(in).map(at_start); });
    pipeline.push(with_late);
    CHECK(pipeline.end() == Events{{"a", 10, 1}});
    const std::string folder = "/weir-harness/late/sums/";
    CHECK(pipeline.storage().read_all(folder + names_in(pipeline.storage(), folder).at(0)) ==
          "{\"key\":\"a\",\"at\":9,\"value\":42}\n");
    CHECK(pipeline.counters().late_saved == 1);
  }
  SECTION("routed") {
    pipeline.open([&](auto& in) { return sums(in).late_records(); });
    CHECK(pipeline.push(with_late) == Events{with_late[1]});
    CHECK(pipeline.counters().late_handled == 1);
  }
  SECTION("dropped") {
    pipeline.open([&](auto& in) { return sums(in).drop_late_records().map(at_start); });
    pipeline.push(with_late);
    CHECK(pipeline.counters().late_handled == 1);
    CHECK(pipeline.counters().late_saved == 0);
  }
  SECTION("of an input that is not there") {
    CHECK_THROWS_WITH(pipeline.open([&](auto& in) { return sums(in).late_right_records(); }),
                      Contains("no right input"));
  }
}

TEST_CASE("a closed sliding window stays closed after a restore") {
  Pipeline pipeline(2);
  pipeline.open([](auto& in) { return window_sums(in.event_time(time_of), sliding(20ms, 10ms)); });
  CHECK(pipeline.push({{"a", 5, 1}, {"a", 15, 2}}) == Events{{"a", -10, 1}});
  const Harness::Snapshot snapshot = pipeline.snapshot();
  pipeline.set("parallelism.default", GENERATE("1", "2", "5")).restore(snapshot);
  CHECK(pipeline.push({{"a", 6, 4}}).empty());
  CHECK(pipeline.end() == Events{{"a", 0, 7}, {"a", 10, 2}});
}

/// A record's value is the length of its window.
struct OwnLength final : WindowAssignerOf<Event> {
  void assign(const Event& event, Timestamp time, std::vector<Window>& windows) const override {
    const Timestamp start = time - Duration{floor_mod(event.at, event.value)};
    windows.push_back({start, start + Duration{event.value}});
  }
  std::string describe() const override { return "own length"; }
};

struct AtNine final : TriggerOf<Event> {
  TriggerResult on_record(const Event& event, Timestamp /*time*/, TriggerContext& /*context*/) const override {
    return event.value == 9 ? TriggerResult::fire_and_purge : TriggerResult::wait;
  }
  std::string describe() const override { return "at nine"; }
};

TEST_CASE("a user's own assigner and trigger") {
  CHECK(run<std::string>(mixed, [](auto& in) { return keyed(in).window(OwnLength()).process(list_values); }) ==
        Lines{"44", "9", "1"});
  CHECK(run<std::string>(mixed, [](auto& in) {
          return keyed(in).window(global_window()).trigger(AtNine()).process(list_values);
        }) == Lines{"49"});
}

}  // namespace
}  // namespace weir::test
