#include "weir/actors/embedded_job.hpp"

namespace weir {
namespace {

JobSpec master_spec(const EmbeddedSpec& spec) {
  return {.outline = outline_of(*spec.plan),
          .settings = spec.plan->settings,
          .checkpoint_folder = spec.checkpoint_folder,
          .run = spec.run,
          .has_begun = spec.has_begun,
          .list_outputs = spec.list_outputs};
}

}  // namespace

EmbeddedJob::EmbeddedJob(EmbeddedSpec spec, ActorHost& actors, Environment& environment, JobObserver observer)
    : spec_(std::move(spec)),
      actors_(actors),
      agenda_(actors.spawn_loop(), environment),
      master_(master_spec(spec_), agenda_.loop(), environment, *this,
              [this, observer = std::move(observer)](const JobEvent& event) {
                observer(event);
                if (std::holds_alternative<JobEnded>(event)) agenda_.loop()->close();
              }) {
  agenda_.post([this] { master_.start(); });
}

void EmbeddedJob::request(JobRequest request) {
  agenda_.post([this, request = std::move(request)] { master_.on_request(request); });
}

void EmbeddedJob::inspect(std::function<void(const JobMaster&)> look) {
  agenda_.post([this, look = std::move(look)] { look(master_); });
}

void EmbeddedJob::deploy(Attempt attempt) {
  auto deployment = std::make_shared<Deployment>(
      Deployment{std::move(attempt), spec_.plan, wire(*spec_.plan), spec_.make_spill_store, spec_.faults});
  tasks_ = actors_.spawn_tasks(
      std::move(deployment), agenda_.environment(),
      agenda_.callback<TaskReport>([this](TaskReport report) { master_.on_report(std::move(report)); }));
  tasks_->start();
}

}  // namespace weir
