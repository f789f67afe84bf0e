#include "weir/actors/restart_policy.hpp"

#include <algorithm>

#include "weir/core/backoff.hpp"

namespace weir {

std::optional<Duration> RestartPolicy::on_failure(const Error& error, std::uint64_t random) {
  // Weir cannot tell whether a user's exception will pass, until it has come this often in a row.
  constexpr std::uint32_t max_repeats = 3;
  if (!first_cause_) first_cause_ = error;
  repeats_ = last_message_ == error.what() ? repeats_ + 1 : 1;
  last_message_ = error.what();
  const bool may_pass =
      error.kind() == ErrorKind::transient || (error.kind() == ErrorKind::user_code && repeats_ < max_repeats);
  if (!may_pass || !settings_.restarts || failures_ >= settings_.restart_attempts) return std::nullopt;
  return delay_after(failures_++, random);
}

std::optional<Duration> RestartPolicy::on_loss(std::uint64_t random) {
  constexpr std::uint32_t max_doublings = 5;
  if (!settings_.restarts) return std::nullopt;
  return delay_after(std::min(losses_++, max_doublings), random);
}

Duration RestartPolicy::delay_after(std::uint32_t failures, std::uint64_t random) const {
  return growing_delay(settings_.first_restart_delay, settings_.max_restart_delay, failures, random);
}

void RestartPolicy::on_checkpoint(bool is_well) {
  losses_ = 0;
  if (!is_well) return;
  first_cause_.reset();
  last_message_.clear();
  failures_ = 0;
}

}  // namespace weir
