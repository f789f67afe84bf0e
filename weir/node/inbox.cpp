#include "weir/node/inbox.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>

#include <semaphore.h>
#include <unistd.h>

#include "weir/node/command.hpp"
#include "weir/node/stop_signals.hpp"

namespace weir {
namespace {

constexpr unsigned exit_deadline_seconds = 2;

sem_t arrivals;  // a semaphore, since a signal handler may post to it
StopSignals stop_signals;
std::atomic<int> signals_received = 0;
std::atomic<int> status_at_deadline = exit_failed;

void on_interrupt(int signal) {
  if (!stop_signals.counts(signal)) return;
  const int saved_errno = errno;
  if (++signals_received == 2) ::alarm(exit_deadline_seconds);
  ::sem_post(&arrivals);
  errno = saved_errno;
}

void on_deadline(int /*signal*/) { ::_exit(status_at_deadline); }

}  // namespace

Inbox::Inbox() {
  ::sem_init(&arrivals, 0, 0);
  std::signal(SIGALRM, on_deadline);
  std::signal(SIGINT, on_interrupt);
  std::signal(SIGTERM, on_interrupt);
}

void Inbox::post(JobEvent event) {
  const std::lock_guard lock(mutex_);
  events_.push_back(std::move(event));
  ::sem_post(&arrivals);
}

std::variant<JobEvent, Interrupted, TimedOut> Inbox::next(std::chrono::milliseconds timeout) {
  const std::chrono::nanoseconds until = std::chrono::steady_clock::now().time_since_epoch() + timeout;
  const timespec deadline{until / std::chrono::seconds{1}, (until % std::chrono::seconds{1}).count()};
  while (::sem_clockwait(&arrivals, CLOCK_MONOTONIC, &deadline) != 0) {
    if (errno != EINTR) return TimedOut{};
  }
  if (signals_taken_ < signals_received) return Interrupted{++signals_taken_};
  const std::lock_guard lock(mutex_);
  JobEvent event = std::move(events_.front());
  events_.pop_front();
  return event;
}

void exit_soon(int status) {
  status_at_deadline = status;
  ::alarm(exit_deadline_seconds);
}

}  // namespace weir
