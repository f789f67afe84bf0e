// A job that runs inside this process, on one JobManager and one TaskManager.
#pragma once

#include <memory>

#include "weir/actors/job_spec.hpp"

namespace weir {

class EmbeddedJob {
 public:
  /// Starts the job. `observer` gets its events, on another thread, and last of all JobEnded.
  EmbeddedJob(JobSpec spec, Environment& environment, JobObserver observer);
  /// Cancels the job if it still runs, and waits for its actors.
  ~EmbeddedJob();

  /// Any thread may call it.
  void request(JobRequest request);

 private:
  struct Actors;
  std::unique_ptr<Actors> actors_;
};

}  // namespace weir
