#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>

#include "weir/actors/actors.hpp"

namespace weir {
namespace {

/// Spawns and monitors the subtasks of a deployment, and stands between them and the JobManager.
class TaskManagerActor final : public caf::event_based_actor {
 public:
  TaskManagerActor(caf::actor_config& config, ActorSetting setting) : event_based_actor(config), setting_(setting) {}

  const char* name() const override { return "task manager"; }

  caf::behavior make_behavior() override {
    set_down_handler([this](const caf::down_msg& down) { on_down(down); });
    return {[this](const Parcel<std::shared_ptr<const Deployment>>& deployment) { deploy(deployment.take()); },
            [this](const Parcel<TaskCommand>& command) { pass_on(command.take()); },
            [this](const Parcel<TaskReport>& report) { send(job_manager_, report); }};
  }

  void on_exit() override {
    for (const caf::actor& task : *tasks_) kill_actor(task);
    tasks_.reset();
    job_manager_ = nullptr;
  }

 private:
  void deploy(std::shared_ptr<const Deployment> deployment) {
    deployment_ = std::move(deployment);
    job_manager_ = caf::actor_cast<caf::actor>(current_sender());
    std::vector<caf::actor> tasks;
    for (std::size_t task = 0; task < deployment_->plan->tasks; ++task) {
      tasks.push_back(spawn_subtask(system(), setting_, deployment_, task, this));
      monitor(tasks.back());
    }
    tasks_ = std::make_shared<const std::vector<caf::actor>>(std::move(tasks));
    for (const caf::actor& task : *tasks_) send(task, parcel(tasks_));
  }

  void pass_on(const TaskCommand& command) {
    for (std::size_t task = 0; task < tasks_->size(); ++task) {
      const bool is_source = deployment_->wiring[task].inputs.empty();
      if (is_source || !std::holds_alternative<TakeCheckpoint>(command)) send((*tasks_)[task], parcel(command));
    }
  }

  /// A subtask that ends in good order has said so itself.
  void on_down(const caf::down_msg& down) {
    const auto found = std::ranges::find(*tasks_, down.source, &caf::actor::address);
    if (!down.reason || found == tasks_->end()) return;
    const auto task = static_cast<std::size_t>(found - tasks_->begin());
    const Plan& plan = *deployment_->plan;
    const Error error(ErrorKind::transient, "a subtask of '" + plan.chain_name(plan.chain_of_task(task)) +
                                                "' died: " + system().render(down.reason));
    send(job_manager_, parcel(TaskReport{deployment_->epoch, task, {}, TaskFailed{error}}));
    send(job_manager_, parcel(TaskReport{deployment_->epoch, task, {}, TaskStopped{}}));
  }

  ActorSetting setting_;
  caf::actor job_manager_;
  std::shared_ptr<const Deployment> deployment_;
  Peers tasks_ = std::make_shared<const std::vector<caf::actor>>();
};

}  // namespace

caf::actor spawn_task_manager(caf::actor_system& system, ActorSetting setting) {
  return spawn<TaskManagerActor>(system, setting.may_detach, setting);
}

}  // namespace weir
