// The job of the dashboard's tests: it never ends, and has --text in every place where a user's text can be.
#include <cstdio>
#include <thread>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

namespace {

struct Tally {
  std::string key;
  std::int64_t count = 0;
};
WEIR_RECORD(Tally, key, count)

}  // namespace

WEIR_JOB(job) {
  const std::string text = job.arg("text");
  job.set("execution.runtime-mode", "streaming");
  job.set("execution.checkpointing.interval", "200ms");
  job.set("weir.batch-size", "8");
  const weir::metrics::Counter seen("seen", {{"text", text}});
  const weir::metrics::Histogram digits("last_digit", {2, 4, 8});
  const auto label = [=](std::int64_t number) {
    std::this_thread::sleep_for(2ms);
    // A file of this name in the working folder makes it fail once.
    if (std::remove("trip") == 0) throw weir::Error(weir::ErrorKind::transient, text);
    seen.add();
    digits.observe(static_cast<double>(number % 10));
    return Tally{text + std::to_string(number % 10), 1};
  };
  job.read(weir::sequence(1, 1'000'000'000))
      .name("numbers")
      .map(label)
      .name(text)
      .blocking()
      .key_by(&Tally::key)
      .sum(&Tally::count)
      .name("sum")
      .write(weir::discard());
}
