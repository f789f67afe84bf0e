// The `weir` binary. Results go to standard output, and messages to standard error.
#include <csignal>

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "weir/core/error.hpp"
#include "weir/node/command.hpp"

int main(int argc, char** argv) {
  // A closed pipe and a file size limit then come as errors of the write that meets them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("weir"));
  spdlog::set_pattern("%n: %v");
  try {
    return weir::run_command_line({argv + 1, argv + argc});
  } catch (...) {
    const weir::Error error = weir::current_error();
    spdlog::error("{}", error.what());
    return error.kind() == weir::ErrorKind::usage ? weir::exit_usage : weir::exit_failed;
  }
}
