// Seeded property tests: slices, combiners, listed records and thinned watermarks give what a naive model gives.
#include <map>
#include <random>

#include "tests/operators/jobs.hpp"

namespace weir::test {
namespace {

constexpr Number hour = 3'600'000;

/// Windows as their definition has them, in milliseconds.
struct Shape {
  Number size;
  Number slide;
  Number offset;
  std::optional<TimeZone> zone;

  WindowGrid grid() const {
    const WindowGrid plain = sliding(Duration{size}, Duration{slide}).offset(Duration{offset});
    return zone ? plain.in_zone(zone->name()) : plain;
  }
  /// Each as its start and end.
  std::vector<std::pair<Number, Number>> windows_of(Number at) const {
    const auto instant = [&](Number local) { return zone ? to_millis(zone->to_instant(from_millis(local))) : local; };
    std::vector<std::pair<Number, Number>> windows;
    for (Number index = (at - offset - size) / slide - 2; index <= (at - offset) / slide + 2; ++index) {
      const Number start = instant(offset + index * slide);
      const Number end = instant(offset + index * slide + size);
      if (start <= at && at < end) windows.emplace_back(start, end);
    }
    return windows;
  }
};

/// Adds each record to each of its windows that the watermark has not closed.
struct Model {
  void add(const Event& event, Number watermark) {
    bool is_taken = false;
    for (const auto& [start, end] : shape.windows_of(event.at)) {
      if (end - 1 <= watermark) continue;
      sums[{event.key, start, end}] += event.value;
      is_taken = true;
    }
    if (!is_taken && event.at <= watermark) late.push_back(event);
  }
  Events closed_by(Number watermark) const {
    Events results;
    for (const auto& [window, total] : sums) {
      const auto& [key, start, end] = window;
      if (end - 1 <= watermark) results.push_back({key, start, total});
    }
    return results;
  }

  Shape shape;
  std::map<std::tuple<std::string, Number, Number>, Number> sums;
  Events late;
};

void add_up(const std::string& key, const Window& window, std::span<const Event> events, Collector<Event>& out) {
  Event total{key, to_millis(window.start), 0};
  for (const Event& event : events) total.value += event.value;
  out.emit(total);
}

class Trial {
 public:
  explicit Trial(std::uint64_t seed, bool keeps_records = false)
      : random_(seed), harness_(seed), keeps_records_(keeps_records) {}

  Number between(Number low, Number high) { return std::uniform_int_distribution(low, high)(random_); }

