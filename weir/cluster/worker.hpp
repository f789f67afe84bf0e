// The one place where a cluster runs job code. A worker serves a single purpose for a single job: it prepares the job,
// or it runs one node's share of one attempt, with a link to each worker that it exchanges rows with.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "weir/actors/actor_host.hpp"
#include "weir/cluster/print_relay.hpp"
#include "weir/cluster/protocol.hpp"

namespace weir {

/// Turns a package into a plan. Every member blocks, and may run the job's code.
class JobLoader {
 public:
  virtual ~JobLoader() = default;
  /// Throws if the job must not start. After a submission it holds the run's folder until the worker ends.
  virtual PreparedJob prepare(const protocol::Prepare& request) = 0;
  /// Carries out what prepare() decided about the submission.
  virtual void begin() = 0;
  virtual std::shared_ptr<const Plan> plan(const JobPackage& package, const PreparedJob& job) = 0;
};

/// Throws, with the job that has it, if `job` needs one of the `busy` folders.
void check_folders_are_free(const PreparedJob& job, std::span<const protocol::BusyFolder> busy);

class Worker {
 public:
  struct Setup {
    WorkerOrder order;
    Duration heartbeat_interval = std::chrono::seconds{1};
    SpillStoreFactory make_spill_store;
    PlantedFaults faults;
    /// Ends the process. It is called on the loop, once the link to the JobManager has closed.
    Action leave;
  };

  /// Starts it. It must outlive its actors.
  Worker(Setup setup, ActorHost& actors, Environment& environment, const NetworkFactory& make_network,
         JobLoader& loader);

 private:
  void on_event(LinkEvent event);
  void on_order(protocol::Message message);
  /// Runs job code, and tells the JobManager if it throws.
  void attempt(Action work, Action then);
  void deploy(protocol::Deploy order, std::shared_ptr<const Plan> plan);
  void on_peer_message(LinkId link, std::string bytes);
  void meet_peers();
  void lose_peer(LinkId link, const std::string& reason);
  void tell(const protocol::Message& message) { protocol::send(*network_, job_manager_, message); }
  void beat();

  Setup setup_;
  ActorHost& actors_;
  Agenda agenda_;
  JobLoader& loader_;
  std::shared_ptr<Network> network_;
  LinkId job_manager_ = 0;

  std::vector<protocol::Peer> peers_;
  std::size_t own_index_ = 0;
  std::vector<std::size_t> peer_of_task_;
  std::vector<LinkId> link_of_peer_;  // It no longer changes once the tasks have started, so they read it.
  std::set<std::size_t> awaited_peers_;
  std::map<LinkId, std::string> greeted_;  // the ticket that came over each link
  bool has_started_ = false;
  bool has_lost_peer_ = false;
  std::vector<std::string> told_troubles_;

  std::optional<PrintRelay> relay_;
  std::unique_ptr<TaskGroup> tasks_;
};

}  // namespace weir
