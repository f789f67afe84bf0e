#include "weir/node/run_text.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <system_error>

#include <fmt/core.h>

#include "weir/cluster/diagnosis.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

std::uint64_t late_records(const Counters& counters) { return counters.late_saved + counters.late_handled; }

double milliseconds(std::chrono::nanoseconds time) { return std::chrono::duration<double, std::milli>(time).count(); }

}  // namespace

std::string describe_counters(const Counters& counters) {
  std::string text = format_count(counters.records_in, "record") + " in, " + format_count(counters.records_out) +
                     " out, " + format_count(late_records(counters)) + " late";
  if (counters.bad > 0) text += ", " + format_count(counters.bad) + " bad";
  if (counters.far_future > 0) text += ", " + format_count(counters.far_future) + " stamped far in the future";
  return text;
}

std::string describe_remark(const Remark& remark) { return "'" + remark.owner + "': " + remark.text; }

std::vector<std::string> troubles_of(const JobView& job) {
  std::vector<std::string> texts;
  for (const Remark& trouble : current_troubles(job)) texts.push_back(describe_remark(trouble));
  return texts;
}

std::string describe_pace(std::uint64_t records, std::chrono::nanoseconds took) {
  const double seconds = std::max(milliseconds(took), 1.0) / 1000;
  const auto rate = static_cast<std::uint64_t>(static_cast<double>(records) / seconds);
  return fmt::format("{:.3f} s, {}/s", seconds, format_count(rate, "record"));
}

std::string describe_restart(const JobRestarting& restart) {
  std::string text = "restarting in " + format_duration(restart.delay) + " after a failure: " + restart.cause.what();
  if (std::string_view(restart.cause.what()) != restart.first_cause.what()) {
    text += std::string("\nThe first failure was: ") + restart.first_cause.what();
  }
  return text;
}

std::string to_json(const RunReport& report) {
  std::vector<std::string> checkpoints;
  checkpoints.reserve(report.checkpoints.size());
  for (const CheckpointDone& done : report.checkpoints) {
    checkpoints.push_back(fmt::format(R"({{"id": {}, "duration_ms": {:.3f}, "written_bytes": {}}})", done.checkpoint,
                                      milliseconds(done.took), done.written_bytes));
  }
  return fmt::format(
      R"({{"checkpoints": [{}], "restore_ms": {:.3f}, "records_in": {}, "records_out": {}, "records_late": {}}})"
      "\n",
      join(checkpoints), milliseconds(report.restore), report.counters.records_in, report.counters.records_out,
      late_records(report.counters));
}

bool is_closed_output(const Error& error) {
  return std::string_view(error.what()).ends_with("standard output: " + std::generic_category().message(EPIPE));
}

std::string shell_quoted(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./=:,+@").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace weir
