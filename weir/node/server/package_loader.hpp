// The JobLoader of a real worker: it loads the library that came with the package, and applies the rules of `weir run`.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "weir/cluster/worker.hpp"
#include "weir/connectors/remote/routing_storage.hpp"
#include "weir/node/loaded_job.hpp"
#include "weir/node/run_start.hpp"

namespace weir {

/// It serves one package, and makes the package's working folder the process's.
class PackageLoader final : public JobLoader {
 public:
  /// `storage` is the environment's, and gets the job's options.
  PackageLoader(Environment& environment, RoutingStorage& storage, std::string spill_folder)
      : environment_(environment), storage_(storage), spill_folder_(std::move(spill_folder)) {}

  PreparedJob prepare(const protocol::Prepare& request) override;
  void begin() override;
  std::shared_ptr<const Plan> plan(const JobPackage& package, const PreparedJob& job) override;

  /// Once there is a plan.
  std::unique_ptr<SpillStore> make_spill_store() const { return make_lmdb_store(plan_->settings.spill_folder); }
  /// Gives up the run's folder, unless a call is under way.
  void release();

 private:
  void load(const JobPackage& package, const Options& defaults, const Options& options);
  void make_plan(const std::string& late_folder, const Listings* listings);
  void check_can_run_on_cluster(const JobPackage& package) const;
  void check_submission(const RerunFlags& flags, PreparedJob& job);
  void check_upgrade(PreparedJob& job) const;

  Environment& environment_;
  RoutingStorage& storage_;
  std::string spill_folder_;
  std::mutex mutex_;
  Descriptor library_;
  bool has_working_folder_ = false;
  std::optional<LoadedJob> job_;
  std::shared_ptr<const Plan> plan_;
  std::optional<RunFolder> folder_;
  std::optional<RunStart> start_;
};

}  // namespace weir
