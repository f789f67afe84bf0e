// The form of the log's lines, and whom they are about. Lines are written with spdlog, to standard error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weir/core/record.hpp"

namespace weir {

struct LogSettings {
  enum class Format : std::uint8_t {
    brief,  // only the message, for a terminal
    text,
    json,
  };
  enum class Level : std::uint8_t { debug, info, warn, error };

  Format format = Format::brief;
  Level level = Level::info;
};
WEIR_RECORD(LogSettings, format, level)

void configure_log(const LogSettings& settings);
/// For a process that runs one job: all its lines name it.
void set_logged_job(std::string job);

/// While it lives, this thread's lines are about the job, and the operator if there is one. The texts must outlive it.
class LogSubject {
 public:
  explicit LogSubject(std::string_view job, std::string_view operator_name = {});
  LogSubject(const LogSubject&) = delete;
  LogSubject& operator=(const LogSubject&) = delete;
  ~LogSubject();

  const std::string_view job;
  const std::string_view operator_name;

 private:
  const LogSubject* outer_;
};

// For a job's own code. The line names the job, and the operator that calls.
void log_debug(std::string_view message);
void log_info(std::string_view message);
void log_warning(std::string_view message);

}  // namespace weir
