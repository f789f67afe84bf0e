#include "weir/node/client/job_news.hpp"

#include <spdlog/spdlog.h>

#include "weir/node/client/job_text.hpp"
#include "weir/node/command.hpp"
#include "weir/node/run_text.hpp"

namespace weir {

void JobNews::update(const JobView& job) {
  for (const std::string& notice : job.notices) {
    if (notices_.insert(notice).second) say(notice);
  }
  const bool is_last_fatal = job.state == JobState::failing || job.state == JobState::failed;
  for (const Failure& failure : job.failures) {
    if (failure.time <= last_failure_ || (is_last_fatal && &failure == &job.failures.back())) continue;
    last_failure_ = failure.time;
    say("restarting after a failure: " + failure.message, spdlog::level::warn);
  }
  for (const EventView& event : job.events) {
    if (event.time > last_event_) say(describe_remark(event.remark));
  }
  if (!job.events.empty()) last_event_ = job.events.back().time;
  mention_wait(job);
  if (job.state == JobState::initializing) return;
  if (!monitor_) {
    monitor_.emplace(RunMonitor::Options{.late_folder = job.late_folder,
                                         .at_start = job.counters_at_start,
                                         .shows_progress = shows_progress_,
                                         .is_remote = true,
                                         .began = began_});
  }
  monitor_->on_event(JobProgress{job.counters});
  monitor_->refresh();
}

void JobNews::mention_wait(const JobView& job) {
  // Every job passes through short waits, which are no news.
  const bool is_news = job.missing_slots > 0 || std::chrono::steady_clock::now() - began_ > std::chrono::seconds{1};
  // Operators tell of their troubles in events, and stores do not.
  const std::string reason = job.store_troubles.empty() ? job.waiting_for : *job.store_troubles.begin() + ".";
  if (!is_news || reason == waiting_for_) return;
  waiting_for_ = reason;
  if (!waiting_for_.empty()) say("the job waits. " + waiting_for_);
}

void JobNews::say(const std::string& message, spdlog::level::level_enum level) {
  monitor_ ? monitor_->say(printable_lines(message), level) : spdlog::log(level, "{}", printable_lines(message));
}

int JobNews::conclude(const JobView& job) {
  if (job.state == JobState::failed) {
    monitor_->mention_saved_late_records();
    return fail(job.failures.empty() ? Failure{.message = "the job has failed"} : job.failures.back());
  }
  if (job.had_nothing_to_do) return exit_done;
  const bool is_cancelled = job.state == JobState::cancelled;
  monitor_->summarize(is_cancelled ? "cancelled" : job.savepoint.empty() ? "finished" : "stopped");
  if (is_cancelled) {
    if (job.outline.has_lasting_output) monitor_->mention_no_savepoint();
    return exit_failed;
  }
  if (!job.savepoint.empty()) monitor_->mention_savepoint(printable(job.savepoint));
  return exit_done;
}

int JobNews::fail(const Failure& failure) {
  say(describe_failure(failure), spdlog::level::err);
  return failure.kind == ErrorKind::usage ? exit_usage : exit_failed;
}

}  // namespace weir
