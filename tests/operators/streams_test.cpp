// Transforms, partitioning, chains, keys, rolling aggregates and job arguments, in the forms that users write them.
#include <cmath>
#include <set>

#include "tests/operators/jobs.hpp"

namespace weir::test {
namespace {

const Events abc{{"a", 1, 5}, {"b", 2, 7}, {"a", 3, 2}, {"a", 4, 5}};

using Routes = std::set<std::pair<Number, Number>>;

/// Which sender reached which receiver, and how many records came in all.
std::pair<Routes, std::size_t> routes(std::uint32_t senders, std::uint32_t receivers,
                                      const Pipeline<>::Shape& exchange) {
  Harness harness;
  const TestOutput<Event> out;
  harness.set("weir.batch-size", "4").start([&](Job& job) {
    const auto sent = job.read(sequence(0, 399)).parallelism(senders).process([](Number n, Context<Event>& context) {
      context.emit({std::to_string(n % 50), context.subtask(), n});
    });
    exchange(sent).write(out).parallelism(receivers);
  });
  harness.finish();
  Routes found;
  const auto arrivals = out.take_with_arrivals();
  for (const auto& [event, arrival] : arrivals) found.emplace(event.at, arrival.subtask);
  return {found, arrivals.size()};
}

TEST_CASE("each partitioning takes its own routes") {
  const Routes all{{0, 0}, {0, 1}, {1, 0}, {1, 1}};
  using Seen = std::pair<Routes, std::size_t>;
  CHECK(routes(2, 2, &Stream<Event>::forward) == Seen{{{0, 0}, {1, 1}}, 400});
  CHECK(routes(2, 2, &Stream<Event>::rebalance) == Seen{all, 400});
  CHECK(routes(2, 4, &Stream<Event>::rescale) == Seen{{{0, 0}, {0, 1}, {1, 2}, {1, 3}}, 400});
  CHECK(routes(4, 2, &Stream<Event>::rescale) == Seen{{{0, 0}, {1, 0}, {2, 1}, {3, 1}}, 400});
  CHECK(routes(2, 2, &Stream<Event>::broadcast) == Seen{all, 800});
  CHECK(routes(2, 2, &Stream<Event>::global) == Seen{{{0, 0}, {1, 0}}, 400});
  CHECK(routes(2, 2, [](auto& events) { return events.key_by(&Event::key).partitioned(); }) == Seen{all, 400});
  const auto by_sender = [](const Stream<Event>& events) {
    return events.partition_by([](const Event& event, std::uint32_t) { return 5 - event.at; });
  };
  CHECK(routes(2, 6, by_sender) == Seen{{{0, 5}, {1, 4}}, 400});
  CHECK_THROWS_WITH(routes(2, 5, by_sender), Contains("chose subtask 5"));
  CHECK_THROWS_WITH(routes(2, 3, &Stream<Event>::forward), Contains("same parallelism"));
}

TEST_CASE("the plan shows chains, their parallelism and the exchanges") {
  Pipeline pipeline(3);
  pipeline.open([](const Stream<Event>& events) {
    const auto positive = [](const Event& event) { return event.value > 0; };
    const auto kept = events.filter(positive).name("near").filter(positive).name("far").start_new_chain();
    return kept.key_by(&Event::key).sum(&Event::value).name("total").parallelism(2);
  });
  CHECK(pipeline.plan() == R"(streaming mode, 4 subtasks

chain 1, parallelism 1
  input 1  [1 split]
  near

chain 2, parallelism 1
  <= forward from chain 1 (near)
  far

chain 3, parallelism 2
  <= hash from chain 2 (far)
  total  [by key; sum of value]
  test output
)");
}

Number doubled(const Event& event) { return 2 * event.value; }
void twice(Number value, Collector<Number>& out) { out.emit(value), out.emit(value + 1); }
void negated(Number value, Context<Number>& context) { context.emit(-value); }

TEST_CASE("functions may be pointers, members or generic lambdas, and take records in any way") {
  CHECK(run<Number>({abc[0]}, [](auto& events) { return events.map(doubled).flat_map(twice).process(negated); }) ==
        std::vector<Number>{-10, -11});
  CHECK(run<std::string>(abc, [](const Stream<Event>& events) {
          return events.map([](Event& event) { return ++event.value, event; })
              .filter([](auto& event) { return event.value > 3; })
              .flat_map([](const auto& event, Collector<Event>& out) { out.emit(event); })
              .flat_map<Event>([](auto&& event, auto& out) { out.emit(std::forward<decltype(event)>(event)); })
              .process([](auto& event, Context<Event>& context) { context.emit(event); })
              .map([](auto& event) { return std::pair(std::string_view(event.key), event.value > 6); })
              .filter(field<1>)
              .map(field<0>);
        }) == Lines{"b"});
}

TEST_CASE("streams unite, connect, split and have side outputs") {
  CHECK(run(abc, [](auto& events) { return events.union_with(events, events); }).size() == 12);
  const auto both = [](const Stream<Event>& events) {
    const auto connected = events.connect(events.map(&Event::value));
    const auto keep = [](const Event& event, Collector<Number>& out) { out.emit(event.at); };
    return connected.map(doubled, std::negate<>()).union_with(connected.flat_map(keep, twice));
  };
  CHECK(sorted(run<Number>({abc[0]}, both)) == std::vector<Number>{-5, 1, 5, 6, 10});

  CHECK(run(abc, [](const Stream<Event>& events) {
          const auto sizes = events.split([](const Event& event) { return event.value > 4 ? "big" : "small"; });
          const auto labels = [](const Event& event) { return std::vector{event.at, event.value}; };
          return sizes.select("big").split(labels).select(1, 7);
        }) == Events{abc[0], abc[1]});

  const SideOutput<Number> small{"small"};
  const auto divide = [=](const Event& event, Context<Event>& context) {
    event.value < 5 ? context.emit(small, event.at) : context.emit(event);
  };
  CHECK(run<Number>(abc, [&](auto& events) { return events.process(divide).side_output(small); }) ==
        std::vector<Number>{3});
  CHECK(run(abc, [&](auto& events) { return events.process(divide); }).size() == 3);
  CHECK_THROWS_WITH(
      run<Number>(abc, [&](auto& events) { return events.process(divide).map(doubled).side_output(small); }),
      Contains("'map' has no side outputs"));
}

/// The sizes of the groups, smallest first.
template <class... Select>
std::vector<Number> group_sizes(const Events& events, Select... select) {
  const auto shape = [&](const Stream<Event>& stream) {
    return stream.group_by(select...).aggregate(count()).map([](const auto& group) { return group.value; });
  };
  return sorted(run<Number>(events, shape, 3));
}

TEST_CASE("keys may be long, composite, optional or floating") {
  using Sizes = std::vector<Number>;
  const std::string stem(40, 'k');
  CHECK(group_sizes({{stem + "1"}, {stem + "2"}, {stem + "1"}, {""}}, &Event::key) == Sizes{1, 1, 2});
  CHECK(group_sizes(abc, &Event::key, &Event::value) == Sizes{1, 1, 2});
  CHECK(group_sizes(abc, [](const Event& event) { return std::tie(event.key, event.value); }) == Sizes{1, 1, 2});
  CHECK(group_sizes({{"", 0, 0}, {"", 1, 0}, {"", 0, 9}}, [](const Event& event) {
          return event.at == 1 ? std::optional(event.value) : std::nullopt;
        }) == Sizes{1, 2});
  const auto odd_double = [](const Event& event) {
    return std::array{0.0, -0.0, std::nan("1"), -std::nan("2"), 1.5}.at(static_cast<std::size_t>(event.at));
  };
  CHECK(group_sizes({{"", 0}, {"", 1}, {"", 2}, {"", 3}, {"", 4}}, odd_double) == Sizes{1, 2, 2});
}

TEST_CASE("rolling aggregates emit every step") {
  const auto values = [](const Pipeline<>::Shape& shape) {
    return run<Number>(abc,
                       [&](auto& events) { return shape(events).map([](Event e) { return e.at * 100 + e.value; }); });
  };
  using Steps = std::vector<Number>;
  CHECK(values([](auto& in) { return in.key_by(&Event::key).sum(&Event::value); }) == Steps{105, 207, 107, 112});
  CHECK(values([](auto& in) { return in.key_by(&Event::key).min(&Event::value); }) == Steps{105, 207, 102, 102});
  CHECK(values([](auto& in) { return in.key_by(&Event::key).max(&Event::at); }) == Steps{105, 207, 305, 405});
  CHECK(values([](auto& in) { return in.key_by(&Event::key).min_by(&Event::value); }) == Steps{105, 207, 302, 302});
  CHECK(values([](auto& in) { return in.key_by(&Event::key).max_by(&Event::value, Tie::last); }).back() == 405);
  CHECK(values([](auto& in) { return in.key_by(&Event::key).reduce([](auto a, auto b) { return std::max(a, b); }); }) ==
        Steps{105, 207, 302, 405});
  CHECK(run<std::string>(abc, [](const Stream<Event>& events) {
          const auto append = [](std::string text, const Event& event) { return text += std::to_string(event.value); };
          return events.key_by(&Event::key).fold(std::string(">"), append);
        }) == Lines{">5", ">7", ">52", ">525"});
  CHECK(run<Number>(abc, [](const Stream<Event>& events) {
          const auto pairs = events.map([](const Event& event) { return std::pair(event.key, event.value); });
          return pairs.key_by<0>().sum(field<1>).map(field<1>);
        }) == Steps{5, 7, 7, 12});
}

TEST_CASE("an integer overflow fails the job") {
  const Events huge{{"a", 0, INT64_MAX}, {"a", 0, 1}};
  CHECK_THROWS_WITH(run(huge, [](auto& events) { return events.key_by(&Event::key).sum(&Event::value); }),
                    Contains("overflows") && Contains("sum on Event"));
  CHECK_THROWS_WITH(run(huge, [](auto& events) { return window_sums(events, global_window()); }),
                    Contains("overflows"));
}

TEST_CASE("an exception names its operator") {
  const auto fail = [](const Event&) -> bool { throw std::runtime_error("no luck"); };
  CHECK_THROWS_WITH(run(abc, [&](auto& events) { return events.filter(fail).name("sieve"); }),
                    Contains("operator 'sieve': no luck"));
  CHECK_THROWS_WITH(run(abc, [&](auto& events) { return events.key_by(fail).first(1).name("head"); }),
                    Contains("the key or partitioning of operator 'head': no luck"));
}

TEST_CASE("a job reads its arguments, and refuses those that it does not know") {
  Job job({"--input", "a b", "--count=-3", "--verbose", "--gap", "2 min", "--ouput", "x"});
  CHECK(job.arg("input") == "a b");
  CHECK(job.integer_arg("count") == -3);
  CHECK(job.arg("verbose") == "true");
  CHECK(job.duration_arg("gap") == 2min);
  CHECK(job.duration_arg("size", 90s) == 90s);
  CHECK(job.arg("output", "-") == "-");
  CHECK_THROWS_WITH(job.arg("rules"), Contains("needs the argument --rules"));
  CHECK_THROWS_WITH(job.integer_arg("input"), Contains("whole number"));
  CHECK_THROWS_WITH(job.take_graph(), Contains("--ouput") && Contains("--output"));
  CHECK_THROWS_WITH(Job({"--a", "1", "--a", "2"}), Contains("twice"));
  CHECK_THROWS_WITH(Job({"stray"}), Contains("no name"));
}

}  // namespace
}  // namespace weir::test