  Shape any_shape() {
    const Number slide = between(1, 30);
    const std::array sizes{slide, slide * between(2, 4), between(slide, 90), between(1, slide)};
    if (between(0, 4) > 0) return {sizes.at(random_() % sizes.size()), slide, between(-40, 40)};
    const std::array zones{"Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "America/Havana"};
    return {24 * hour * between(1, 3), 24 * hour * between(1, 2), between(0, 6) * hour / 2,
            TimeZone(zones.at(random_() % zones.size()))};
  }

  /// Each of `inputs` has its own watermark. With several, nothing is late, since that would depend on their race.
  void run(const Shape& shape, Number inputs, Number rows, Number keys, Number rows_in_slide) {
    const Number delay = between(0, 2 * shape.slide);
    const Number disorder = inputs > 1 ? delay : delay + between(0, 2 * shape.size);
    start(shape, inputs, delay);
    Model model{shape};
    std::vector<Number> watermarks(inputs_.size(), INT64_MIN);
    // Zones change their clocks in the weeks after this.
    const Number origin = shape.zone ? 1'507'000'000'000 : -5 * shape.slide;
    for (Number row = 0; row < rows;) {
      harness_.at_once([&] {
        for (const Number end = std::min(rows, row + between(1, rows / 4)); row < end; ++row) {
          const Number at = origin + row * shape.slide / rows_in_slide - between(0, disorder);
          const Number key = between(1, keys);
          const Event event{std::string(key % 3 == 0 ? 20 : 0, 'k') + std::to_string(key), at, between(-99, 99)};
          const std::size_t input = random_() % inputs_.size();
          inputs_[input].push(event);
          model.add(event, watermarks[input]);
          watermarks[input] = std::max(watermarks[input], at - delay - 1);
        }
      });
      expect(model, std::ranges::min(watermarks));
      disturb();
    }
    harness_.finish();
    expect(model, INT64_MAX);
  }

 private:
  void start(const Shape& shape, Number inputs, Number delay) {
    while (std::ssize(inputs_) < inputs) inputs_.push_back(harness_.input<Event>());
    harness_.set("weir.batch-size", std::to_string(Number{1} << between(0, 11)));
    harness_.set("pipeline.operator-chaining.enabled", between(0, 3) > 0 ? "true" : "false");
    if (between(0, 1) == 0) harness_.set("taskmanager.memory.managed.size", "1m");
    rescale();
    harness_.start([=, this, grid = shape.grid()](Job& job) {
      Stream<Event> events = job.read(inputs_[0]);
      for (const auto& input : std::span(inputs_).subspan(1)) events = events.union_with(job.read(input));
      const auto windows = events.event_time(time_of, Duration{delay}).key_by(&Event::key).window(grid);
      if (keeps_records_) {
        const auto totals = windows.process(add_up);
        totals.write(out_);
        totals.late_records().write(late_out_);
        return;
      }
      const auto sums = windows.aggregate(sum(&Event::value));
      sums.map(at_start).write(out_);
      sums.late_records().write(late_out_);
    });
    if (!keeps_records_) REQUIRE_THAT(harness_.plan(), Contains("combiner"));
  }

  void rescale() { harness_.set("parallelism.default", std::to_string(between(1, 5))); }

  void disturb() {
    const Number choice = between(0, 7);
    if (choice == 0 && inputs_.size() == 1) harness_.advance(2min);  // The input goes idle.
    if (choice < 5) return;
    const Harness::Snapshot snapshot = harness_.snapshot();
    if (choice == 7) rescale();
    if (choice >= 6) harness_.restore(snapshot);
  }

  void expect(const Model& model, Number watermark) {
    std::ranges::move(out_.take(), std::back_inserter(results_));
    std::ranges::move(late_out_.take(), std::back_inserter(late_));
    REQUIRE(sorted(results_) == model.closed_by(watermark));
    REQUIRE(sorted(late_) == sorted(model.late));
  }

  std::mt19937_64 random_;
  Harness harness_;
  bool keeps_records_;
  std::vector<TestInput<Event>> inputs_;
  TestOutput<Event> out_{between(0, 2) == 0};
  TestOutput<Event> late_out_{false};
  Events results_;
  Events late_;
};

TEST_CASE("windows on any grid equal the model, through idleness, restores and rescaling") {
  const std::uint64_t seed = GENERATE(range(0U, 200U));
  CAPTURE(seed);
  const bool keeps_records = GENERATE(false, true);
  CAPTURE(keeps_records);
  Trial trial(seed, keeps_records);
  const Shape shape = trial.any_shape();
  CAPTURE(shape.grid().describe());
  trial.run(shape, seed % 4 == 0 ? 3 : 1, 200, trial.between(1, 12), trial.between(1, 12));
}

TEST_CASE("windows that keep their records equal the model when those spill") {
  const std::uint64_t seed = GENERATE(range(0U, 4U));
  CAPTURE(seed);
  Trial(seed, true).run({seed < 2 ? 20 : 50, 20, 3}, 1, 25'000, seed % 2 == 0 ? 20'000 : 20, 6'000);
}

TEST_CASE("windows equal the model when the combiner fills up and stands aside") {
  const std::uint64_t seed = GENERATE(range(0U, 4U));
  CAPTURE(seed);
  Trial(seed).run({seed < 2 ? 20 : 50, 20, 3}, 1, 25'000, seed % 2 == 0 ? 20'000 : 600, 6'000);
}

}  // namespace
}  // namespace weir::test
