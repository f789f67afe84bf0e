// Tells the user, once each, what changes about a job on a cluster.
#pragma once

#include <optional>
#include <set>
#include <string>

#include <spdlog/common.h>

#include "weir/cluster/control.hpp"
#include "weir/node/run_monitor.hpp"

namespace weir {

class JobNews {
 public:
  explicit JobNews(bool shows_progress) : shows_progress_(shows_progress) {}

  /// Notices, restarts, what the job waits for, and its progress.
  void update(const JobView& job);
  /// Only what the job waits for.
  void mention_wait(const JobView& job);
  void say(const std::string& message, spdlog::level::level_enum level = spdlog::level::info);
  /// Says how the job ended, after update() has seen that. Returns the exit status.
  int conclude(const JobView& job);
  /// Says what went wrong. Returns the exit status.
  int fail(const Failure& failure);

 private:
  bool shows_progress_;
  Instant began_ = std::chrono::steady_clock::now();
  std::optional<RunMonitor> monitor_;  // once the job is planned
  std::set<std::string> notices_;
  std::string waiting_for_;
  Timestamp last_failure_ = start_of_time;
  Timestamp last_event_ = start_of_time;
};

}  // namespace weir
