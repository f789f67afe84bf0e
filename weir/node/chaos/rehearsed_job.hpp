// The user's job as `weir chaos` submits it: with stand-ins, and with every folder of its own moved.
#pragma once

#include <memory>
#include <string>

#include "weir/node/chaos/rehearsal.hpp"
#include "weir/node/loaded_job.hpp"

namespace weir {

class RehearsedJob {
 public:
  /// How one run differs from another.
  struct Variant {
    std::chrono::nanoseconds per_record{0};
    bool is_serial = false;  // at parallelism 1
  };

  struct Run {
    Rehearsal rehearsal;
    JobPackage package;
    std::shared_ptr<const Plan> plan;
  };

  /// Throws a usage error for a job that cannot be rehearsed. `parallelism` holds unless the job or the user sets one.
  RehearsedJob(const JobOptions& options, Options stand_ins, std::uint32_t parallelism, std::string folder);

  /// Each has a new folder.
  Run make_run(const Variant& variant);

  /// Of a usual run.
  const Plan& plan() const { return *plan_; }
  /// The name of a source that need not end, or nothing.
  std::string unbounded_source() const;

 private:
  std::unique_ptr<Environment> environment_;
  LoadedJob job_;
  JobPackage package_;
  Options stand_ins_;
  std::string folder_;
  std::uint64_t runs_ = 0;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace weir
