#include "weir/core/log.hpp"

#include <array>
#include <mutex>
#include <ranges>
#include <utility>

#include <fmt/chrono.h>
#include <spdlog/formatter.h>
#include <spdlog/spdlog.h>

#include "weir/core/operator_scope.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

thread_local const LogSubject* current_subject = nullptr;
std::mutex logged_job_mutex;
std::string logged_job;

struct LogLine {
  std::string time;
  std::string_view level;
  std::string job;
  std::string_view operator_name;
  std::string_view message;

  /// Every line of the message gets the head, so none can pass for another's.
  std::string as_text() const {
    std::string head = fmt::format("{} {:5} ", time, level);
    if (!job.empty()) head += "job=" + printable(job) + " ";
    if (!operator_name.empty()) head += "operator='" + printable(operator_name) + "' ";
    std::string lines;
    for (const auto line : std::views::split(message, '\n')) {
      lines += head + printable_lines({line.begin(), line.end()}) + "\n";
    }
    return lines;
  }

  std::string as_json() const {
    std::string json;
    const std::array<std::pair<const char*, std::string_view>, 5> fields{
        {{"time", time}, {"level", level}, {"job", job}, {"operator", operator_name}, {"message", message}}};
    for (const auto& [name, value] : fields) {
      json += fmt::format("{}\"{}\":", json.empty() ? '{' : ',', name);
      value.empty() ? void(json += "null") : append_json_string(json, with_valid_utf8(value));
    }
    return json + "}\n";
  }
};

/// It runs on the thread that logs.
class LineFormatter final : public spdlog::formatter {
 public:
  explicit LineFormatter(LogSettings::Format format) : format_(format) {}

  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    constexpr std::array levels{"DEBUG", "DEBUG", "INFO", "WARN", "ERROR", "ERROR", "ERROR"};
    const auto millis = to_millis(std::chrono::floor<Duration>(entry.time));
    LogLine line{.time = fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(millis / 1000), millis % 1000),
                 .level = levels.at(entry.level),
                 .message = {entry.payload.data(), entry.payload.size()}};
    if (const OperatorScope* scope = OperatorScope::current()) line.operator_name = scope->monitor.owner();
    if (current_subject != nullptr) {
      line.job = current_subject->job;
      line.operator_name = current_subject->operator_name;
    }
    if (line.job.empty()) {
      const std::lock_guard lock(logged_job_mutex);
      line.job = logged_job;
    }
    const std::string text = format_ == LogSettings::Format::json ? line.as_json() : line.as_text();
    out.append(text);
  }

  std::unique_ptr<formatter> clone() const override { return std::make_unique<LineFormatter>(format_); }

 private:
  LogSettings::Format format_;
};

}  // namespace

void configure_log(const LogSettings& settings) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  spdlog::set_level(levels.at(static_cast<std::size_t>(settings.level)));
  if (settings.format == LogSettings::Format::brief) return spdlog::set_pattern("weir: %v");
  spdlog::set_formatter(std::make_unique<LineFormatter>(settings.format));
}

void set_logged_job(std::string job) {
  const std::lock_guard lock(logged_job_mutex);
  logged_job = std::move(job);
}

LogSubject::LogSubject(std::string_view job, std::string_view operator_name)
    : job(job), operator_name(operator_name), outer_(std::exchange(current_subject, this)) {}

LogSubject::~LogSubject() { current_subject = outer_; }

void log_debug(std::string_view message) { spdlog::debug("{}", message); }
void log_info(std::string_view message) { spdlog::info("{}", message); }
void log_warning(std::string_view message) { spdlog::warn("{}", message); }

}  // namespace weir
