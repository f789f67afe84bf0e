// The job of the diagnosis, monitoring and pitfall tests: --stage picks what is wrong with it. Most never end.
#include <sstream>
#include <thread>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

namespace {

struct Reading {
  std::string sensor;
  weir::Timestamp at;
};
WEIR_RECORD(Reading, sensor, at)

/// Each split gives one reading for each of its minutes, and then stays silent.
class Script final : public weir::Source {
 public:
  /// Such as "north 1 2 70;south 5".
  explicit Script(std::string text) : text_(std::move(text)) {}

  weir::SourceTraits traits() const override { return {.name = "script", .bounded = false}; }

  std::vector<weir::Split> list_splits(const weir::ListingContext& /*context*/) const override {
    std::vector<weir::Split> splits;
    std::istringstream all(text_);
    for (std::string line; std::getline(all, line, ';');) splits.push_back({line.substr(0, line.find(' ')), line});
    return splits;
  }

  std::unique_ptr<weir::SplitReader> open(const weir::Split& split, const std::string& position,
                                          const weir::ReaderContext& /*context*/) const override {
    return std::make_unique<Reader>(position.empty() ? split.detail : "");
  }

 private:
  struct Reader final : weir::SplitReader {
    explicit Reader(const std::string& line) : words(line) { words >> name; }

    weir::ReadStatus read(weir::SourceOutput& out) override {
      for (int minute = 0; words >> minute;) out.emit(Reading{name, weir::Timestamp{minute * 1min}});
      return weir::ReadStatus::caught_up();
    }
    std::string position() const override { return "done"; }

    std::istringstream words;
    std::string name;
  };

  std::string text_;
};

const weir::metrics::Counter readings_seen("readings_seen");
const weir::metrics::Histogram minutes("reading_minutes", {1, 10});

struct Measure {
  weir::metrics::Gauge last{"last_minute"};

  void on_record(const Reading& reading, weir::Context<Reading>& context) const {
    const auto minute = static_cast<double>(reading.at.time_since_epoch() / 1min);
    last.set(minute);
    minutes.observe(minute);
    weir::metrics::Counter("by_sensor", {{"sensor", reading.sensor}}).add();
    weir::log_info("saw " + reading.sensor + "\nat last");
    context.emit(reading);
  }
};

struct Dawdle {
  weir::Duration pause;

  void on_record(const Reading& reading, weir::Context<Reading>& context) const {
    std::this_thread::sleep_for(pause);
    context.emit(reading);
  }
};

/// Endless readings, of which --hot in a hundred are of one sensor.
void flood(weir::Job& job) {
  const std::int64_t hot = job.integer_arg("hot", 0);
  job.read(weir::sequence(0, std::int64_t{1} << 60U))
      .map([hot](std::int64_t number) { return Reading{number % 100 < hot ? "boiler" : std::to_string(number % 997)}; })
      .name("make")
      .key_by(&Reading::sensor)
      .process(Dawdle{weir::Duration{job.integer_arg("pause", 1)}})
      .name("dawdle")
      .blocking()
      .map([](const Reading& reading) { return reading.sensor; })
      .name("quick")
      .write(weir::discard());
}

/// The first reading sets timers that take 200 s to fire, and a later one makes all of them due.
struct Avalanche {
  static void on_record(const Reading& reading, weir::Context<Reading>& context) {
    for (int timer = 1; timer <= 200'000; ++timer) context.set_timer(reading.at + timer * 1ms);
  }
  static void on_timer(weir::Timestamp due, const std::string& sensor, weir::Context<Reading>& context) {
    std::this_thread::sleep_for(1ms);
    context.emit(Reading{sensor, due});
  }
};

struct PassOn {
  static void on_broadcast(const std::string& /*rule*/, weir::Context<Reading>& /*context*/) {}
  static void on_record(const Reading& reading, weir::Context<Reading>& context) { context.emit(reading); }
};

/// Counts the readings of two watched folders, which get their time only after they have met a third's rules.
void count_in_folders(weir::Job& job) {
  const auto rules = job.read(weir::text_lines("rules").watch(20ms));
  const auto readings_in = [&](const std::string& folder) {
    return job.read(weir::csv_files<Reading>(folder).watch(20ms))
        .key_by(&Reading::sensor)
        .connect(rules.broadcast().loaded_first())
        .process(PassOn{})
        .event_time(&Reading::at);
  };
  readings_in("a")
      .union_with(readings_in("b"))
      .key_by(&Reading::sensor)
      .window(weir::tumbling(10s))
      .aggregate(weir::count())
      .map([](const auto& window) { return window.value; })
      .write(weir::text_files("out"));
}

}  // namespace

WEIR_JOB(job) {
  const std::string stage = job.arg("stage");
  if (stage == "letters")
    return void(job.read(weir::csv_files<Reading>("in.csv")).bad_records().write(weir::json_files("out")));
  if (stage == "folders") return count_in_folders(job);
  if (stage == "flood") return flood(job);
  const auto readings = job.read(weir::SourceOf<Reading>{std::make_shared<Script>(job.arg("splits"))})
                            .name("sensors")
                            .event_time(&Reading::at)
                            .filter([stage](const Reading&) { return readings_seen.add(), stage != "filter"; })
                            .name("sieve");
  if (stage == "windows") {
    readings.key_by(&Reading::sensor)
        .window(weir::tumbling(1h))
        .aggregate(weir::count())
        .name("hourly")
        .write(weir::discard());
  } else if (stage == "timers") {
    readings.key_by(&Reading::sensor).process(Avalanche{}).write(weir::discard());
  } else if (stage == "metrics") {
    readings.key_by(&Reading::sensor).process(Measure{}).name("measure \"it\"").write(weir::discard());
  } else {
    auto files = weir::json_files("out");
    if (stage == "roll") files.roll_after(1h);
    readings.write(files).name("files");
  }
}
