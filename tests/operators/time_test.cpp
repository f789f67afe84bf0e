// Watermarks of splits and files, idleness, and the three kinds of time.
#include "tests/operators/jobs.hpp"

namespace weir::test {
namespace {

/// One source whose splits are test inputs, as a topic has partitions.
class Partitions final : public Source {
 public:
  explicit Partitions(const std::vector<TestInput<Event>>& inputs) {
    for (const auto& input : inputs) parts_.push_back(input.make_source());
  }

  SourceTraits traits() const override { return {.name = "partitions", .bounded = false}; }
  std::vector<Split> list_splits(const ListingContext& /*context*/) const override {
    std::vector<Split> splits;
    while (splits.size() < parts_.size()) splits.push_back({.id = std::to_string(splits.size())});
    return splits;
  }
  std::unique_ptr<SplitReader> open(const Split& split, const std::string& position,
                                    const ReaderContext& context) const override {
    return parts_.at(std::stoul(split.id))->open(split, position, context);
  }

 private:
  std::vector<std::shared_ptr<const Source>> parts_;
};

Stream<Event> tens(const Stream<Event>& events) { return window_sums(events.event_time(time_of), tumbling(10ms)); }

struct Topic : Harness {
  void open(Number parallelism, const Pipeline<>::Shape& shape) {
    set("parallelism.default", std::to_string(parallelism)).start([this, shape](Job& job) {
      shape(job.read(SourceOf<Event>{std::make_shared<Partitions>(parts)})).write(out);
    });
  }

  std::vector<TestInput<Event>> parts{input<Event>(), input<Event>()};
  TestOutput<Event> out;
};

TEST_CASE("the split that is furthest behind sets the watermark, also after a map") {
  Topic topic;
  topic.open(GENERATE(1, 2), [](auto& events) { return tens(events.map([](Event event) { return event; })); });
  topic.parts[0].push({"a", 1, 1});
  topic.parts[0].push({"a", 500, 1});
  topic.parts[1].push({"a", 9, 2});
  CHECK(topic.out.take().empty());
  topic.parts[1].push({"a", 10, 4});
  CHECK(topic.out.take() == Events{{"a", 0, 3}});
  topic.parts[1].end();
  CHECK(topic.out.take() == Events{{"a", 10, 4}});
}

TEST_CASE("a silent split stops holding back the watermark, even before its first record") {
  Topic topic;
  topic.open(GENERATE(1, 2), tens);
  topic.parts[0].push({"a", 1, 1});
  topic.advance(59s);
  topic.parts[0].push({"a", 25, 1});
  CHECK(topic.out.take().empty());
  topic.advance(2s);
  CHECK(topic.out.take() == Events{{"a", 0, 1}});

  topic.parts[1].push({"a", 26, 2});
  topic.parts[0].push({"a", 99, 1});
  CHECK(topic.out.take().empty());
  topic.parts[1].push({"a", 3, 8});
  topic.parts[1].push({"a", 30, 4});
  CHECK(topic.out.take() == Events{{"a", 20, 3}});
  CHECK(topic.counters().late_saved == 1);
}

TEST_CASE("the results of parallel windows are not late for the next window after a silence") {
  const EventTimeOptions options{.advance_after_silence = GENERATE(0min, 2min)};
  Pipeline pipeline(4);
  pipeline.open([&](auto& events) {
    const auto by_key = window_sums(events.event_time(time_of, 0ms, options), tumbling(10ms));
    return window_sums(by_key.map([](Event sum) { return sum.key = "all", sum; }), tumbling(10ms));
  });
  Events expected;
  for (Number at = 0; at < 5'000'000; at += 1'000'000) {
    for (Number key = 0; key < 20; ++key) pipeline.in.push({std::to_string(key), at, 1});
    pipeline.advance(3min);
    expected.push_back({"all", at, 20});
  }
  CHECK(pipeline.end() == expected);
}

TEST_CASE("a split that is far ahead pauses until the others catch up") {
  Topic topic;
  topic.set("pipeline.watermark-alignment.max-drift", "100ms");
  topic.open(1, [](auto& events) { return events.event_time(time_of); });
  topic.parts[0].push({"behind", 10});
  topic.parts[1].push({"ahead", 500});
  topic.parts[1].push({"ahead", 501});
  CHECK(topic.out.take().size() == 2);
  topic.parts[0].push({"behind", 450});
  CHECK(topic.out.take() == Events{{"behind", 450}, {"ahead", 501}});
}

/// Holds a stream up for as long as it is shut.
struct Valve {
  Stream<Event> on(const Stream<Event>& events) {
    const auto pass = [this](const Event& event, const AsyncResult<Event>& result) {
      is_shut ? void(held.emplace_back(event, result)) : result.complete(event);
    };
    return events.map_async(pass, {.capacity = 1, .timeout = Duration::max()});
  }
  void open() {
    is_shut = false;
    for (const auto& [event, result] : held) result.complete(event);
  }

