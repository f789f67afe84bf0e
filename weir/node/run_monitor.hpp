// Tells the user what a running job does, and keeps its figures.
#pragma once

#include <chrono>
#include <string>

#include <spdlog/common.h>

#include "weir/node/run_text.hpp"

namespace weir {

class RunMonitor {
 public:
  struct Options {
    std::string late_folder;
    bool may_hold_late_files = false;  // of earlier runs
    Counters at_start;                 // of the checkpoint that the job starts from
    /// The time spent on checking and copying that checkpoint; zero if there is none.
    std::chrono::nanoseconds restore_preparation{0};
    bool keeps_checkpoints = false;  // for the report
    bool shows_progress = false;
    bool streams_a_pipe = false;  // which batch mode would read to its end first
    bool is_remote = false;       // its folders are on other hosts
    Instant began = std::chrono::steady_clock::now();
  };

  explicit RunMonitor(Options options);

  void on_event(const JobEvent& event);
  void on_end(const JobEnded& outcome);
  /// Redraws the progress line if it is due.
  void refresh();
  /// Writes a message in place of the progress line.
  void say(const std::string& message, spdlog::level::level_enum level = spdlog::level::info);
  /// The closing summary, which begins with `outcome`.
  void summarize(const std::string& outcome);
  void mention_saved_late_records();
  /// How to go on after a stop, and after a cancel.
  void mention_savepoint(const std::string& folder);
  void mention_no_savepoint();

  const RunReport& report() const { return report_; }

 private:
  void erase_progress() const;
  std::string pace() const;

  Options options_;
  RunReport report_;
  Instant drawn_at_ = options_.began;
  bool had_late_files_;
  bool has_started_ = false;
  bool has_mentioned_late_ = false;
};

}  // namespace weir
