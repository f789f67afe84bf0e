// A node's agent: it follows the leader, offers the node's slots, and starts and ends workers when it is told to. A
// node that is only a JobManager has one too, without slots, so that the leader can check what it shares.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "weir/actors/loop.hpp"
#include "weir/cluster/coordinator.hpp"
#include "weir/cluster/protocol.hpp"

namespace weir {

class TaskManager {
 public:
  struct Setup {
    NodeInfo node;
    bool is_job_manager = false;
    std::string join;           // the JobManager's address, if no Coordinator names one
    std::string local_address;  // how the node reaches itself, which NAT may not allow at the advertised address
    Duration heartbeat_interval = std::chrono::seconds{1};
  };

  /// Starts it. It must outlive its loop.
  TaskManager(Setup setup, std::shared_ptr<Loop> loop, Environment& environment, const NetworkFactory& make_network,
              Launcher& launcher);

  /// For Coordinator::start().
  LeaderObserver leader_observer();
  /// Asks the leader to move the node's jobs away. `then` is called on the loop once none is left. Any thread may call
  /// it.
  void drain(Action then);
  /// As Control has it. Any thread may call it.
  std::string unreadiness() const;

 private:
  void follow(const std::string& address);
  void dial();
  void on_event(const LinkEvent& event);
  void on_message(protocol::Message message);
  void launch(const protocol::Launch& order);
  void answer(const protocol::Probe& probe);
  void lose_leader(const std::string& reason, bool is_refusal);
  void beat();

  Setup setup_;
  Agenda agenda_;
  Launcher& launcher_;
  std::shared_ptr<Network> network_;

  std::string leader_;   // the address that it has been given
  std::string dialled_;  // that, or the one that it was redirected to
  LinkId link_ = 0;
  std::atomic<bool> has_joined_ = false;
  std::uint64_t dials_ = 0;  // a retry is void once there has been another
  Duration retry_delay_{0};
  std::string last_trouble_;
  std::set<std::string> workers_;
  Action on_drained_;
  std::atomic<bool> is_draining_ = false;
};

}  // namespace weir