  bool is_shut = true;
  std::vector<std::pair<Event, AsyncResult<Event>>> held;
};

TEST_CASE("back-pressure is not taken for silence") {
  Valve valve;
  Topic topic;
  const EventTimeOptions options{.advance_after_silence = GENERATE(0s, 5s)};
  topic.open(
      1, [&](auto& events) { return window_sums(valve.on(events.event_time(time_of, 0ms, options)), tumbling(10ms)); });
  for (Number at = 0; at < 100; ++at) topic.parts.at(at % 2 == 0 ? 0 : 1).push({"a", at, 1});
  topic.advance(10min);
  valve.open();
  topic.finish();
  CHECK(topic.out.take().size() == 10);
  CHECK(topic.counters().late_saved == 0);
}

TEST_CASE("after the input stops, the last window closes by the wall clock if the job asks for that") {
  Pipeline pipeline(2);
  pipeline.open([](auto& events) {
    return window_sums(events.event_time(time_of, 0ms, {.advance_after_silence = 5s}), tumbling(10s));
  });
  pipeline.push({{"a", 2000, 1}});
  if (GENERATE(false, true)) pipeline.restore(pipeline.snapshot());
  pipeline.advance(7s);
  CHECK(pipeline.out.take().empty());
  pipeline.advance(2s);
  CHECK(pipeline.out.take() == Events{{"a", 0, 1}});
}

TEST_CASE("a watermark that the wall clock has moved does not go back") {
  Pipeline pipeline;
  pipeline.open([](auto& events) { return events.event_time(time_of, 0ms, {.advance_after_silence = 1s}); });
  pipeline.push({{"a", 100}});
  pipeline.advance(5s);
  pipeline.in.push({"a", 200});
  pipeline.in.push({"a", 300});
  CHECK(pipeline.out.take_with_arrivals().back().second.watermark == from_millis(5099));
}

TEST_CASE("otherwise the last window waits for the end of the input") {
  Pipeline pipeline;
  pipeline.open(tens);
  pipeline.push({{"a", 2, 1}});
  pipeline.advance(1h);
  CHECK(pipeline.out.take().empty());
  CHECK(pipeline.end() == Events{{"a", 0, 1}});
}

TEST_CASE("a record stamped a day ahead is counted, and makes no other late") {
  Pipeline pipeline;
  pipeline.set("weir.max-timestamp-lead", "18h");
  pipeline.open(tens);
  CHECK(pipeline.push({{"a", 1, 1}, {"a", 86'400'000, 2}, {"a", 2, 4}, {"a", 10, 8}}) == Events{{"a", 0, 5}});
  CHECK(pipeline.counters().far_future == 1);
  CHECK(pipeline.end() == Events{{"a", 10, 8}, {"a", 86'400'000, 2}});
}

TEST_CASE("a stream may be out of order without bound") {
  Pipeline pipeline;
  pipeline.open([](auto& events) { return window_sums(events.event_time(time_of, Duration::max()), tumbling(10ms)); });
  CHECK(pipeline.push({{"a", 900, 1}, {"a", -900, 2}}).empty());
  CHECK(pipeline.end() == Events{{"a", -900, 2}, {"a", 900, 1}});
}

TEST_CASE("each of many files has its own watermark") {
  const TemporaryFolder folder;
  constexpr Number files = 70;
  for (Number file = 0; file < files; ++file) {
    std::string text = "key,at,value\n";
    for (Number at = 0; at < 40; ++at) text += "a," + std::to_string(at) + ",1\n";
    local_storage().create(folder / (std::to_string(file) + ".csv"))->append(text);
  }
  Harness harness;
  const TestOutput<Event> out;
  harness.set("execution.runtime-mode", "streaming").set("weir.batch-size", "7");
  harness.set("parallelism.default", GENERATE("1", "2"));
  harness.start([&](Job& job) { tens(job.read(csv_files<Event>(folder.path()))).write(out); });
  harness.finish();
  CHECK(out.take() ==
        Events{{"a", 0, 10 * files}, {"a", 10, 10 * files}, {"a", 20, 10 * files}, {"a", 30, 10 * files}});
}

TEST_CASE("windows follow the wall clock in ingestion time and in processing time") {
  const auto shape = GENERATE(as<Pipeline<>::Shape>(), &Stream<Event>::ingestion_time, std::identity(),
                              [](auto& events) { return events.event_time(time_of).processing_time(); });
  Pipeline pipeline(2);
  pipeline.open([&](auto& events) { return window_sums(shape(events), sliding(2s, 1s)); });
  pipeline.advance(1500ms);
  pipeline.push({{"a", 777'777, 1}});
  pipeline.advance(499ms);
  CHECK(pipeline.push({{"a", 0, 2}}).empty());
  pipeline.advance(1ms);
  CHECK(pipeline.push({{"a", 0, 4}}) == Events{{"a", 0, 3}});
  CHECK(pipeline.end() == Events{{"a", 1000, 7}, {"a", 2000, 4}});
}

TEST_CASE("a union needs timestamps on both sides or on neither") {
  CHECK_THROWS_WITH(run({}, [](auto& events) { return events.union_with(events.event_time(time_of)); }),
                    Contains("only one side"));
}

TEST_CASE("behind an exchange, an event_time subtask that gets no records stops holding the watermark back") {
  Pipeline pipeline(2);
  pipeline.open(
      [](auto& in) { return window_sums(in.key_by(&Event::key).partitioned().event_time(time_of), tumbling(10ms)); });
  CHECK(pipeline.push({{"a", 1, 1}, {"a", 15, 2}}).empty());
  pipeline.advance(40s);
  CHECK(pipeline.push({{"a", 16, 4}}).empty());
  pipeline.advance(40s);
  CHECK(pipeline.push({{"a", 25, 8}}) == Events{{"a", 0, 1}, {"a", 10, 6}});
}

}  // namespace
}  // namespace weir::test
