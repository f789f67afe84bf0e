// The job of the process tests: --pipeline picks what it does. The pipelines crawl while the working folder holds a
// file named "slow", so a test decides when they may finish.
#include <cstdio>
#include <map>
#include <thread>

#include <unistd.h>
#include <weir/weir.hpp>

using namespace std::chrono_literals;

namespace {

bool exists(const char* path) { return ::access(path, F_OK) == 0; }

// Stack traces must name the next three.
[[gnu::noinline]] __attribute__((no_sanitize("undefined"))) void write_to_nowhere() {
  int* volatile nowhere = nullptr;
  *nowhere = 1;  // NOLINT(clang-analyzer-core.NullDereference)
}

[[gnu::noinline]] int recurse_for_ever(int depth) {  // NOLINT(misc-no-recursion)
  const volatile int deeper = depth + 1;
  return deeper == 0 ? 0 : recurse_for_ever(deeper) + deeper;
}

[[gnu::noinline]] void loop_for_ever() {
  std::fputs("looping\n", stderr);
  for (volatile bool goes_on = true; goes_on;) continue;
}

/// While a pipeline crawls, other files in the working folder are orders.
void crawl_if_asked() {
  if (!exists("slow")) return;
  std::this_thread::sleep_for(exists("slower") ? 5ms : 1ms);
  if (exists("segfault")) write_to_nowhere();
  if (exists("overflow")) recurse_for_ever(0);
  if (exists("loop")) loop_for_ever();
  if (exists("exit")) ::_exit(3);
}

/// Some lines are orders.
std::string obey(std::string line) {
  crawl_if_asked();
  if (line == "throw") throw std::runtime_error("told to throw");
  // "trip FILE" fails once, and removes the file.
  if (line.starts_with("trip ") && std::remove(line.substr(5).c_str()) == 0) throw std::runtime_error(line);
  if (line == "stall") {
    std::fputs("stalled\n", stderr);
    std::this_thread::sleep_for(1h);
  }
  if (line == "throw when stalled") {
    while (!exists("go")) std::this_thread::sleep_for(1ms);
    throw std::runtime_error("told to throw");
  }
  return line;
}

void copy_lines(weir::Job& job) {
  auto files = weir::text_lines(job.arg("input")).cut_size(job.integer_arg("cut-size", 0));
  if (const auto interval = job.integer_arg("watch", 0)) files = files.watch(weir::Duration{interval});
  const auto lines = job.read(files).name("lines").map(obey).name("obey").blocking();
  const auto output = job.optional_arg("output");
  output ? lines.write(weir::text_files(*output)) : lines.write(weir::print());
  if (const auto held = job.optional_arg("held")) lines.write(weir::text_files(*held).roll_after(10min));
  if (job.optional_arg("also-print")) lines.write(weir::print());
}

struct Event {
  std::string key;
  weir::Timestamp at;
  std::int64_t value = 0;
};
WEIR_RECORD(Event, key, at, value)

struct Result {
  std::string key;
  std::int64_t time = 0;
  std::vector<std::int64_t> values;
};
WEIR_RECORD(Result, key, time, values)

struct Total {
  std::int64_t sum = 0;
};
WEIR_RECORD(Total, sum)

struct WiderTotal {
  std::string remark;
  std::int64_t sum = 0;
};
WEIR_RECORD(WiderTotal, remark, sum)

std::int64_t millis(weir::Timestamp time) { return time.time_since_epoch().count(); }

/// Uses every kind of state. For each key and second it emits the count, the sum times the broadcast factor, and the
/// key's sum so far. At the end, each subtask emits how many records it has seen.
template <class Sum>
struct Tally {
  weir::ValueState<Sum> total{"total"};
  weir::ListState<Event> waiting{"waiting"};
  weir::MapState<weir::Timestamp, std::int64_t> counts{"counts"};
  weir::BroadcastState<std::string, std::int64_t> rules{"rules"};
  weir::OperatorState<std::int64_t> seen{"seen"};

  void on_broadcast(std::int64_t factor, weir::Context<Result>& /*context*/) { rules.put("factor", factor); }

  void on_record(const Event& event, weir::Context<Result>& context) {
    const weir::Timestamp due = std::chrono::floor<std::chrono::seconds>(event.at) + 999ms;
    waiting.add(event);
    counts.update(due, [](std::int64_t& count) { ++count; });
    context.set_timer(due);
    if (seen.items().empty()) seen.add(0);
    ++seen.items()[0];
  }

