#include "weir/core/status_line.hpp"

#include <cstdio>
#include <mutex>
#include <string>

#include <sys/stat.h>
#include <unistd.h>

#include "weir/core/descriptor.hpp"

namespace weir {
namespace {

struct StatusLine {
  std::mutex mutex;
  bool is_drawn = false;
  bool is_retired = false;

  void replace(std::string_view text) {
    if (is_retired || (text.empty() && !is_drawn)) return;
    std::fputs(std::string("\r\033[K").append(text).c_str(), stderr);
    is_drawn = !text.empty();
  }
};

StatusLine& status_line() {
  static StatusLine line;
  return line;
}

bool prints_to_pipe() {
  struct stat status {};
  return ::fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

}  // namespace

void show_status_line(std::string_view text) {
  const std::lock_guard lock(status_line().mutex);
  status_line().replace(text);
}

void print_clear_of_status_line(std::string_view lines) {
  static const bool to_terminal = ::isatty(STDOUT_FILENO) != 0;
  static const bool to_pipe = prints_to_pipe();
  StatusLine& line = status_line();
  std::unique_lock lock(line.mutex);
  if (to_terminal || to_pipe) line.replace("");
  // A pipe's reader may write to the same terminal at any moment.
  line.is_retired = to_pipe;
  if (!to_terminal) lock.unlock();
  write_all(STDOUT_FILENO, lines, "standard output");
}

}  // namespace weir
