// Process functions: timers, two inputs, broadcast rules, and every kind of state.
#include "tests/operators/jobs.hpp"

namespace weir::test {
namespace {

/// Puts each value into every kind of keyed state, and reports what they all held before.
struct Everything {
  explicit Everything(TimeToLive ttl = {}) : total("total", ttl), list("list", ttl), map("map", ttl) {}

  void on_record(const Event& event, Context<std::string>& context) {
    std::string held = std::to_string(total.get().value_or(0)) + " ";
    for (const Number value : list.get()) held += std::to_string(value);
    for (const auto& [value, is_odd] : map.entries()) held += " " + std::to_string(value) + (is_odd ? "o" : "e");
    context.emit(held);
    if (event.value == 0) return total.clear(), list.clear(), map.clear();
    total.update([&](Number& sum) { sum += event.value; });
    list.add(event.value);
    map.put(event.value, event.value % 2 == 1);
  }

  ValueState<Number> total;
  ListState<Number> list;
  MapState<Number, bool> map;
};

TEST_CASE("value, list and map state belong to their key, and survive rescaling") {
  Pipeline<std::string> pipeline(2);
  pipeline.open([](auto& events) { return events.key_by(&Event::key).process(Everything()); });
  CHECK(pipeline.push({{"a", 0, 3}, {"b", 0, 5}, {"a", 0, 2}}) == Lines{"0 ", "0 ", "3 3 3o"});
  const Harness::Snapshot snapshot = pipeline.snapshot();
  pipeline.set("parallelism.default", "3").restore(snapshot);
  CHECK(pipeline.push({{"a", 0, 0}, {"a", 0, 1}, {"b", 0, 1}}) == Lines{"5 32 2e 3o", "0 ", "5 5 5o"});
}

std::uint64_t bytes_in(Storage& storage, const std::string& folder) {
  std::uint64_t bytes = 0;
  for (const FileInfo& file : storage.list(folder)) bytes += file.size;
  return bytes;
}

TEST_CASE("state expires in either time domain") {
  const TimeDomain domain = GENERATE(TimeDomain::event, TimeDomain::processing);
  Pipeline<std::string> pipeline;
  pipeline.open([=](auto& in) {
    return in.event_time(time_of).key_by(&Event::key).process(Everything({10s, domain}));
  });
  const auto push_at = [&](Duration time, const std::string& key, Number value) {
    if (domain == TimeDomain::processing) pipeline.advance(Timestamp(time) - pipeline.now());
    return pipeline.push({{key, domain == TimeDomain::event ? time.count() : 0, value}}).at(0);
  };
  SECTION("item by item") {
    push_at(0s, "a", 1);
    CHECK(push_at(9999ms, "a", 2) == "1 1 1o");
    CHECK(push_at(10s, "a", 4) == "3 2 2e");
    CHECK(push_at(17s, "a", 6) == "7 24 2e 4e");
    CHECK(push_at(27s, "a", 8) == "0 ");
    CHECK(push_at(28s, "a", 8) == "8 8 8e");
  }
  SECTION("and its space is freed") {
    const auto size_after = [&](Number first_round, Number rounds) {
      for (Number round = first_round; round < first_round + rounds; ++round) {
        for (Number key = 0; key < 100; ++key) push_at(round * 20s, std::to_string(round * 100 + key), 1);
      }
      return bytes_in(pipeline.storage(), pipeline.snapshot().folder);
    };
    const std::uint64_t one_round = size_after(0, 1);
    CHECK(size_after(1, 20) < 6 * one_round);
  }
}

TEST_CASE("a write that is out of order does not shorten a value's life") {
  Pipeline<std::string> pipeline;
  pipeline.open([](auto& events) {
    return events.event_time(time_of, 1s).key_by(&Event::key).process(Everything({30ms, TimeDomain::event}));
  });
  CHECK(pipeline.push({{"a", 100, 1}, {"a", 50, 1}, {"a", 101, 1}}).back() == "2 1 1o");
}

/// Sets a processing-time timer `value` milliseconds ahead, and again each time that it fires.
struct Ticker {
  static void on_record(const Event& event, Context<Event>& context) {
    const Timestamp time = context.now() + Duration{std::abs(event.value)};
    event.value > 0 ? context.set_processing_timer(time) : context.delete_processing_timer(time);
  }
  static void on_processing_timer(Timestamp time, const std::string& key, Context<Event>& context) {
    context.emit({key, to_millis(time)});
    context.set_processing_timer(time + 1h);
  }
  static void on_end(Context<Event>& context) { context.emit({"end"}); }
};

TEST_CASE("processing-time timers fire by the clock, survive a restore, and fire once more at the end") {
  Pipeline pipeline;
  pipeline.open([](auto& events) { return events.key_by(&Event::key).process(Ticker()); });
  pipeline.push({{"a", 0, 500}, {"a", 0, 500}, {"b", 0, 300}, {"b", 0, -300}});
  pipeline.advance(499ms);
  pipeline.restore(pipeline.snapshot());
  CHECK(pipeline.out.take().empty());
  pipeline.advance(1ms);
  CHECK(pipeline.out.take() == Events{{"a", 500}});
  CHECK(pipeline.end() == Events{{"a", 3'600'500}, {"end"}});
}

TEST_CASE("misused state and timers say what is missing") {
  const Events one{{"a", 0, 1}};
  CHECK_THROWS_WITH(run<std::string>(one, [](auto& in) { return in.process(Everything()); }), Contains("key_by"));
  const auto no_key = [](const Event&, Context<Event>& context) { context.delete_timer({}); };
  CHECK_THROWS_WITH(run(one, [&](auto& in) { return in.process(no_key); }), Contains("key_by"));
  CHECK_THROWS_WITH(run<std::string>(one,
                                     [](auto& in) {
                                       return in.key_by(&Event::key).process(Everything({1s, TimeDomain::event}));
                                     }),
                    Contains("event_time"));
  const auto no_handler = [](const Event&, Context<Event>& context) { context.set_timer(context.timestamp()); };
  CHECK_THROWS_WITH(run(one, [&](auto& in) { return in.key_by(&Event::key).process(no_handler); }),
                    Contains("on_timer"));
}

/// Adds the latest value of the second input to each record of the first.
struct AddLatest {
  void on_first(const Event& event, Context<Number>& context) const {
    context.emit(event.value + latest.get().value_or(0));
  }
  void on_second(const Event& event, Context<Number>& /*context*/) { latest.set(event.value); }

