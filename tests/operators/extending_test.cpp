// Calls to outside services, and a user's own source, sink and operator.
#include <map>

#include "tests/operators/jobs.hpp"

namespace weir::test {
namespace {

using Numbers = std::vector<Number>;

/// A job that calls a service which answers only when the test says so.
struct Calling : Pipeline<Number> {
  explicit Calling(AsyncOptions options, bool has_fallback = false) {
    open([=, this](const Stream<Event>& events) {
      const auto call = [this](const auto& event, AsyncResult<Number> result) { calls.emplace(event.value, result); };
      const auto results = events.event_time(time_of).map_async(call, options).name("lookup");
      return has_fallback ? results.on_timeout([](const Event& event) { return -event.value; }) : results;
    });
  }

  Numbers answer(Number value) {
    at_once([&] { calls.at(value).complete(value); });
    return out.take();
  }

  std::map<Number, AsyncResult<Number>> calls;
};

TEST_CASE("ordered calls emit in order, and no more are under way than the capacity") {
  Calling job({.capacity = 2});
  job.push({{"", 0, 1}, {"", 0, 2}, {"", 0, 3}, {"", 0, 4}});
  CHECK(job.answer(2).empty());
  CHECK(job.calls.size() == 2);
  CHECK(job.answer(1) == Numbers{1, 2});
  job.calls.at(3).skip();
  CHECK(job.answer(4) == Numbers{4});
}

TEST_CASE("unordered results overtake each other, but never a watermark") {
  Calling job({.ordered = false});
  job.push({{"", 5, 1}});
  job.answer(1);
  job.push({{"", 5, 2}, {"", 9, 3}, {"", 9, 4}});
  CHECK(job.answer(4).empty());
  CHECK(job.answer(3) == Numbers{3});
  CHECK(job.out.watermark() == from_millis(4));
  CHECK(job.answer(2) == Numbers{2, 4});
  CHECK(job.out.watermark() == from_millis(8));
}

TEST_CASE("a call that times out gives its fallback") {
  Calling job({.timeout = 2s}, true);
  job.push({{"", 0, 1}});
  job.advance(1999ms);
  CHECK(job.out.take().empty());
  job.advance(1ms);
  CHECK(job.answer(1) == Numbers{-1});
}

TEST_CASE("a call that fails, or times out with no fallback, fails the job") {
  Calling job({.timeout = 2s});
  job.push({{"", 0, 1}});
  SECTION("timeout") { CHECK_THROWS_WITH(job.advance(2s), Contains("'lookup'") && Contains("no answer within 2s")); }
  SECTION("failure") {
    job.calls.at(1).fail("refused");
    CHECK_THROWS_WITH(job.finish(), Contains("operator 'lookup': refused"));
  }
}

TEST_CASE("a blocking function is called in the background") {
  const auto lookup = [](const Event& event) {
    return event.value >= 0 ? event.value : throw std::range_error("negative");
  };
  Events events;
  Numbers expected;
  for (Number n = 0; n < 300; ++n) events.push_back({"", 0, expected.emplace_back(n)});
  CHECK(run<Number>(events, [&](auto& in) { return in.map_async(lookup); }) == expected);
  const Numbers unordered = run<Number>(events, [&](auto& in) { return in.map_async(lookup, {.ordered = false}); });
  CHECK(sorted(unordered) == expected);
  CHECK_THROWS_WITH(run<Number>({{"", 0, -1}}, [&](auto& in) { return in.map_async(lookup); }), Contains("negative"));
  CHECK(run<Number>({{"", 7, -1}}, [&](auto& in) { return in.map_async(lookup).stand_in(&Event::at); }) == Numbers{7});
}

TEST_CASE("blocking calls that hang take no more than twice the capacity in threads") {
  ManualEnvironment environment;
  BlockingCalls calls({.capacity = 3});
  int started = 0;
  for (int round = 1; round <= 2; ++round) {
    for (int i = 0; i < 100; ++i) calls.start(environment, nullptr, [&] { ++started; });
    environment.run_works();
    CHECK(started == 6 * round);
  }
}

/// Counts down from 3, one number a second.
struct Countdown final : Source {
  struct Reader final : SplitReader {
    Reader(Number first, Environment& environment) : next(first), environment(environment) {}

