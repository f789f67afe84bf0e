#include "weir/actors/actor_host.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include <caf/actor_clock.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>

#include "weir/actors/subtask_actor.hpp"

namespace weir {
namespace {

// Putting a thread to sleep and waking it takes about this long.
constexpr std::chrono::microseconds shortest_sleep{50};

/// Ends an actor ahead of whatever is in its mailbox.
void kill_actor(const caf::actor& actor) {
  caf::anon_send<caf::message_priority::high>(actor, caf::exit_msg{nullptr, caf::exit_reason::kill});
}

class LoopActor final : public caf::event_based_actor {
 public:
  using event_based_actor::event_based_actor;

  const char* name() const override { return "loop"; }

  caf::behavior make_behavior() override {
    // A JobManager that has lost its train of thought must not linger: its death lets another take over.
    return {[](const Parcel<Action>& action) { [&]() noexcept { action.take()(); }(); }};
  }
};

class ActorLoop final : public Loop {
 public:
  explicit ActorLoop(caf::actor actor) : actor_(std::move(actor)) {}

  void post(Action action) override {
    const std::lock_guard lock(mutex_);
    if (actor_) caf::anon_send(actor_, parcel(std::move(action)));
  }

  void post_at(Instant time, Action action) override {
    const std::lock_guard lock(mutex_);
    if (!actor_) return;
    actor_->home_system().clock().schedule_message(
        time, caf::actor_cast<caf::strong_actor_ptr>(actor_),
        caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, parcel(std::move(action))));
  }

  // Blocking work may hold the loop for longer than the actor system lives, so the handle goes now.
  void close() override {
    const std::lock_guard lock(mutex_);
    if (actor_) kill_actor(std::exchange(actor_, nullptr));
  }

 private:
  std::mutex mutex_;
  caf::actor actor_;
};

class ActorGroup final : public TaskGroup {
 public:
  ActorGroup(std::shared_ptr<const Deployment> deployment, std::vector<caf::actor> tasks)
      : deployment_(std::move(deployment)), tasks_(std::make_shared<const std::vector<caf::actor>>(std::move(tasks))) {}
  ActorGroup(const ActorGroup&) = delete;
  ActorGroup& operator=(const ActorGroup&) = delete;
  ~ActorGroup() override {
    std::stop_source(deployment_->stop).request_stop();
    for (const caf::actor& task : *tasks_) kill_actor(task);
  }

  void start() override {
    for (const caf::actor& task : *tasks_) {
      if (task) caf::anon_send(task, parcel(tasks_));
    }
  }

  void command(const TaskCommand& command) override {
    if (std::holds_alternative<StopTask>(command)) std::stop_source(deployment_->stop).request_stop();
    const bool is_for_sources =
        std::holds_alternative<TakeCheckpoint>(command) || std::holds_alternative<EndInput>(command);
    for (std::size_t task = 0; task < tasks_->size(); ++task) {
      if (!(*tasks_)[task] || (is_for_sources && !deployment_->wiring[task].inputs.empty())) continue;
      caf::anon_send((*tasks_)[task], parcel(command));
    }
  }

  bool deliver(std::size_t task, std::string bytes) override {
    if (task >= tasks_->size() || !(*tasks_)[task]) return false;
    caf::anon_send((*tasks_)[task], parcel(EncodedMessage{std::move(bytes)}));
    return true;
  }

 private:
  std::shared_ptr<const Deployment> deployment_;
  Peers tasks_;
};

/// A subtask that ends in good order says so itself. This speaks for one that does not.
void monitor(const caf::actor& actor, const SubtaskSetup& setup) {
  const Plan& plan = *setup.deployment->plan;
  actor->attach_functor([name = plan.chain_name(plan.chain_of_task(setup.task)), epoch = setup.deployment->epoch,
                         task = setup.task, observer = setup.observer](const caf::error& reason) {
    if (!reason) return;
    const Error error(ErrorKind::transient, "a subtask of '" + name + "' died: " + to_string(reason));
    observer({epoch, task, {}, TaskFailed{error}});
    observer({epoch, task, {}, TaskStopped{}});
  });
}

class Host : public ActorHost {
 public:
  Host(caf::actor_system& system, bool has_threads) : system_(system), has_threads_(has_threads) {}

  std::shared_ptr<Loop> spawn_loop() override {
    return std::make_shared<ActorLoop>(remember(spawn<LoopActor>(system_, has_threads_)));
  }

  std::unique_ptr<TaskGroup> spawn_tasks(std::shared_ptr<const Deployment> deployment, Environment& environment,
                                         ReportObserver observer) override {
    forget_the_dead();
    std::vector<caf::actor> tasks(deployment->plan->tasks);
    for (std::size_t task = 0; task < tasks.size(); ++task) {
      if (!deployment->runs_here(task)) continue;
      const SubtaskSetup setup{deployment, task, &environment, observer, shortest_sleep * (has_threads_ ? 1 : 0)};
      tasks[task] =
          remember(spawn_subtask(system_, has_threads_ && deployment->plan->chain_of_task(task).blocking, setup));
      monitor(tasks[task], setup);
    }
    return std::make_unique<ActorGroup>(std::move(deployment), std::move(tasks));
  }

  void kill_all() override {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, address] : actors_) kill_actor(caf::actor_cast<caf::actor>(address));
  }

  bool has_spawned(std::uint64_t actor_id) const override {
    const std::lock_guard lock(mutex_);
    return actors_.contains(actor_id);
  }

  void wait() override { system_.await_all_actors_done(); }

 private:
  caf::actor remember(caf::actor actor) {
    const std::lock_guard lock(mutex_);
    actors_.emplace(actor.id(), actor.address());
    return actor;
  }

  void forget_the_dead() {
    const std::lock_guard lock(mutex_);
    std::erase_if(actors_, [](const auto& entry) { return !caf::actor_cast<caf::actor>(entry.second); });
  }

  caf::actor_system& system_;
  bool has_threads_;
  mutable std::mutex mutex_;
  std::map<caf::actor_id, caf::actor_addr> actors_;
};

struct Configuration : caf::actor_system_config {
  explicit Configuration(bool work_stealing) {
    // Under work stealing, idle threads poll, and two actors that wake each other can starve the rest.
    set("scheduler.policy", work_stealing ? caf::atom("stealing") : caf::atom("sharing"));
    set("scheduler.max-threads", Settings().parallelism);
    set("scheduler.max-throughput", 8);
  }
};

struct OwnSystem {
  explicit OwnSystem(bool work_stealing) : configuration(work_stealing), system(configuration) {}

  Configuration configuration;
  caf::actor_system system;
};

class ProcessHost final : private OwnSystem, public Host {
 public:
  explicit ProcessHost(bool work_stealing) : OwnSystem(work_stealing), Host(system, true) {}
};

}  // namespace

std::unique_ptr<ActorHost> make_actor_host(bool work_stealing) { return std::make_unique<ProcessHost>(work_stealing); }

std::unique_ptr<ActorHost> make_simulated_actor_host(caf::actor_system& system) {
  return std::make_unique<Host>(system, false);
}

}  // namespace weir