  void on_timer(weir::Timestamp due, const std::string& key, weir::Context<Result>& context) {
    std::int64_t sum = 0;
    for (const Event& event : waiting.take()) event.at <= due ? void(sum += event.value) : waiting.add(event);
    const std::int64_t so_far = total.update([&](Sum& all) { return all.sum += sum; });
    context.emit(Result{key, millis(due), {counts.get(due).value(), sum * rules.get("factor").value(), so_far}});
    counts.erase(due);
  }

  void on_end(weir::Context<Result>& context) {
    for (const std::int64_t count : seen.items()) context.emit(Result{"seen", 0, {count}});
  }
};

/// Windows, a join and timers, each with a sink of its own. --edit stands for a change to the code.
void use_all_state(weir::Job& job) {
  const std::string edit = job.arg("edit", "");
  const std::string output = job.arg("output");
  const auto write = [&](const weir::Stream<Result>& results, const std::string& name) {
    auto files = weir::json_files(output + "/" + name);
    if (name == "sessions") files.partition_by("key");
    if (name == "join") files.roll_after(50ms);
    results.write(files).name(name + " files");
  };
  const auto events = job.read(weir::csv_files<Event>(job.arg("input")))
                          .skip_bad_records()
                          .name("events")
                          .filter([](const Event&) { return crawl_if_asked(), true; })
                          .event_time(&Event::at)
                          .name("clock");
  const auto by_key = [](const weir::Stream<Event>& stream) { return stream.key_by(&Event::key); };
  const auto sum_up = [&](const weir::WindowedStream<Event, std::string>& windows, const std::string& name) {
    write(windows.aggregate(weir::sum(&Event::value)).name(name).map([](const auto& window) {
      return Result{window.key, millis(window.start), {window.value}};
    }),
          name);
  };

  sum_up(by_key(events).window(weir::sliding(edit == "window" ? 3s : 2s, 1s)), "sliding");
  if (edit != "removed") sum_up(by_key(events).window(weir::sessions(100ms)), "sessions");
  if (edit == "added") sum_up(by_key(events).window(weir::tumbling(1s)), "tumbling");

  const auto with_parity = [&](int parity) {
    return by_key(events.filter([parity](const Event& event) { return event.value % 2 == parity; }));
  };
  const auto pair = [](const Event& a, const Event& b) { return Result{a.key, millis(a.at), {a.value, b.value}}; };
  write(with_parity(0).interval_join(with_parity(1), {.lower = -100ms, .upper = 100ms}, pair).name("join"), "join");

  const auto rules = job.read(weir::collection<std::int64_t>({3})).name("factor").broadcast().loaded_first();
  const auto connected = by_key(events).connect(rules);
  write((edit == "field" ? connected.process(Tally<WiderTotal>{}) : connected.process(Tally<Total>{})).name("tally"),
        "tally");
}

/// Unnamed operators that look alike. --edit removes the first, and then names the other.
void sum_twice(weir::Job& job) {
  const std::string edit = job.arg("edit", "");
  const auto events =
      job.read(weir::csv_files<Event>(job.arg("input"))).filter([](const Event&) { return crawl_if_asked(), true; });
  const auto sum = [&] { return events.key_by([](const Event& event) { return event.key; }).sum(&Event::value); };
  if (edit.empty()) sum().write(weir::discard());
  auto second = sum();
  if (edit == "named") second.name("sum on Event #2");
  second.write(weir::json_files(job.arg("output")));
}

/// Numbers each key's events in a plain member, which no checkpoint holds.
struct Forgetful {
  std::map<std::string, std::int64_t> counts;

  void on_record(const Event& event, weir::Context<Result>& context) {
    context.emit(Result{event.key, millis(event.at), {++counts[event.key]}});
  }
};

/// Pipelines whose output cannot be relied on: "forgetful" after a restore, and "clocked" ever.
void misbehave(weir::Job& job) {
  const auto events = job.read(weir::csv_files<Event>(job.arg("input")));
  const auto stamp = [](const Event& event) {
    return Result{event.key, std::chrono::system_clock::now().time_since_epoch().count()};
  };
  (job.arg("pipeline") == "clocked" ? events.map(stamp) : events.key_by(&Event::key).process(Forgetful{}))
      .write(weir::print());
}

}  // namespace

WEIR_JOB(job) {
  if (const auto parallelism = job.optional_arg("own-parallelism")) job.set("parallelism.default", *parallelism);
  if (job.arg("pipeline") == "twice") return sum_twice(job);
  if (job.arg("pipeline") == "forgetful" || job.arg("pipeline") == "clocked") return misbehave(job);
  job.arg("pipeline") == "copy" ? copy_lines(job) : use_all_state(job);
}
