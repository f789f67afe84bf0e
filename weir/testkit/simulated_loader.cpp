#include "weir/testkit/simulated_loader.hpp"

#include "weir/core/text.hpp"
#include "weir/operators/run_ids.hpp"
#include "weir/state/checkpoint_folder.hpp"
#include "weir/testkit/simulated_job.hpp"

namespace weir {
namespace {

std::string run_folder(const std::string& name) { return std::string(simulation_folder) + "/runs/" + name; }

/// The settings that a JobMaster reads.
Options master_options(const Settings& settings) {
  const std::string backoff = "restart-strategy.exponential-delay.";
  return {{"execution.checkpointing.interval", std::to_string(settings.checkpoint_interval.count())},
          {"execution.checkpointing.num-retained", std::to_string(settings.retained_checkpoints)},
          {"restart-strategy.type", settings.restarts ? "exponential-delay" : "none"},
          {backoff + "attempts-before-reset-backoff", std::to_string(settings.restart_attempts)},
          {backoff + "initial-backoff", std::to_string(settings.first_restart_delay.count())},
          {backoff + "max-backoff", std::to_string(settings.max_restart_delay.count())}};
}

}  // namespace

JobPackage simulated_package(const std::string& name, std::uint32_t parallelism) {
  return {.name = name, .options = {{"parallelism.default", std::to_string(parallelism)}}};
}

std::string simulated_checkpoint_folder(const std::string& name) { return run_folder(name) + "/checkpoints"; }

PreparedJob SimulatedLoader::prepare(const protocol::Prepare& request) {
  const std::string& name = request.package.name;
  const std::shared_ptr<const Plan> planned = plan(request.package, {});
  PreparedJob job{.outline = outline_of(*planned),
                  .options = master_options(planned->settings),
                  .run = {.job = name},
                  .run_folder = run_folder(name),
                  .checkpoint_folder = checkpoint_folder_ = simulated_checkpoint_folder(name),
                  .savepoint_folder = std::string(simulation_folder) + "/savepoints"};
  for (const Node& node : planned->nodes) {
    if (node.sink && !node.sink->traits().folder.empty()) job.sink_folders.push_back(output_folder(node));
  }
  check_folders_are_free(job, request.busy);
  if (request.purpose != protocol::Prepare::Purpose::submission) return job;
  const SimulatedProcess*& holder = locks_[job.run_folder];
  if (holder != nullptr && !holder->is_dead()) throw Error(ErrorKind::transient, "the run's folder is locked");
  holder = &process_;
  return job;
}

void SimulatedLoader::begin() {
  const CheckpointFolder folder(process_, checkpoint_folder_);
  if (!folder.load()) folder.publish({.run = {.id = new_run_id(process_)}});
}

std::shared_ptr<const Plan> SimulatedLoader::plan(const JobPackage& package, const PreparedJob& /*job*/) {
  return planner_(package.name, static_cast<std::uint32_t>(std::stoul(package.options.back().second)), process_);
}

}  // namespace weir