  ValueState<Number> latest{"latest"};
};

TEST_CASE("two keyed inputs share their state") {
  Pipeline<Number> pipeline(3);
  const auto second = pipeline.input<Event>();
  pipeline.start([&](Job& job) {
    const auto first = job.read(pipeline.in).key_by(&Event::key);
    first.connect(job.read(second).key_by(&Event::key)).process(AddLatest()).write(pipeline.out);
  });
  second.push({"a", 0, 100});
  CHECK(pipeline.push({{"a", 0, 1}, {"b", 0, 2}}) == std::vector<Number>{101, 2});
}

/// Multiplies each value by the rule for its key.
struct Scale {
  void on_record(Event event, Context<Event>& context) {
    if (event.value < 0) factors.erase(event.key);
    event.value *= factors.get(event.key).value_or(0);
    context.emit(event);
  }
  void on_broadcast(const Event& rule, Context<Event>& /*context*/) { factors.put(rule.key, rule.value); }

  BroadcastState<std::string, Number> factors{"factors"};
};

struct Ruled : Pipeline<> {
  Ruled(bool loads_first, bool bounded) : Pipeline(3, {.bounded = bounded}), rules(input<Event>({.bounded = bounded})) {
    start([=, this](Job& job) {
      const auto all = job.read(rules).broadcast().name("rules");
      const auto events = job.read(in).event_time(time_of).key_by(&Event::key);
      window_sums(events.connect(loads_first ? all.loaded_first() : all).process(Scale()), tumbling(10ms)).write(out);
    });
  }

