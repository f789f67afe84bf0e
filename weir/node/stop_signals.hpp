// Tells a second request to stop from the echo of the first. `timeout` signals its child and then its whole group, and
// a wrapper passes on a Ctrl-C that the terminal has sent already.
#pragma once

#include <atomic>
#include <csignal>

#include "weir/core/time.hpp"

namespace weir {

class StopSignals {
 public:
  /// Takes SIGINT or SIGTERM. A signal handler may call it, on any thread.
  bool counts(int signal, Instant now = std::chrono::steady_clock::now()) {
    constexpr auto echo_time = std::chrono::milliseconds{250};
    Instant first = never;
    return (signal == SIGINT ? first_interrupt_ : first_termination_).compare_exchange_strong(first, now) ||
           now - first >= echo_time;
  }

 private:
  static_assert(std::atomic<Instant>::is_always_lock_free);
  std::atomic<Instant> first_interrupt_ = never;
  std::atomic<Instant> first_termination_ = never;
};

}  // namespace weir
