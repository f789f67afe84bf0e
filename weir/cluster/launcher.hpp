// How a TaskManager runs job code: in a worker process for each attempt of each job, so that nothing a job does can
// harm the node or another job.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "weir/core/record.hpp"

namespace weir {

struct WorkerOrder {
  std::string ticket;       // letters and digits, unlike any other: it names the worker to all who talk to it
  std::string job_manager;  // the address that the worker reports to
  std::string job;          // its id, for the log
};
WEIR_RECORD(WorkerOrder, ticket, job_manager, job)

struct WorkerExit {
  enum class How : std::uint8_t {
    left,     // in good order
    killed,   // by SIGKILL or the like, or it could not be started
    crashed,  // by its own doing: a fault, an abort, or a call to exit()
  };

  How how = How::left;
  std::string detail;       // such as "segmentation fault" or "exit status 3"
  std::string stack_trace;  // of the thread that crashed, or of the busy threads if one was asked for
};
WEIR_RECORD(WorkerExit, how, detail, stack_trace)

/// No member blocks or throws. Workers die with the process that launched them.
class Launcher {
 public:
  virtual ~Launcher() = default;

  /// `on_exit` is called once, on any thread, when the process is gone.
  virtual void launch(const WorkerOrder& order, std::function<void(WorkerExit)> on_exit) = 0;
  /// Ends the worker, whatever it is doing, if it is still there.
  virtual void kill(const std::string& ticket, bool wants_stack_trace) = 0;
};

}  // namespace weir