  TestInput<Event> rules;
};

TEST_CASE("broadcast rules reach every subtask, and hold no watermark back") {
  Ruled job(false, false);
  job.push({{"a", 0, 1}});
  for (const char* key : {"a", "b", "c", "d"}) job.rules.push({key, 0, 10});
  const Harness::Snapshot snapshot = job.snapshot();
  job.set("parallelism.default", "5").restore(snapshot);
  CHECK(sorted(job.push({{"b", 1, 2}, {"c", 1, 3}, {"d", 1, 4}, {"a", 10, 1}})) ==
        Events{{"a", 0, 0}, {"b", 0, 20}, {"c", 0, 30}, {"d", 0, 40}});
  CHECK_THROWS_WITH(job.push({{"a", 11, -1}}), Contains("only in on_broadcast"));
}

TEST_CASE("records wait for rules that are loaded first") {
  Ruled job(true, false);
  CHECK(job.push({{"a", 1, 1}, {"b", 2, 2}, {"a", 10, 1}}).empty());
  job.rules.push({"a", 0, 10});
  if (GENERATE(false, true)) job.restore(job.snapshot());
  const Duration loading = GENERATE(10s, 100s);
  for (Duration waited{}; waited < loading; waited += 10s) job.rules.push({"b", 0, 100}), job.advance(10s);
  GENERATE(false, true) ? job.rules.end() : job.advance(1min);
  CHECK(sorted(job.out.take()) == Events{{"a", 0, 10}, {"b", 0, 200}});
  CHECK(job.end() == Events{{"a", 10, 10}});
}

TEST_CASE("records that wait for rules hold the watermark back, even if their source is idle") {
  Pipeline pipeline;
  const auto rules = pipeline.input<Event>();
  const auto others = pipeline.input<Event>();
  pipeline.start([&](Job& job) {
    const auto all = job.read(rules).broadcast().loaded_first();
    const auto scaled = job.read(pipeline.in).event_time(time_of).connect(all).process(Scale());
    window_sums(scaled.union_with(job.read(others).event_time(time_of)), tumbling(10ms)).write(pipeline.out);
  });
  pipeline.push({{"a", 1, 2}});
  others.push({"b", 50, 1});
  for (int round = 0; round < 3; ++round) rules.push({"a", 0, 10}), pipeline.advance(30s);
  rules.end();
  CHECK(pipeline.out.take() == Events{{"a", 0, 20}});
}

TEST_CASE("in batch mode, rules without timestamps come before all records") {
  Ruled job(GENERATE(false, true), true);
  job.push({{"a", 1, 2}});
  job.in.end();
  job.rules.push({"a", 0, 10});
  CHECK(job.end() == Events{{"a", 0, 20}});
}

/// Keeps all values until the end.
struct Hoard {
  void on_record(const Event& event, Context<Number>& /*context*/) { values.add(event.value); }
  void on_end(Context<Number>& context) {
    for (const Number value : values.items()) context.emit(value);
    context.emit(0);
  }

  OperatorState<Number> values{"values"};
};

TEST_CASE("operator state is dealt out anew when the parallelism changes") {
  Pipeline<Number> pipeline(2);
  pipeline.open([](auto& events) { return events.rebalance().process(Hoard()); });
  pipeline.push({{"", 0, 1}, {"", 0, 2}, {"", 0, 3}});
  const Harness::Snapshot snapshot = pipeline.snapshot();
  pipeline.set("parallelism.default", GENERATE("1", "4")).restore(snapshot);
  std::vector<Number> values = pipeline.end();
  std::erase(values, 0);
  CHECK(sorted(values) == std::vector<Number>{1, 2, 3});
}

TEST_CASE("on_end does not come again after a restore from a checkpoint that followed it") {
  Harness harness;
  const auto events = harness.input<Event>();
  const auto endless = harness.input<Event>();
  const TestOutput<Number> out;
  const auto at_parallelism = [&](std::uint32_t parallelism) {
    return [&, parallelism](Job& job) {
      job.read(events).process(Hoard()).parallelism(parallelism).write(out);
      job.read(endless).write(TestOutput<Event>());
    };
  };
  harness.start(at_parallelism(2));
  events.push({"", 0, 7});
  events.end();
  CHECK(sorted(out.take()) == std::vector<Number>{0, 0, 7});
  harness.restore(harness.snapshot(), at_parallelism(GENERATE(1U, 2U, 3U)));
  harness.restore(harness.snapshot());
  harness.finish();
  CHECK(out.take().empty());
}

}  // namespace
}  // namespace weir::test
