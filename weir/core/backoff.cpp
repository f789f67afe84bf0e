#include "weir/core/backoff.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

#include "weir/core/error.hpp"

namespace weir {

Duration growing_delay(Duration first, Duration longest, std::uint32_t failures, std::uint64_t random) {
  Duration delay = first;
  for (std::uint32_t i = 0; i < std::min(failures, 64U) && delay < longest; ++i) delay *= 2;
  return std::min(delay, longest) * static_cast<std::int64_t>(90 + random % 21) / 100;
}

bool pause_for(Duration delay, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, delay, [] { return false; });
  return !stop.stop_requested();
}

void report_outage(const Monitor& monitor, const std::string& subject, const std::string& cause) {
  monitor.set_trouble(subject, subject + " is not available, and is being tried again: " + cause);
}

bool keep_trying(const std::string& subject, const Monitor& monitor, const std::stop_token& stop,
                 FunctionRef<void()> attempt) {
  constexpr Duration first_delay{100};
  constexpr Duration longest_delay{10'000};
  for (std::uint32_t failures = 0; !stop.stop_requested(); ++failures) {
    try {
      attempt();
      monitor.set_trouble(subject, "");
      return true;
    } catch (const Error& error) {
      if (stop.stop_requested()) break;
      if (error.kind() != ErrorKind::transient) throw;
      report_outage(monitor, subject, error.what());
    }
    pause_for(growing_delay(first_delay, longest_delay, failures, std::random_device()()), stop);
  }
  return false;
}

}  // namespace weir
