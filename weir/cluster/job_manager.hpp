// A node's JobManager. It stands by until the Coordinator makes it the leader, and then runs the cluster's jobs until
// its term is over. It never loads their code.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "weir/cluster/leadership.hpp"
#include "weir/cluster/task_manager.hpp"

namespace weir {

class JobManager {
 public:
  /// Starts it. It must outlive its loop.
  JobManager(JobManagerSetup setup, std::shared_ptr<Loop> loop, Environment& environment,
             const NetworkFactory& make_network, Coordinator& coordinator);

  /// For Coordinator::start().
  LeaderObserver leader_observer();
  /// Has `action` called on the loop. Any thread may call it.
  void post(Action action) const { agenda_.post(std::move(action)); }
  /// Call it on the loop. Throws NotLeader unless this node leads and has recovered the jobs.
  Leadership& leadership();

 private:
  void on_leader(const std::optional<Leader>& leader);
  void on_event(const LinkEvent& event);
  void beat();

  JobManagerSetup setup_;
  Agenda agenda_;
  Coordinator& coordinator_;
  std::shared_ptr<Network> network_;
  std::optional<Leader> leader_;
  std::unique_ptr<Leadership> leadership_;
};

/// For threads other than the JobManager's own, such as those of the REST server. A node without a JobManager
/// only says whether it is ready.
std::unique_ptr<Control> make_control(JobManager* manager, const TaskManager& agent);

}  // namespace weir
