#include "weir/testkit/simulated_cluster.hpp"

#include <algorithm>
#include <list>

#include "weir/cluster/job_manager.hpp"
#include "weir/cluster/task_manager.hpp"
#include "weir/core/text.hpp"
#include "weir/testkit/simulated_job.hpp"

namespace weir {

/// One start of a node, put together as `weir node` does it.
class SimulatedCluster::RunningNode final : private Launcher {
 public:
  struct Child {
    std::string ticket;
    SimulatedProcess& process;
    std::function<void(WorkerExit)> on_exit;
    SimulatedLoader loader;
    std::unique_ptr<Worker> worker;
  };

  RunningNode(SimulatedCluster& cluster, std::size_t index)
      : process(cluster.world_.spawn(cluster.address(index))),
        id(process.host() + "-" + format_id(process.random()).substr(0, 6)),
        session(cluster.ensemble_.connect(process)),
        cluster_(cluster) {
    const Setup& setup = cluster.setup_;
    std::optional<Contact> contact;
    if (index < job_managers) {
      contact = Contact{id, process.host()};
      job_manager.emplace(
          JobManagerSetup{*contact, std::string(simulation_folder) + "/jobs", {}, setup.heartbeat_interval},
          process.actors().spawn_loop(), process, cluster.network_.factory(process, ""), session);
    }
    const NodeInfo info{id, process.host(), contact ? 0 : setup.slots, 1, SIZE_MAX, 0, process.host()};
    task_manager.emplace(TaskManager::Setup{info, contact.has_value(), {}, process.host(), setup.heartbeat_interval},
                         process.actors().spawn_loop(), process, cluster.network_.factory(process, std::nullopt),
                         static_cast<Launcher&>(*this));
    session.start(contact, [this](const std::optional<Leader>& leader) {
      if (job_manager) job_manager->leader_observer()(leader);
      task_manager->leader_observer()(leader);
    });
  }

  void end(Child& child, WorkerExit::How how) {
    if (child.process.is_dead()) return;
    end(child.process);
    child.on_exit({how, how == WorkerExit::How::killed ? "killed" : "it has left"});
  }

  void end() {
    end(process);
    for (Child& child : children) end(child, WorkerExit::How::killed);
  }

  SimulatedProcess& process;
  std::string id;
  SimulatedEnsemble::Session& session;
  std::optional<JobManager> job_manager;
  std::optional<TaskManager> task_manager;
  std::list<Child> children;

 private:
  void launch(const WorkerOrder& order, std::function<void(WorkerExit)> on_exit) override {
    if (process.is_dead()) return;
    const Setup& setup = cluster_.setup_;
    SimulatedProcess& forked = cluster_.world_.spawn(process.host());
    Child& child = children.emplace_back(
        Child{order.ticket, forked, std::move(on_exit), {forked, setup.planner, cluster_.locks_}});
    child.worker = std::make_unique<Worker>(
        Worker::Setup{order, setup.heartbeat_interval, setup.make_spill_store, setup.faults,
                      [this, &child] { end(child, WorkerExit::How::left); }},
        forked.actors(), forked, cluster_.network_.factory(forked, order.ticket), child.loader);
  }

  void kill(const std::string& ticket, bool /*wants_stack_trace*/) override {
    const auto child = std::ranges::find(children, ticket, &Child::ticket);
    if (child != children.end()) end(*child, WorkerExit::How::killed);
  }

  void end(SimulatedProcess& victim) {
    cluster_.world_.kill(victim);
    cluster_.network_.disconnect(victim);
  }

  SimulatedCluster& cluster_;
};

SimulatedCluster::SimulatedCluster(SimulatedWorld& world, Setup setup)
    : world_(world),
      setup_(std::move(setup)),
      network_(world, setup_.longest_link_delay, heartbeats_in_timeout * setup_.heartbeat_interval),
      ensemble_(world),
      nodes_(job_managers + setup_.task_managers) {
  for (std::size_t node = 0; node < size(); ++node) start(node);
}

SimulatedCluster::~SimulatedCluster() {
  for (std::size_t node = 0; node < size(); ++node) kill(node);
  world_.kill();
}

std::string SimulatedCluster::address(std::size_t node) const {
  return node < job_managers ? "jm" + std::to_string(node + 1) : "tm" + std::to_string(node - job_managers + 1);
}

std::size_t SimulatedCluster::node_of(const SimulatedProcess& process) const {
  std::size_t node = 0;
  while (address(node) != process.host()) ++node;
  return node;
}

std::optional<std::size_t> SimulatedCluster::leading_node() const {
  const std::optional<Leader>& leader = ensemble_.leader();
  for (std::size_t node = 0; leader && node < job_managers; ++node) {
    if (nodes_[node] != nullptr && nodes_[node]->id == leader->contact.node) return node;
  }
  return std::nullopt;
}

Leadership* SimulatedCluster::leader() {
  const std::optional<std::size_t> index = leading_node();
  if (!index) return nullptr;
  RunningNode& node = *nodes_[*index];
  if (node.process.is_frozen() || node.process.is_working()) return nullptr;
  try {
    Leadership& leadership = node.job_manager.value().leadership();
    // It may have been deposed and elected again, and have heard of neither.
    return leadership.term() == ensemble_.leader().value().term ? &leadership : nullptr;
  } catch (const NotLeader&) {
    return nullptr;
  }
}

std::vector<SimulatedProcess*> SimulatedCluster::workers() const {
  std::vector<SimulatedProcess*> alive;
  for (const auto& node : started_) {
    for (const RunningNode::Child& child : node->children) {
      if (!child.process.is_dead()) alive.push_back(&child.process);
    }
  }
  return alive;
}

void SimulatedCluster::start(std::size_t node) {
  if (nodes_[node] == nullptr) nodes_[node] = started_.emplace_back(std::make_unique<RunningNode>(*this, node)).get();
}

void SimulatedCluster::kill(std::size_t node) {
  RunningNode* const victim = std::exchange(nodes_[node], nullptr);
  if (victim == nullptr) return;
  victim->end();
  victim->session.lose_touch(never);
}

void SimulatedCluster::kill_worker(const SimulatedProcess& worker) {
  for (const auto& node : started_) {
    for (RunningNode::Child& child : node->children) {
      if (&child.process == &worker) node->end(child, WorkerExit::How::killed);
    }
  }
}

void SimulatedCluster::drain(std::size_t node, Action then) {
  RunningNode* const leaving = nodes_[node];
  if (leaving == nullptr) return;
  leaving->task_manager.value().drain([this, node, leaving, then = std::move(then)] {
    if (nodes_[node] != leaving) return;
    kill(node);
    leaving->session.expire();
    then();
  });
}

void SimulatedCluster::freeze(std::size_t node, Instant until) {
  RunningNode* const victim = nodes_[node];
  if (victim == nullptr) return;
  world_.freeze(victim->process, until);
  for (RunningNode::Child& child : victim->children) world_.freeze(child.process, until);
  victim->session.lose_touch(until);
}

void SimulatedCluster::isolate(std::size_t node, Instant until) {
  for (std::size_t other = 0; other < size(); ++other) {
    if (other == node) continue;
    network_.cut(address(node), address(other), until);
    network_.cut(address(other), address(node), until);
  }
  if (nodes_[node] != nullptr) nodes_[node]->session.lose_touch(until);
}

}  // namespace weir
