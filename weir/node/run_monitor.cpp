#include "weir/node/run_monitor.hpp"

#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "weir/core/log.hpp"
#include "weir/core/status_line.hpp"
#include "weir/core/storage.hpp"
#include "weir/core/text.hpp"
#include "weir/node/client/job_text.hpp"

namespace weir {
namespace {

constexpr std::chrono::milliseconds redraw_interval{400};

std::size_t terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

RunMonitor::RunMonitor(Options options)
    : options_(std::move(options)),
      report_{.counters = options_.at_start},
      had_late_files_(options_.is_remote || options_.may_hold_late_files) {}

void RunMonitor::on_event(const JobEvent& event) {
  if (const auto* started = std::get_if<JobStarted>(&event)) {
    const bool is_first = !std::exchange(has_started_, true);
    if (is_first && started->checkpoint > 0) report_.restore = options_.restore_preparation + started->took;
  } else if (const auto* progress = std::get_if<JobProgress>(&event)) {
    report_.counters = progress->counters;
    const Counters& before = options_.at_start;
    const bool some_saved = progress->counters.late_saved > before.late_saved;
    if ((some_saved || progress->counters.late_handled > before.late_handled) &&
        !std::exchange(has_mentioned_late_, true)) {
      say("records are arriving late, behind the watermark; " +
              (some_saved ? "they are saved in " + options_.late_folder : "the job routes or drops them"),
          spdlog::level::warn);
    }
  } else if (const auto* observed = std::get_if<TaskObserved>(&event)) {
    for (const Remark& remark : observed->observations.events) {
      const LogSubject about({}, remark.owner);
      say(printable(describe_remark(remark)));
    }
  } else if (const auto* done = std::get_if<CheckpointDone>(&event)) {
    if (options_.keeps_checkpoints) report_.checkpoints.push_back(*done);
  } else if (const auto* restart = std::get_if<JobRestarting>(&event)) {
    say(describe_restart(*restart), spdlog::level::warn);
  }
}

void RunMonitor::on_end(const JobEnded& outcome) {
  report_.counters = outcome.counters;
  erase_progress();
}

void RunMonitor::refresh() {
  const Instant now = std::chrono::steady_clock::now();
  if (!options_.shows_progress || now - drawn_at_ < redraw_interval) return;
  drawn_at_ = now;
  // A line that wraps could not be erased.
  const std::string line = (describe_counters(report_.counters) + "; " + pace()).substr(0, terminal_columns() - 1);
  show_status_line(line);
}

void RunMonitor::say(const std::string& message, spdlog::level::level_enum level) {
  erase_progress();
  spdlog::log(level, "{}", message);
}

void RunMonitor::summarize(const std::string& outcome) {
  say(outcome + ": " + describe_counters(report_.counters) + "; " + pace());
  mention_saved_late_records();
  if (options_.streams_a_pipe && report_.counters.late_saved + report_.counters.late_handled > 0) {
    say("a pipe is read as a stream, so records can be late. If the input ends, add -D execution.runtime-mode=batch; "
        "otherwise give event_time() a larger out_of_order");
  }
}

void RunMonitor::mention_saved_late_records() {
  if (const std::uint64_t late = report_.counters.late_saved; late > 0) {
    say(format_count(late, "late record") + " saved in " + options_.late_folder +
        (had_late_files_ ? " by this run; the folder may also hold those of earlier runs" : ""));
  }
}

void RunMonitor::mention_savepoint(const std::string& folder) {
  say("the savepoint is in " + folder);
  say("to go on, run the job again with --resume, or with --from " + shell_quoted(folder));
}

void RunMonitor::mention_no_savepoint() {
  say("there is no savepoint; to go on from the last checkpoint, use --resume");
}

void RunMonitor::erase_progress() const {
  if (options_.shows_progress) show_status_line("");
}

std::string RunMonitor::pace() const {
  return describe_pace(report_.counters.records_in - options_.at_start.records_in,
                       std::chrono::steady_clock::now() - options_.began);
}

}  // namespace weir
