// Runs a prepared job in this process, with the main thread attending to signals, messages and the run's note.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "weir/actors/embedded_job.hpp"
#include "weir/node/inbox.hpp"
#include "weir/node/rest/rest_server.hpp"
#include "weir/node/run_monitor.hpp"
#include "weir/node/run_view.hpp"

namespace weir {

class AttendedRun {
 public:
  /// Starts the job. The first signal stops it with a savepoint in `savepoint()`, and the second cancels it.
  /// Without that function, the first cancels it.
  /// `server`, if there is one, shows `view` until the run is destroyed.
  AttendedRun(EmbeddedSpec spec, Environment& environment, RunMonitor& monitor, std::function<std::string()> savepoint,
              RunView& view, std::unique_ptr<RestServer> server);
  AttendedRun(const AttendedRun&) = delete;
  AttendedRun& operator=(const AttendedRun&) = delete;
  /// Cancels the job if it still runs, and waits for its actors.
  ~AttendedRun();

  /// Returns when the job has ended, or soon after its outcome is settled if a task is stuck.
  JobEnded wait(const std::function<void()>& on_checkpoint);
  /// Ends the process with `status`: at once if a task is stuck, and else unless it ends by itself shortly.
  void leave(int status) const;

 private:
  void on_signal(int count);

  RunMonitor& monitor_;
  RunView& view_;
  std::function<std::string()> savepoint_;
  bool has_ended_ = false;
  Inbox inbox_;
  std::unique_ptr<ActorHost> actors_;
  EmbeddedJob job_;
  std::unique_ptr<RestServer> server_;
};

}  // namespace weir
