#include "weir/cluster/task_manager.hpp"

#include <algorithm>

namespace weir {
namespace {

constexpr Duration first_retry_delay{10};
constexpr Duration longest_retry_delay{250};
constexpr Duration delay_after_refusal{5000};

}  // namespace

TaskManager::TaskManager(Setup setup, std::shared_ptr<Loop> loop, Environment& environment,
                         const NetworkFactory& make_network, Launcher& launcher)
    : setup_(std::move(setup)),
      agenda_(std::move(loop), environment),
      launcher_(launcher),
      network_(make_network(agenda_.callback<LinkEvent>([this](const LinkEvent& event) { on_event(event); }))) {
  agenda_.post([this] {
    follow(setup_.join);
    beat();
  });
}

LeaderObserver TaskManager::leader_observer() {
  return agenda_.callback<std::optional<Leader>>([this](const std::optional<Leader>& leader) {
    if (!leader) return follow("");
    follow(leader->contact.node == setup_.node.id ? setup_.local_address : leader->contact.address);
  });
}

void TaskManager::drain(Action then) {
  agenda_.post([this, then = std::move(then)] {
    is_draining_ = true;
    if (!has_joined_) return then();
    on_drained_ = then;
    protocol::send(*network_, link_, protocol::Leaving{});
  });
}

std::string TaskManager::unreadiness() const {
  if (is_draining_) return "this node is draining";
  return has_joined_ ? "" : "this node has not joined a leader";
}

void TaskManager::follow(const std::string& address) {
  if (address == leader_) return;
  leader_ = address;
  retry_delay_ = {};
  if (link_ != 0) lose_leader("the leader has changed", false);
  dialled_ = leader_;
  dial();
}

void TaskManager::dial() {
  ++dials_;
  if (dialled_.empty() || is_draining_) return;
  link_ = network_->dial(dialled_, "");
  protocol::send(*network_, link_, protocol::Join{setup_.node, setup_.is_job_manager});
}

void TaskManager::on_event(const LinkEvent& event) {
  if (event.link != link_) return;
  if (const auto* closed = std::get_if<LinkClosed>(&event.what)) return lose_leader(closed->reason, closed->is_refusal);
  std::optional<protocol::Message> message = protocol::decode(std::get<LinkMessage>(event.what).bytes);
  message ? on_message(std::move(*message)) : lose_leader("it sent a malformed message", false);
}

void TaskManager::on_message(protocol::Message message) {
  if (std::holds_alternative<protocol::Welcome>(message)) {
    has_joined_ = true;
    retry_delay_ = {};
    last_trouble_.clear();
    agenda_.environment().log("joined the JobManager at " + dialled_);
  } else if (const auto* redirect = std::get_if<protocol::Redirect>(&message)) {
    const bool was_redirected = dialled_ != leader_;
    lose_leader("it does not lead", false);
    // A node that a Coordinator informs hears of the right leader from there.
    if (!setup_.join.empty() && !was_redirected && !redirect->address.empty()) dialled_ = redirect->address;
  } else if (const auto* order = std::get_if<protocol::Launch>(&message)) {
    launch(*order);
  } else if (const auto* kill = std::get_if<protocol::Kill>(&message)) {
    launcher_.kill(kill->ticket, kill->wants_stack_trace);
  } else if (const auto* probe = std::get_if<protocol::Probe>(&message)) {
    answer(*probe);
  } else if (std::holds_alternative<protocol::MayLeave>(message) && on_drained_) {
    std::exchange(on_drained_, nullptr)();
  }
}

void TaskManager::launch(const protocol::Launch& order) {
  const std::string& ticket = order.ticket;
  workers_.insert(ticket);
  launcher_.launch({ticket, dialled_, order.job}, agenda_.callback<WorkerExit>([this, ticket](WorkerExit exit) {
    if (workers_.erase(ticket) > 0) protocol::send(*network_, link_, protocol::Exited{ticket, std::move(exit)});
  }));
}

void TaskManager::answer(const protocol::Probe& probe) {
  const auto found = std::make_shared<protocol::ProbeAnswer>(protocol::ProbeAnswer{probe.id});
  agenda_.run_blocking(
      [found, paths = probe.paths, &storage = agenda_.environment().storage()] {
        for (std::uint32_t index = 0; index < paths.size(); ++index) {
          found->first_missing = index;  // also if the path may not be looked at
          if (!storage.stat(paths[index])) return;
        }
        found->first_missing.reset();
      },
      [this, found, probe, link = link_](const std::optional<Error>& error) {
        if (link != link_) return;
        if (!error || error->kind() != ErrorKind::transient) return protocol::send(*network_, link_, *found);
        agenda_.after(longest_retry_delay, [this, probe, link] {
          if (link == link_) answer(probe);
        });
      });
}

// Whoever leads next starts the jobs again from their checkpoints, so the workers are of no more use.
void TaskManager::lose_leader(const std::string& reason, bool is_refusal) {
  network_->close(std::exchange(link_, 0));
  for (const std::string& ticket : std::exchange(workers_, {})) launcher_.kill(ticket, false);
  const std::string trouble = (has_joined_.exchange(false) ? "lost" : "cannot join") +
                              std::string(" the JobManager at ") + dialled_ + ": " + reason;
  if (std::exchange(last_trouble_, trouble) != trouble) agenda_.environment().warn(trouble);
  if (on_drained_) std::exchange(on_drained_, nullptr)();
  dialled_ = leader_;
  retry_delay_ = std::clamp(2 * retry_delay_, first_retry_delay, longest_retry_delay);
  agenda_.after(is_refusal ? delay_after_refusal : retry_delay_, [this, dials = dials_] {
    if (dials == dials_) dial();
  });
}

void TaskManager::beat() {
  network_->beat();
  agenda_.after(setup_.heartbeat_interval, [this] { beat(); });
}

}  // namespace weir
