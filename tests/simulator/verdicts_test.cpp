// The simulator finds planted faults, tells them from jobs that have several right results, and refuses what it
// cannot run.
#include "tests/core/fixtures.hpp"
#include "tests/simulator/events.hpp"
#include "weir/testkit/rows.hpp"

namespace weir::test {
namespace {

using Catch::Contains;

enum class Flaw : std::uint8_t { none, commits_early, does_not_sync, rewrites, is_outside };

/// A user's sink: a file of values for each checkpoint.
class ValueSink final : public Sink {
 public:
  explicit ValueSink(Flaw flaw) : flaw_(flaw) {}

  SinkTraits traits() const override {
    using enum SinkTraits::Effect;
    return {.name = "values", .effect = flaw_ == Flaw::is_outside ? outside : storage, .folder = "/values"};
  }
  std::unique_ptr<SinkWriter> open(const SinkContext& context) const override {
    if (flaw_ == Flaw::is_outside) throw std::logic_error("an outside sink was opened");
    return std::make_unique<Writer>(context, flaw_);
  }
  void commit(Environment& environment, const std::vector<std::string>& names) const override {
    Storage& storage = environment.storage();
    for (const std::string& name : names) {
      if (!storage.stat("/values/." + name)) continue;
      storage.rename("/values/." + name, flaw_ == Flaw::rewrites ? "/values/part-all" : "/values/" + name);
    }
    storage.sync_folder("/values");
  }

 private:
  struct Writer final : SinkWriter {
    Writer(const SinkContext& given, Flaw planted) : context(given), flaw(planted) {}

    void write(Batch& batch) override {
      for (const Event& event : batch.rows.as<Event>()) lines += std::to_string(event.value) + "\n";
    }
    Prepared prepare(const Barrier& barrier) override {
      const std::string name =
          "part-" + context.attempt + "-" + std::to_string(context.subtask) + "-" + std::to_string(barrier.checkpoint);
      Storage& storage = context.environment.storage();
      storage.create_folders("/values");
      const auto file = storage.create((flaw == Flaw::commits_early ? "/values/" : "/values/.") + name);
      file->append(std::exchange(lines, {}));
      if (flaw != Flaw::does_not_sync) file->sync();
      storage.sync_folder("/values");
      return {{name}};
    }

    const SinkContext& context;
    Flaw flaw;
    std::string lines;
  };

  Flaw flaw_;
};

/// A user's source of 100 events, whose position is off by `error`. It may wait for ever once it has been restored.
struct CountingSource final : Source {
  struct Reader final : SplitReader {
    ReadStatus read(SourceOutput& out) override {
      if (is_stuck) return ReadStatus::caught_up();
      if (next >= 100) return ReadStatus::finished();
      out.emit(Event{"k", {}, next++});
      return ReadStatus::more();
    }
    std::string position() const override { return std::to_string(next + error); }

    std::int64_t next = 0;
    std::int64_t error = 0;
    bool is_stuck = false;
  };

  SourceTraits traits() const override { return {.name = "counting"}; }
  std::vector<Split> list_splits(const ListingContext& /*context*/) const override { return {{.id = "all"}}; }
  std::unique_ptr<SplitReader> open(const Split& /*split*/, const std::string& position,
                                    const ReaderContext& /*context*/) const override {
    auto reader = std::make_unique<Reader>();
    reader->next = position.empty() ? 0 : std::stoll(position);
    reader->error = error;
    reader->is_stuck = sticks && !position.empty();
    return reader;
  }

  std::int64_t error = 0;
  bool sticks = false;
};

Stream<Event> read_counting(Job& job, std::int64_t error, bool sticks = false) {
  auto source = std::make_shared<CountingSource>();
  source->error = error;
  source->sticks = sticks;
  return job.read(SourceOf<Event>{source});
}

struct CountsInMember {
  std::int64_t seen = 0;

