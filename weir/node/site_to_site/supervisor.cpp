#include "weir/node/site_to_site/supervisor.hpp"

#include <algorithm>
#include <utility>

#include <spdlog/spdlog.h>

namespace weir::site_to_site {

Supervisor::Supervisor(std::optional<Duration> timeout)
    : timeout_(timeout), last_progress_(environment_->steady_now()) {}

ClientContext Supervisor::context() {
  return {*environment_, monitor_, [this](const Error& error) {
            const std::lock_guard lock(mutex_);
            failure_ = error;
            is_woken_ = true;
            has_news_.notify_all();
          }};
}

void Supervisor::note_progress() {
  const std::lock_guard lock(mutex_);
  last_progress_ = environment_->steady_now();
}

void Supervisor::wake() {
  const std::lock_guard lock(mutex_);
  is_woken_ = true;
  has_news_.notify_all();
}

void Supervisor::check() {
  const Observations seen = monitor_.collect();
  for (const Remark& event : seen.events) {
    if (!timeout_) spdlog::info("{}", event.text);
    if (event.text.find("penalised") != std::string::npos) last_event_ = event.text;
  }
  const std::lock_guard lock(mutex_);
  if (failure_) throw Error(*failure_);
  if (!timeout_ || environment_->steady_now() - last_progress_ < *timeout_) return;

  // A long transaction is no reason to give up: each of its waits has the timeout too.
  const bool has_penalty = std::ranges::any_of(seen.samples, [](const Sample& sample) {
    return sample.name == "site_to_site_peer_penalised" && sample.value > 0;
  });
  if (seen.troubles.empty() && !has_penalty) return;
  throw_permanent("gave up after " + format_duration(*timeout_) +
                  " without progress: " + (seen.troubles.empty() ? last_event_ : seen.troubles.back().text));
}

void Supervisor::wait_until(FunctionRef<bool()> is_done) {
  constexpr Duration interval{50};
  while (!is_done()) {
    check();
    std::unique_lock lock(mutex_);
    has_news_.wait_for(lock, interval, [&] { return std::exchange(is_woken_, false); });
  }
}

}  // namespace weir::site_to_site
