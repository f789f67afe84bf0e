#include "weir/connectors/remote/patience.hpp"

#include <random>

#include <spdlog/spdlog.h>

#include "weir/core/backoff.hpp"
#include "weir/core/error.hpp"

namespace weir::remote {

void Patience::insist(const std::string& subject, FunctionRef<void(const std::stop_token&)> attempt) {
  constexpr Duration first_delay{50};
  constexpr Duration longest_delay{10'000};
  constexpr std::uint32_t quiet_failures = 3;  // A busy store refuses a request now and then.
  const bool has_stopped = stop_.stop_requested();
  if (has_stopped) {
    const std::lock_guard lock(mutex_);
    if (troubles_.contains(subject)) throw Error(ErrorKind::transient, troubles_.at(subject));
  }
  const std::stop_token stop = has_stopped ? std::stop_token() : stop_.get_token();
  for (std::uint32_t failures = 0;; ++failures) {
    try {
      attempt(stop);
      return set_trouble(subject, "");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::transient) {
        set_trouble(subject, "");
        throw;
      }
      const std::string text = subject + " is not available: " + error.what();
      const bool lasts = failures >= quiet_failures;
      if (lasts) set_trouble(subject, text);
      const Duration delay = growing_delay(first_delay, longest_delay, failures, std::random_device()());
      if ((has_stopped && lasts) || !pause_for(delay, stop)) throw Error(ErrorKind::transient, text);
    }
  }
}

void Patience::set_trouble(const std::string& subject, const std::string& text) {
  const std::lock_guard lock(mutex_);
  if (text.empty()) {
    if (troubles_.erase(subject) > 0) spdlog::info("{} is available again", subject);
  } else if (troubles_.insert_or_assign(subject, text).second && !stop_.stop_requested()) {
    spdlog::warn("{}. Weir keeps trying", text);
  }
}

std::vector<std::string> Patience::troubles() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> texts;
  texts.reserve(troubles_.size());
  for (const auto& [subject, text] : troubles_) texts.push_back(text);
  return texts;
}

void Patience::stop_waiting() { stop_.request_stop(); }

}  // namespace weir::remote
