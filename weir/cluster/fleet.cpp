#include "weir/cluster/fleet.hpp"

#include <vector>

#include "weir/core/text.hpp"

namespace weir {
namespace {

constexpr std::chrono::seconds time_to_start{30};
constexpr std::chrono::seconds time_to_leave{2};

}  // namespace

Fleet::Fleet(std::shared_ptr<Loop> loop, Environment& environment, Network& network, Action on_change)
    : agenda_(std::move(loop), environment), network_(network), on_change_(std::move(on_change)) {}

Fleet::~Fleet() {
  for (const auto& [link, node] : member_of_link_) network_.close(link);
  for (const auto& [link, ticket] : worker_of_link_) network_.close(link);
}

void Fleet::on_event(const LinkEvent& event) {
  if (const auto* closed = std::get_if<LinkClosed>(&event.what)) return lose_link(event.link, closed->reason);
  const auto* bytes = std::get_if<LinkMessage>(&event.what);
  if (bytes == nullptr) return;
  std::optional<protocol::Message> message = protocol::decode(bytes->bytes);
  if (!message) return lose_link(event.link, "it sent a malformed message");
  if (const auto member = member_of_link_.find(event.link); member != member_of_link_.end()) {
    return on_member_message(members_.at(member->second), std::move(*message));
  }
  const auto worker = worker_of_link_.find(event.link);
  if (worker == worker_of_link_.end()) return greet(event.link, std::move(*message));
  if (const auto on_message = workers_.at(worker->second).observer.on_message) on_message(std::move(*message));
}

void Fleet::greet(LinkId link, protocol::Message message) {
  if (const auto* join = std::get_if<protocol::Join>(&message)) {
    const NodeInfo& node = join->node;
    if (members_.contains(node.id)) lose_member(node.id, "it has joined anew");
    members_.emplace(node.id, Member{node, join->is_job_manager, link});
    member_of_link_.emplace(link, node.id);
    protocol::send(network_, link, protocol::Welcome{});
    if (node.slots > 0) {
      agenda_.environment().log("the TaskManager at " + node.address + " has joined, with " +
                                format_count(node.slots, "slot"));
    }
    return on_change_();
  }
  const auto* hello = std::get_if<protocol::Hello>(&message);
  const auto found = hello != nullptr ? workers_.find(hello->ticket) : workers_.end();
  if (found == workers_.end() || std::exchange(found->second.has_greeted, true)) return network_.close(link);
  found->second.link = link;
  worker_of_link_.emplace(link, found->first);
  if (const Action on_ready = found->second.observer.on_ready) on_ready();
}

void Fleet::on_member_message(Member& member, protocol::Message message) {
  if (auto* exited = std::get_if<protocol::Exited>(&message)) {
    if (workers_.contains(exited->ticket)) end_worker(exited->ticket, {std::move(exited->exit)});
  } else if (const auto* answer = std::get_if<protocol::ProbeAnswer>(&message)) {
    if (auto question = questions_.extract(answer->id)) question.mapped().on_answer(answer->first_missing);
  } else if (std::holds_alternative<protocol::Leaving>(message)) {
    member.is_draining = true;
    release_if_drained(member);
    on_change_();
  }
}

void Fleet::probe(const Member& member, std::vector<std::string> paths,
                  std::function<void(std::optional<std::uint32_t>)> on_answer) {
  questions_.emplace(++last_question_, Question{member.node.id, std::move(on_answer)});
  protocol::send(network_, member.link, protocol::Probe{last_question_, std::move(paths)});
}

std::unique_ptr<Fleet::WorkerHandle> Fleet::launch(const std::string& job, const std::string& node, std::uint32_t slots,
                                                   WorkerObserver observer) {
  Environment& environment = agenda_.environment();
  std::string ticket = format_id(environment.random());
  Member& member = members_.at(node);
  member.busy_slots += slots;
  ++member.workers;
  workers_.emplace(ticket, LaunchedWorker{node, slots, std::move(observer)});
  protocol::send(network_, member.link, protocol::Launch{ticket, job});
  kill_later(ticket, time_to_start, true);
  return std::make_unique<WorkerHandle>(*this, std::move(ticket));
}

void Fleet::lose_link(LinkId link, const std::string& reason) {
  network_.close(link);
  if (const auto member = member_of_link_.find(link); member != member_of_link_.end()) {
    return lose_member(std::string(member->second), reason);
  }
  const auto found = worker_of_link_.find(link);
  if (found == worker_of_link_.end()) return;
  // Its node will tell how it ended, or be lost in turn.
  const std::string ticket = found->second;
  LaunchedWorker& worker = workers_.at(ticket);
  worker.trouble = reason;
  hang_up(worker);
  kill(ticket, false);
}

void Fleet::lose_member(const std::string& node, const std::string& reason) {
  const Member member = members_.extract(node).mapped();
  network_.close(member.link);
  member_of_link_.erase(member.link);
  std::erase_if(questions_, [&](const auto& entry) { return entry.second.node == node; });
  const std::string loss = "the TaskManager at " + member.node.address +
                           (member.is_draining && member.workers == 0 ? " has left" : " is lost: " + reason);
  if (member.node.slots > 0) member.is_draining ? agenda_.environment().log(loss) : agenda_.environment().warn(loss);
  std::vector<std::string> tickets;
  for (const auto& [ticket, worker] : workers_) {
    if (worker.node == node) tickets.push_back(ticket);
  }
  for (const std::string& ticket : tickets) end_worker(ticket, {{WorkerExit::How::killed, loss}, true});
  on_change_();
}

void Fleet::hang_up(LaunchedWorker& worker) {
  worker.has_greeted = true;  // so that a hello that is on its way is turned down
  if (worker_of_link_.erase(worker.link) > 0) network_.close(std::exchange(worker.link, 0));
}

void Fleet::kill(const std::string& ticket, bool wants_stack_trace) {
  const auto worker = workers_.find(ticket);
  const auto member = worker == workers_.end() ? members_.end() : members_.find(worker->second.node);
  if (member == members_.end()) return;
  protocol::send(network_, member->second.link, protocol::Kill{ticket, wants_stack_trace});
}

void Fleet::kill_later(const std::string& ticket, Duration delay, bool unless_greeted) {
  agenda_.after(delay, [this, ticket, unless_greeted] {
    const auto worker = workers_.find(ticket);
    if (worker == workers_.end() || (unless_greeted && worker->second.has_greeted)) return;
    if (unless_greeted) worker->second.trouble = "it did not report for work";
    kill(ticket, false);
  });
}

void Fleet::end_worker(const std::string& ticket, WorkerEnd end) {
  LaunchedWorker worker = std::move(workers_.extract(ticket).mapped());
  hang_up(worker);
  if (!end.is_lost) {
    Member& member = members_.at(worker.node);
    member.busy_slots -= worker.slots;
    --member.workers;
    release_if_drained(member);
    if (end.exit.how != WorkerExit::How::crashed && !worker.trouble.empty()) {
      end.exit.detail += (end.exit.detail.empty() ? "" : "; ") + worker.trouble;
    }
  }
  if (worker.observer.on_end) worker.observer.on_end(end);
  on_change_();
}

void Fleet::release_if_drained(const Member& member) {
  if (member.is_draining && member.workers == 0) protocol::send(network_, member.link, protocol::MayLeave{});
}

Fleet::WorkerHandle::~WorkerHandle() {
  LaunchedWorker* worker = find();
  if (worker == nullptr) return;
  worker->observer = {};
  fleet_.hang_up(*worker);
  kill(false);
}

void Fleet::WorkerHandle::send(std::string message) {
  const LaunchedWorker* worker = find();
  if (worker != nullptr && worker->link != 0) fleet_.network_.send(worker->link, Lane::bulk, std::move(message));
}

void Fleet::WorkerHandle::dismiss() {
  LaunchedWorker* worker = find();
  if (worker == nullptr) return;
  fleet_.hang_up(*worker);
  fleet_.kill_later(ticket_, time_to_leave, false);
}

Fleet::LaunchedWorker* Fleet::WorkerHandle::find() const {
  const auto found = fleet_.workers_.find(ticket_);
  return found == fleet_.workers_.end() ? nullptr : &found->second;
}

}  // namespace weir