  void on_record(const Event& event, Context<Event>& context) { context.emit({event.key, event.at, ++seen}); }
};

/// The running totals depend on how the two inputs interleave.
Stream<Event> racing_totals(Job& job, std::int64_t position_error = 0) {
  return read_counting(job, 0).union_with(read_counting(job, position_error)).key_by(&Event::key).sum(&Event::value);
}

std::function<void(Job&)> writing_values(Flaw flaw) {
  return [flaw](Job& job) { timed_events(job).write(AnySink{std::make_shared<ValueSink>(flaw)}); };
}

/// Requires that some seed fails, and that all failures have this verdict. Returns the report.
std::string require_verdict(Verdict verdict, const std::function<void(Job&)>& build, SimulationOptions options = {}) {
  options.nodes = options.nodes.value_or(0);
  const SimulationReport report = simulate(build, options);
  INFO(report.text());
  REQUIRE(!report.failures.empty());
  REQUIRE(std::ranges::count(report.failures, verdict, &SeedResult::verdict) == std::ssize(report.failures));
  return report.text();
}

TEST_CASE("a user's sink runs on the simulated disk, and an outside sink is never opened") {
  require_exactly_once(writing_values(GENERATE(Flaw::none, Flaw::is_outside)));
}

TEST_CASE("a sink that commits early repeats rows") {
  CHECK_THAT(require_verdict(Verdict::data_fault, writing_values(Flaw::commits_early)),
             Contains("repeated in 'values'") && Contains("FAULT: "));
}

TEST_CASE("a cluster's seeds get the same verdicts") {
  require_verdict(Verdict::data_fault, writing_values(Flaw::commits_early), {.seeds = 40, .nodes = 2});
  const auto racing = [](Job& job) { racing_totals(job).write(print()); };
  require_verdict(Verdict::depends_on_order, racing, {.seeds = 5, .nodes = 2});
}

TEST_CASE("a sink that does not sync is caught by a power cut") {
  CHECK_THAT(require_verdict(Verdict::data_fault, writing_values(Flaw::does_not_sync)),
             Contains("missing from 'values'") && Contains("not synced"));
}

TEST_CASE("a committed file must not change") {
  CHECK_THAT(require_verdict(Verdict::data_fault, writing_values(Flaw::rewrites)),
             Contains("/values/part-all changed"));
}

TEST_CASE("skipped alignment is a data fault") {
  const auto build = [](Job& job) {
    timed_events(job, 1).union_with(timed_events(job, 2)).key_by(&Event::key).partitioned().write(print());
  };
  require_exactly_once(build);
  CHECK_THAT(require_verdict(Verdict::data_fault, build, {.planted = {.skip_alignment = true}}), Contains("repeated"));
}

TEST_CASE("counting in a plain member is a data fault, also where the count depends on the parallelism") {
  require_verdict(Verdict::data_fault,
                  [](Job& job) { read_counting(job, 0).process(CountsInMember{}).write(print()); });
  const auto keyed = [](Job& job) { timed_events(job).key_by(&Event::key).process(CountsInMember{}).write(print()); };
  const char* const mode = GENERATE("streaming", "batch");
  CHECK(simulate(keyed, {.seeds = 20, .options = {{"execution.runtime-mode", mode}}}).verdict() == Verdict::data_fault);
}

TEST_CASE("a wrong position is a data fault, also in a job that depends on order") {
  CHECK_THAT(require_verdict(Verdict::data_fault, [](Job& job) { read_counting(job, 1).write(print()); }),
             Contains("missing") && !Contains("repeated in"));
  const SimulationReport report = simulate([](Job& job) { racing_totals(job, -1).write(print()); }, {.seeds = 20});
  REQUIRE(report.verdict() == Verdict::data_fault);
  CHECK_THAT(report.text(), Contains("records read is 200"));
}

TEST_CASE("a job with several right results is not said to lose data") {
  require_verdict(Verdict::depends_on_order, [](Job& job) { racing_totals(job).write(print()); });
  const auto subtask = [](const Event& /*event*/, Context<std::uint32_t>& context) { context.emit(context.subtask()); };
  const auto by_subtask = [&](Job& job) { timed_events(job).key_by(&Event::key).process(subtask).write(print()); };
  require_verdict(Verdict::depends_on_parallelism, by_subtask);
  require_exactly_once(by_subtask, {.options = {{"parallelism.default", "1"}}});
  require_verdict(Verdict::depends_on_clock, [](Job& job) {
    read_counting(job, 0).key_by(&Event::key).window(tumbling(100ms)).aggregate(count()).write(print());
  });
  std::int64_t outside = 0;
  require_verdict(Verdict::unrepeatable, [&](Job& job) {
    read_counting(job, 0).map([&](const Event& /*event*/) { return ++outside; }).write(print());
  });
}

TEST_CASE("a hang says what is waiting") {
  const auto build = [](Job& job) { read_counting(job, 0, true).write(print()); };
  CHECK_THAT(require_verdict(Verdict::does_not_finish, build, {.seeds = 5}),
             Contains("hangs") && Contains("'counting") && Contains("to finish"));
}

TEST_CASE("a seed alone replays exactly as it ran among others") {
  const auto build =
      GENERATE(writing_values(Flaw::commits_early), std::function([](Job& job) { racing_totals(job).write(print()); }));
  std::vector<SeedResult> results;
  simulate(build, {.seeds = 6, .on_seed = [&](const SeedResult& result) { results.push_back(result); }});
  REQUIRE(results.size() == 6);
  CHECK(results[0].trace != results[1].trace);
  for (const SeedResult& result : std::span(results).last(2)) {
    const auto compare = [&](const SeedResult& again) { CHECK(again.text() == result.text()); };
    simulate(build, {.seeds = 1, .first_seed = result.seed, .on_seed = compare});
  }
}

TEST_CASE("a live source needs a stand-in") {
  const TemporaryFolder folder;
  local_storage().create(folder / "lines")->append("a\nb\nc\n");
  const auto piped = [](Job& job) { job.read(text_lines("-")).name("typed").write(print()); };
  CHECK_THROWS_WITH(simulate(piped), Contains("'typed' is live") && Contains("--stand-in 'typed=FILE'"));
  CHECK_THROWS_WITH(simulate(piped, {.stand_ins = {{"other", folder / "lines"}}}), Contains("it has 'typed'"));
  require_exactly_once(piped, {.stand_ins = {{"typed", folder / "lines"}}});
  require_exactly_once(
      [](Job& job) { job.read(csv_files<Event>("-")).stand_in(collection(events(1))).write(print()); });
}

TEST_CASE("what cannot be simulated is refused by name") {
  const auto same = [](const Event& event) { return event; };
  CHECK_THROWS_WITH(simulate([&](Job& job) { timed_events(job).map_async(same).name("geocode").write(print()); }),
                    Contains("'geocode' calls an outside service") && Contains(".stand_in("));
  auto endless = generator([](std::int64_t index) { return index; });
  const auto read_endless = [&](Job& job) { job.read(endless).name("ticks").write(print()); };
  CHECK_THROWS_WITH(simulate(read_endless), Contains("'ticks' has not ended after 1,000,000 records"));
  endless.per_second(0.001);
  CHECK_THROWS_WITH(simulate(read_endless), Contains("'ticks' keeps waiting"));
  const auto fail = [](const Event& /*event*/) -> Event { throw std::runtime_error("boom"); };
  CHECK_THROWS_WITH(simulate([&](Job& job) { timed_events(job).map(fail).write(print()); }),
                    Contains("even without faults") && Contains("boom"));
}

TEST_CASE("rows are equal up to the rounding of floating-point numbers") {
  const auto same = [](const Rows& a, const Rows& b) { return same_rows({{"sink", a}}, {{"sink", b}}); };
  CHECK(same({"a,0.30000000000000004", "b,640"}, {"a,0.3", "b,639.9999999999"}));
  CHECK(same({"1.0,3", "1.0000000000001,2"}, {"1.0,2", "1.0000000000001,3"}));
  CHECK(!same({"1.0"}, {"1.00000001"}));
  CHECK(!same({"1.5"}, {"-1.5"}));
  CHECK(!same({"9007199254740992"}, {"9007199254740993"}));
  CHECK(!same({"1e9999"}, {"2e9999"}));
  CHECK(describe_difference({{"s", {"a", "b"}}}, {{"s", {"b", "b", "c"}}}) ==
        Rows{"1 row missing from 's':", "  a", "1 row repeated in 's':", "  b", "1 row unexpected in 's':", "  c"});
}

}  // namespace
}  // namespace weir::test
