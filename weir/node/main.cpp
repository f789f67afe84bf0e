// The `weir` binary. Results go to standard output, and messages to standard error.
#include <csignal>

#include <fcntl.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "weir/core/log.hpp"
#include "weir/node/command.hpp"
#include "weir/node/run_command.hpp"

int main(int argc, char** argv) {
  // Otherwise a file of ours would take the place of a closed standard stream, and be printed into.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  // A closed pipe and a file size limit then come as errors of the write that meets them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("weir"));
  weir::configure_log({});
  return weir::exit_status_of([&] { return weir::run_command_line({argv + 1, argv + argc}); });
}