    ReadStatus read(SourceOutput& out) override {
      if (environment.steady_now() < due) return ReadStatus::caught_up(due);
      out.emit(next--);
      due = environment.steady_now() + 1s;
      return next == 0 ? ReadStatus::finished() : ReadStatus::more();
    }
    std::string position() const override { return std::to_string(next); }

    Number next;
    Environment& environment;
    Instant due;
  };

  SourceTraits traits() const override { return {.name = "countdown", .bounded = false}; }
  std::vector<Split> list_splits(const ListingContext& /*context*/) const override { return {{.id = "only"}}; }
  std::unique_ptr<SplitReader> open(const Split& /*split*/, const std::string& position,
                                    const ReaderContext& context) const override {
    return std::make_unique<Reader>(position.empty() ? 3 : std::stol(position), context.environment);
  }
};

/// Commits numbers by appending them to a text, unless they are there.
struct Ledger final : Sink {
  struct Writer final : SinkWriter {
    void write(Batch& batch) override {
      for (const Number number : batch.rows.as<Number>()) pending.push_back("[" + std::to_string(number) + "]");
    }
    Prepared prepare(const Barrier& /*barrier*/) override { return {std::exchange(pending, {})}; }

    Lines pending;
  };

  SinkTraits traits() const override { return {.name = "ledger"}; }
  std::unique_ptr<SinkWriter> open(const SinkContext& /*context*/) const override { return std::make_unique<Writer>(); }
  void commit(Environment& /*environment*/, const Lines& prepared) const override {
    for (const std::string& item : prepared) text += text.find(item) == std::string::npos ? item : "";
  }

  mutable std::string text;
};

/// Emits the running total of its subtask.
class RunningTotal final : public Operator {
 public:
  explicit RunningTotal(OperatorContext& context)
      : Operator(context), total_(context.state().list("total", type_of<Number>(), Scope::split)) {}

  void open() override { total_.resize(1); }
  void on_batch(Batch batch) override {
    for (Number& number : batch.rows.as<Number>()) number = total_.as<Number>()[0] += number;
    context().emit(std::move(batch));
  }

 private:
  Column& total_;
};

/// Each record arrives just as the read before it ends.
struct JustMissed final : Source {
  struct Reader final : SplitReader {
    explicit Reader(const ReaderContext& reader_context) : context(reader_context) {}

    ReadStatus read(SourceOutput& out) override {
      out.emit(next++);
      if (next <= 3) context.wake();
      return ReadStatus::caught_up();
    }
    std::string position() const override { return "-"; }

    const ReaderContext& context;
    Number next = 1;
  };

  SourceTraits traits() const override { return {.name = "just missed", .bounded = false}; }
  std::vector<Split> list_splits(const ListingContext& /*context*/) const override { return {{.id = "only"}}; }
  std::unique_ptr<SplitReader> open(const Split& /*split*/, const std::string& /*position*/,
                                    const ReaderContext& context) const override {
    return std::make_unique<Reader>(context);
  }
};

TEST_CASE("a wake that comes during a read is not lost") {
  Harness harness;
  TestOutput<Number> out;
  harness.start([&](Job& job) { job.read(SourceOf<Number>{std::make_shared<JustMissed>()}).write(out); });
  CHECK(out.take() == Numbers{1, 2, 3});
}

TEST_CASE("a user's own source, operator and sink are exactly once") {
  Harness harness;
  const auto ledger = std::make_shared<Ledger>();
  harness.start([&](Job& job) {
    job.read(SourceOf<Number>{std::make_shared<Countdown>()})
        .transform<Number>([](OperatorContext& context) { return std::make_unique<RunningTotal>(context); })
        .write(AnySink{ledger});
  });
  CHECK(ledger->text.empty());
  const Harness::Snapshot snapshot = harness.snapshot();
  harness.advance(1s);
  CHECK(ledger->text == "[3]");
  harness.restore(snapshot);
  harness.finish();
  CHECK(ledger->text == "[3][5][6]");
}

}  // namespace
}  // namespace weir::test
