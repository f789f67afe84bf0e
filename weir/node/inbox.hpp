// What the main thread waits for while a job runs: the job's events, and Ctrl-C or SIGTERM.
#pragma once

#include <chrono>
#include <deque>
#include <mutex>
#include <variant>

#include "weir/actors/job_spec.hpp"

namespace weir {

struct Interrupted {
  int count;  // of the signals so far
};
struct TimedOut {};

/// Takes over the signals for the rest of the process, so there is only one. A second signal ends the process within
/// a short deadline, whatever its threads are doing.
class Inbox {
 public:
  Inbox();

  /// Any thread may call it.
  void post(JobEvent event);
  std::variant<JobEvent, Interrupted, TimedOut> next(std::chrono::milliseconds timeout);

 private:
  std::mutex mutex_;
  std::deque<JobEvent> events_;
  int signals_taken_ = 0;
};

/// Ends the process with `status` if it is still there after a short deadline.
void exit_soon(int status);

}  // namespace weir
