// The nodes that have joined a leader, and the workers that it has launched on them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "weir/actors/loop.hpp"
#include "weir/cluster/protocol.hpp"

namespace weir {

struct Member {
  NodeInfo node;
  bool is_job_manager = false;
  LinkId link = 0;
  bool is_draining = false;
  std::uint32_t busy_slots = 0;
  std::size_t workers = 0;

  bool takes_work() const { return node.slots > 0 && !is_draining; }
  std::uint32_t free_slots() const { return takes_work() ? node.slots - busy_slots : 0; }
};

struct WorkerEnd {
  WorkerExit exit;
  bool is_lost = false;  // with its node, so nothing is known of how it fared

  /// The end says nothing about the job. A worker leaves unasked only when it cannot reach the JobManager.
  bool is_cut_off() const { return is_lost || exit.how == WorkerExit::How::left; }
};

/// Its functions may destroy the worker's handle.
struct WorkerObserver {
  Action on_ready;
  std::function<void(protocol::Message)> on_message;
  /// The last call. Its slots are free again.
  std::function<void(const WorkerEnd&)> on_end;
};

class Fleet {
 public:
  class WorkerHandle;

  /// `on_change` is called when a node has come or gone, or slots have become free.
  Fleet(std::shared_ptr<Loop> loop, Environment& environment, Network& network, Action on_change);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  /// Closes every link, which ends the workers and sends the nodes looking for the next leader.
  ~Fleet();

  void on_event(const LinkEvent& event);

  /// By node id.
  const std::map<std::string, Member>& members() const { return members_; }
  /// `on_answer` is never called if the node is lost first.
  void probe(const Member& member, std::vector<std::string> paths,
             std::function<void(std::optional<std::uint32_t>)> on_answer);
  std::unique_ptr<WorkerHandle> launch(const std::string& job, const std::string& node, std::uint32_t slots,
                                       WorkerObserver observer);

 private:
  struct LaunchedWorker {
    std::string node;
    std::uint32_t slots = 0;
    WorkerObserver observer;  // empty once its handle is gone
    LinkId link = 0;
    bool has_greeted = false;
    std::string trouble;  // why the fleet has given up on it
  };
  struct Question {
    std::string node;
    std::function<void(std::optional<std::uint32_t>)> on_answer;
  };

  void greet(LinkId link, protocol::Message message);
  void on_member_message(Member& member, protocol::Message message);
  void lose_link(LinkId link, const std::string& reason);
  void lose_member(const std::string& node, const std::string& reason);
  void hang_up(LaunchedWorker& worker);
  void kill(const std::string& ticket, bool wants_stack_trace);
  void kill_later(const std::string& ticket, Duration delay, bool unless_greeted);
  void end_worker(const std::string& ticket, WorkerEnd end);
  void release_if_drained(const Member& member);

  Agenda agenda_;
  Network& network_;
  Action on_change_;
  std::map<std::string, Member> members_;
  std::map<std::string, LaunchedWorker> workers_;  // by ticket
  std::map<LinkId, std::string> member_of_link_;
  std::map<LinkId, std::string> worker_of_link_;
  std::map<std::uint64_t, Question> questions_;
  std::uint64_t last_question_ = 0;
};

/// Destroying it kills the worker, and nothing more is heard of it. It must not outlive the fleet.
class Fleet::WorkerHandle {
 public:
  WorkerHandle(Fleet& fleet, std::string ticket) : fleet_(fleet), ticket_(std::move(ticket)) {}
  WorkerHandle(const WorkerHandle&) = delete;
  WorkerHandle& operator=(const WorkerHandle&) = delete;
  ~WorkerHandle();

  const std::string& ticket() const { return ticket_; }
  /// Takes an encoded protocol::Message. It is dropped unless the worker is ready and still there.
  void send(std::string message);
  /// Lets it end in good order, and kills it if that takes long.
  void dismiss();
  void kill(bool wants_stack_trace) { fleet_.kill(ticket_, wants_stack_trace); }

 private:
  LaunchedWorker* find() const;

  Fleet& fleet_;
  std::string ticket_;
};

}  // namespace weir
