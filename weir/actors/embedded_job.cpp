#include "weir/actors/embedded_job.hpp"

#include <caf/actor_system_config.hpp>
#include <caf/send.hpp>

#include "weir/actors/actors.hpp"

namespace weir {
namespace {

// Putting a thread to sleep and waking it takes about this long.
constexpr std::chrono::microseconds shortest_sleep{50};

struct Configuration : caf::actor_system_config {
  explicit Configuration(const Settings& settings) {
    // Under work stealing, idle threads poll, and two actors that wake each other can starve the rest.
    set("scheduler.policy", settings.work_stealing ? caf::atom("stealing") : caf::atom("sharing"));
    set("scheduler.max-threads", Settings().parallelism);
    set("scheduler.max-throughput", 8);
  }
};

}  // namespace

struct EmbeddedJob::Actors {
  explicit Actors(const Settings& settings) : configuration(settings), system(configuration) {}

  Configuration configuration;
  caf::actor_system system;
  caf::actor job_manager;
};

EmbeddedJob::EmbeddedJob(JobSpec spec, Environment& environment, JobObserver observer)
    : actors_(std::make_unique<Actors>(spec.plan->settings)) {
  const ActorSetting setting{&environment, true, shortest_sleep};
  actors_->job_manager = spawn_job_manager(actors_->system, setting, std::move(spec),
                                           spawn_task_manager(actors_->system, setting), std::move(observer));
}

EmbeddedJob::~EmbeddedJob() { request(RequestCancel{}); }

void EmbeddedJob::request(JobRequest request) { caf::anon_send(actors_->job_manager, parcel(std::move(request))); }

}  // namespace weir
