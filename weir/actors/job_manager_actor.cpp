#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>

#include "weir/actors/actors.hpp"
#include "weir/actors/job_master.hpp"

namespace weir {
namespace {

using Action = std::function<void()>;

class JobManagerActor final : public caf::event_based_actor, private JobHost {
 public:
  JobManagerActor(caf::actor_config& config, ActorSetting setting, JobSpec spec, caf::actor task_manager,
                  JobObserver observer)
      : event_based_actor(config),
        environment_(*setting.environment),
        task_manager_(std::move(task_manager)),
        master_(std::move(spec), environment_, *this, std::move(observer)) {}

  const char* name() const override { return "job manager"; }

  caf::behavior make_behavior() override {
    master_.start();
    return {[this](const Parcel<TaskReport>& report) { step([&] { master_.on_report(report.take()); }); },
            [this](const Parcel<JobRequest>& request) { step([&] { master_.on_request(request.take()); }); },
            [this](const Parcel<Action>& action) { step(action.take()); }};
  }

  void on_exit() override { kill_actor(std::exchange(task_manager_, nullptr)); }

 private:
  void step(const Action& action) {
    action();
    if (master_.has_ended()) quit();
  }

  void deploy(std::shared_ptr<const Deployment> deployment) override {
    send(task_manager_, parcel(std::move(deployment)));
  }
  void command(TaskCommand command) override { send(task_manager_, parcel(command)); }

  void schedule(std::chrono::nanoseconds delay, Action action) override {
    scheduled_send(this, environment_.steady_now() + delay, parcel(std::move(action)));
  }

  void run_blocking(Action work, std::function<void(const std::optional<Error>&)> done) override {
    environment_.run_blocking([self = caf::actor(this), work = std::move(work), done = std::move(done)] {
      std::optional<Error> error;
      try {
        work();
      } catch (...) {
        error = current_error();
      }
      caf::anon_send(self, parcel(Action([done, error] { done(error); })));
    });
  }

  Environment& environment_;
  caf::actor task_manager_;
  JobMaster master_;
};

}  // namespace

caf::actor spawn_job_manager(caf::actor_system& system, ActorSetting setting, JobSpec spec, caf::actor task_manager,
                             JobObserver observer) {
  return spawn<JobManagerActor>(system, setting.may_detach, setting, std::move(spec), std::move(task_manager),
                                std::move(observer));
}

}  // namespace weir
