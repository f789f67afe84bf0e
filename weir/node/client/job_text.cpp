#include "weir/node/client/job_text.hpp"

#include <fmt/core.h>

#include "weir/cluster/diagnosis.hpp"
#include "weir/core/text.hpp"
#include "weir/node/rest/reply_json.hpp"
#include "weir/node/run_text.hpp"

namespace weir {
namespace {

std::string to_the_second(Timestamp time) { return format_timestamp(std::chrono::floor<std::chrono::seconds>(time)); }

std::string describe_checkpoints(const CheckpointStatistics& all) {
  std::string text = format_count(all.completed) + " completed, " + format_count(all.failed) + " failed";
  if (all.history.empty()) return text;
  const CheckpointView& last = all.history.back();
  return text +
         fmt::format("; the last holds {} and took {}", format_bytes(last.state_bytes), format_duration(last.took));
}

}  // namespace

std::string describe_failure(const Failure& failure) {
  std::string text = printable_lines(failure.message + "\n" + failure.stack_trace);
  return text.erase(text.find_last_not_of('\n') + 1);
}

std::string job_table(const std::vector<JobView>& jobs) {
  constexpr std::string_view row = "{:32}  {:12}  {:19}  {:>5}  {:>7}  {}\n";
  std::string table = fmt::format(row, "ID", "STATE", "SUBMITTED (UTC)", "SLOTS", "MISSING", "NAME");
  for (const JobView& job : jobs) {
    table += fmt::format(row, printable(job.id), state_name(job.state), to_the_second(job.submitted),
                         job.outline.slots(), job.missing_slots, printable(job.name));
  }
  return table;
}

std::string describe_job(const JobView& job) {
  std::string text;
  const auto line = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("{:15}{}\n", label, printable(value));
  };
  line("id", job.id);
  line("name", job.name);
  line("state", fmt::format("{} since {} UTC", state_name(job.state), to_the_second(job.changed)));
  for (const Finding& finding : diagnose(job)) line(cause_name(finding.cause), finding.text);
  if (!job.is_transmitting) line("transmission", "stopped; weir transmission start " + job.id + " starts it");
  line("submitted", to_the_second(job.submitted) + " UTC");
  line("records", describe_counters(job.counters));
  line("restarts", format_count(job.restarts));
  line("checkpoints", describe_checkpoints(job.checkpoints));
  line("state kept in", job.checkpoint_folder);
  line("savepoint", job.checkpoints.latest_savepoint ? job.checkpoints.latest_savepoint->path : job.savepoint);
  if (job.counters.late_saved > 0) line("late records", job.late_folder);
  for (const Vertex& vertex : job.outline.vertices) {
    line("chain", vertex.name + (vertex.parallelism > 0 ? fmt::format(" (parallelism {})", vertex.parallelism) : ""));
  }
  for (const std::string& notice : job.notices) line("notice", notice);
  constexpr std::size_t shown_events = 8;
  for (const EventView& event : std::span(job.events).last(std::min(job.events.size(), shown_events))) {
    line("event", to_the_second(event.time) + " UTC " + describe_remark(event.remark));
  }
  if (job.failures.empty()) return text;
  const Failure& last = job.failures.back();
  line(job.state == JobState::failed ? "failed" : "last failure",
       to_the_second(last.time) + " UTC" + (last.task_manager.empty() ? "" : " on " + last.task_manager));
  return text + describe_failure(last) + "\n";
}

}  // namespace weir
