#include "weir/node/chaos/rehearsed_job.hpp"

#include <algorithm>

#include "weir/connectors/remote/routing_storage.hpp"
#include "weir/core/encoding.hpp"
#include "weir/node/client/packaging.hpp"

namespace weir {
namespace {

bool is_unbounded(const Node& node) { return node.source && !node.source->traits().bounded; }

}  // namespace

RehearsedJob::RehearsedJob(const JobOptions& options, Options stand_ins, std::uint32_t parallelism, std::string folder)
    : job_(options),
      package_(package_job(job_, options, false)),
      stand_ins_(std::move(stand_ins)),
      folder_(std::move(folder)) {
  environment_ = make_routing_environment(job_.settings().stores);
  const Graph graph = job_.graph();
  Options& all = package_.options;
  // A job's usual intervals would leave a short run without a checkpoint to restore. Only -D overrides these.
  all.insert(all.begin(), {{"execution.checkpointing.interval", "100ms"},
                           {"restart-strategy.exponential-delay.initial-backoff", "20ms"},
                           {"restart-strategy.exponential-delay.max-backoff", "500ms"}});
  all.insert(all.begin(), graph.options.begin(), graph.options.end());
  all.emplace(all.begin(), "parallelism.default", std::to_string(parallelism));
  // Stand-ins end, but the job must run as it would on the real thing.
  if (std::ranges::any_of(graph.nodes, is_unbounded) && job_.settings().runtime_mode == RuntimeMode::automatic) {
    all.emplace_back("execution.runtime-mode", "streaming");
  }
  plan_ = make_run({}).plan;
}

RehearsedJob::Run RehearsedJob::make_run(const Variant& variant) {
  Run run{{folder_ + "/run-" + std::to_string(runs_++), stand_ins_, variant.per_record.count()}, package_};
  const std::string& folder = run.rehearsal.folder;
  Options& options = run.package.options;
  options.insert(options.end(), {{"execution.checkpointing.dir", folder + "/checkpoints"},
                                 {"execution.checkpointing.savepoint-dir", folder + "/savepoints"},
                                 {"io.tmp.dirs", folder + "/spill"}});
  if (variant.is_serial) options.emplace_back("parallelism.default", "1");
  run.package.rehearsal = to_bytes(run.rehearsal);

  Settings settings;
  for (const auto& [key, value] : options) settings.set(key, value);
  job_.rehearse(run.rehearsal);
  run.plan = std::make_shared<const Plan>(job_.plan(settings, *environment_, run.rehearsal.late_folder()));
  return run;
}

std::string RehearsedJob::unbounded_source() const {
  const auto found = std::ranges::find_if(plan_->nodes, is_unbounded);
  return found == plan_->nodes.end() ? "" : found->name;
}

}  // namespace weir
