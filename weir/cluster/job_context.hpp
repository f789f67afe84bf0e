// What the jobs of one leader share.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weir/cluster/fleet.hpp"
#include "weir/cluster/forwarding_environment.hpp"
#include "weir/cluster/job_store.hpp"

namespace weir {

/// A leader that is deposed drops its jobs at once, so this lives on until its blocking work is done.
class JobEnvironment : public ForwardingEnvironment, public std::enable_shared_from_this<JobEnvironment> {
 public:
  using ForwardingEnvironment::ForwardingEnvironment;

  void run_blocking(std::function<void()> work) final {
    ForwardingEnvironment::run_blocking([self = shared_from_this(), work = std::move(work)] { work(); });
  }
};

/// Keeps the files by which `weir run` knows an earlier run of the same command. Every member blocks.
class RunKeeper {
 public:
  virtual ~RunKeeper() = default;
  /// Keeps runs outside this cluster away from the job's folders for as long as the result lives. Throws if one of
  /// them is there.
  virtual std::shared_ptr<void> hold(const PreparedJob& job) = 0;
  /// With the stores that the job's options describe. This one does not block.
  virtual std::shared_ptr<Environment> environment_of(const PreparedJob& job) = 0;
  /// The files that the run has committed.
  virtual std::vector<std::string> list_outputs(Storage& storage, const PreparedJob& job, const std::string& run) = 0;
  /// The job has ended, and no task is left.
  virtual void close(const PreparedJob& job, bool has_finished) = 0;
  /// The cluster forgets the last job of this run. Removes what is of no more use, if it lies where `defaults` put it.
  virtual void forget(const JobView& job, const Options& defaults) = 0;
};

struct JobManagerSetup {
  Contact contact;
  std::string storage_folder;
  Options job_defaults;
  Duration heartbeat_interval = std::chrono::seconds{1};
  Duration cancellation_timeout = std::chrono::seconds{10};
  RunKeeper* runs = nullptr;  // optional
};

struct JobContext {
  /// For all that touches the job's own files.
  std::shared_ptr<Environment> environment_of(const PreparedJob& job) const {
    if (setup.runs != nullptr) return setup.runs->environment_of(job);
    return std::make_shared<JobEnvironment>(agenda.environment());
  }

  const JobManagerSetup& setup;
  std::uint64_t term;
  const Agenda& agenda;
  Fleet& fleet;
  std::shared_ptr<JobStore> store;

  /// Has every job look again at what it can do, after the current step.
  Action reconcile_soon;
  // These two leave out the job with the given id.
  std::function<std::vector<protocol::BusyFolder>(const std::string&)> folders_of_others;
  /// Slots that are free only because a job is between two attempts.
  std::function<std::uint32_t(const std::string&)> slots_claimed_by_others;
};

}  // namespace weir
