// Batch mode, and the operations on whole inputs: groups, distinct, sort, first and joins.
#include <numeric>
#include <random>

#include "tests/operators/jobs.hpp"

namespace weir::test {
namespace {

Events random_events(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](std::uint64_t limit) { return static_cast<Number>(random() % limit); };
  Events events(300);
  for (Event& event : events) event = {std::to_string(below(7)), below(400), below(9)};
  return events;
}

/// A result that changes with the order of the records.
Event mix(const Event& total, const Event& next) { return {next.key, next.at, (total.value * 31 + next.value) % 1009}; }

TEST_CASE("batch mode gives what the same stream gives in time order") {
  const auto reduced = [](const auto& window) {
    return window.reduce(mix).map([](auto result) { return result.value; });
  };
  const std::vector<Pipeline<>::Shape> shapes{
      [](auto& in) { return window_sums(in, sliding(50ms, 20ms)); },
      [](auto& in) { return window_sums(window_sums(in, tumbling(10ms)), tumbling(70ms)); },
      [](auto& in) { return in.key_by(&Event::key).reduce(mix); },
      [&](auto& in) { return reduced(in.key_by(&Event::key).window(tumbling(30ms))); },
      [&](auto& in) { return reduced(in.key_by(&Event::key).count_window(4)); },
      [&](auto& in) { return reduced(in.group_by(&Event::key)); },
      [](auto& in) { return in.distinct(&Event::value); },
      [](auto& in) {
        return window_sums(in.map([](Event event) { return event.at = 0, event; }).distinct(), tumbling(9ms));
      },
      [](auto& in) { return in.first(20); },
      [](auto& in) {
        return in.key_by(&Event::key).interval_join(in.key_by(&Event::key), {-5ms, 9ms}, mix);
      },
      [](auto& in) { return in.key_by(&Event::key).join(in.key_by(&Event::key)).window(tumbling(20ms)).inner(mix); },
  };
  const std::size_t index = GENERATE(range(0U, 11U));
  CAPTURE(index);
  const auto shape = [&](const Stream<Event>& events) { return shapes.at(index)(events.event_time(time_of)); };
  const Events shuffled = random_events(index);
  Events ordered = shuffled;
  std::ranges::stable_sort(ordered, {}, &Event::at);
  Pipeline stream;
  stream.open(shape);
  for (const Event& event : ordered) stream.in.push(event);
  const Events expected = sorted(stream.end());
  REQUIRE(expected.size() > 5);
  CHECK(sorted(run(shuffled, shape, 1)) == expected);
  CHECK(sorted(run(
            shuffled, [&](auto& events) { return shape(events.rebalance()); }, 4)) == expected);
}

TEST_CASE("sort_by is stable in both directions, and first takes the top") {
  const Number parallelism = GENERATE(1, 4);
  const Events events = random_events(1);
  Events expected = events;
  std::ranges::stable_sort(expected, std::greater(), &Event::key);
  const auto spread = [](const Stream<Event>& in) { return in.rebalance().map(std::identity()); };
  CHECK(run(
            events, [&](auto& in) { return spread(in).sort_by(&Event::key, SortOrder::descending); }, parallelism) ==
        expected);
  expected = sorted(events);
  expected.resize(5);
  const auto all_fields = [](const Event& event) { return std::tie(event.key, event.at, event.value); };
  CHECK(run(
            events, [&](auto& in) { return spread(in).sort_by(all_fields).first(5); }, parallelism) == expected);
}

TEST_CASE("distinct keeps one of equal records, or the first of each key") {
  const Events events{{"a", 1}, {"b", 1}, {"a", 1}, {"a", 2}};
  CHECK(sorted(run(
            events, [](auto& in) { return in.distinct(); }, 3)) == Events{{"a", 1}, {"a", 2}, {"b", 1}});
  CHECK(sorted(run(
            events, [](auto& in) { return in.distinct(&Event::key); }, 3)) == Events{{"a", 1}, {"b", 1}});
}

using Joined = JoinedStreams<Event, Event, std::string>;

Number digits(const std::optional<Event>& left, const std::optional<Event>& right) {
  return left.value_or(Event()).value * 10 + right.value_or(Event()).value;
}

/// The left input ends before the right one begins.
std::vector<Number> join(const Events& left, const Events& right, const std::function<Stream<Number>(Joined)>& kind,
                         const Pipeline<>::Shape& prepare_left = std::identity()) {
  Pipeline<Number> pipeline(3, {.bounded = true});
  const auto second = pipeline.input<Event>({.bounded = true});
  pipeline.start([&](Job& job) {
    const auto first = prepare_left(job.read(pipeline.in)).key_by(&Event::key);
    kind(first.join(job.read(second).key_by(&Event::key))).write(pipeline.out);
  });
  pipeline.push(left);
  pipeline.in.end();
  for (const Event& event : right) second.push(event);
  return sorted(pipeline.end());
}

TEST_CASE("inner and outer joins, whether or not one side has timestamps") {
  const auto time = GENERATE(as<Pipeline<>::Shape>(), std::identity(), [](auto& in) { return in.event_time(time_of); });
  const Events left{{"a", 0, 1}, {"a", 0, 2}, {"b", 0, 3}};
  const Events right{{"a", 0, 4}, {"a", 0, 5}, {"c", 0, 6}};
  using Rows = std::vector<Number>;
  CHECK(join(
            left, right, [](auto both) { return both.inner(digits); }, time) == Rows{14, 15, 24, 25});
  CHECK(join(
            left, right, [](auto both) { return both.left_outer(digits); }, time) == Rows{14, 15, 24, 25, 30});
  CHECK(join(
            left, right, [](auto both) { return both.right_outer(digits); }, time) == Rows{6, 14, 15, 24, 25});
  CHECK(join(
            left, right, [](auto both) { return both.full_outer(digits); }, time) == Rows{6, 14, 15, 24, 25, 30});
}

TEST_CASE("a large join result is complete") {
  Events left;
  Events right;
  for (Number n = 0; n < 300; ++n) left.push_back({"a", 0, n * 30}), right.push_back({"a", 0, n});
  std::vector<Number> expected(90'000);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK((join(left, right, [](auto both) { return both.inner(digits); }) == expected));
}

TEST_CASE("a join keeps the settings that come before its window") {
  Pipeline pipeline;
  pipeline.open([](auto& in) {
    const auto keyed = in.event_time(time_of).key_by(&Event::key);
    return keyed.join(keyed).allowed_lateness(5ms).window(tumbling(10ms)).inner(mix);
  });
  CHECK_THAT(pipeline.plan(), Contains("tumbling 10ms; lateness 5ms"));
}

struct Tagged {
  std::string tag = "old";
  std::string key;
  Number at = 0;
  Number value = 0;
};
WEIR_RECORD(Tagged, tag, key, at, value)

TEST_CASE("records that wait for their sort survive an added field, and a changed one stops the restore") {
  Pipeline pipeline(2, {.bounded = true});
  pipeline.open([](auto& in) { return in.event_time(time_of).key_by(&Event::key).first(2).name("first"); });
  pipeline.push({{"a", 3, 30}, {"a", 1, 10}});
  const Harness::Snapshot snapshot = pipeline.snapshot();
  CHECK_THROWS_WITH(pipeline.restore(snapshot,
                                     [&](Job& job) {
                                       job.read(pipeline.in)
                                           .event_time(time_of)
                                           .map([](const Event& event) {
                                             return Windowed<std::string, bool>{event.key, {}, {}, true};
                                           })
                                           .key_by(&Windowed<std::string, bool>::key)
                                           .first(2)
                                           .name("first")
                                           .write(discard());
                                     }),
                    Contains("held records of input 1") && Contains("cannot be read"));
  pipeline.restore(snapshot, [&](Job& job) {
    job.read(pipeline.in)
        .event_time(time_of)
        .map([](const Event& event) {
          return Tagged{"new", event.key, event.at, event.value};
        })
        .key_by(&Tagged::key)
        .first(2)
        .name("first")
        .map([](const Tagged& tagged) {
          return Event{tagged.tag, tagged.at, tagged.value};
        })
        .write(pipeline.out);
  });
  pipeline.push({{"a", 2, 20}});
  CHECK(pipeline.end() == Events{{"old", 1, 10}, {"new", 2, 20}});
}

TEST_CASE("a group over a source that never ends is refused") {
  const TemporaryFolder folder;
  CHECK_THROWS_WITH(Harness().start([&](Job& job) {
    window_sums(job.read(csv_files<Event>(folder.path()).watch(1s)), global_window()).write(discard());
  }),
                    Contains("never does"));
}

}  // namespace
}  // namespace weir::test
