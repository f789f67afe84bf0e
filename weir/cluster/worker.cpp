#include "weir/cluster/worker.hpp"

#include <algorithm>

#include "weir/transport/channel_codec.hpp"

namespace weir {

void check_folders_are_free(const PreparedJob& job, std::span<const protocol::BusyFolder> busy) {
  for (const auto& [path, other] : busy) {
    if (path == job.run_folder) {
      throw_permanent("this job is already running with the same arguments, as " + other + "; wait for it or stop it");
    }
  }
  for (const auto& [path, other] : busy) {
    if (std::ranges::count(job.sink_folders, path) > 0) {
      throw_permanent("the job " + other + " is writing to " + path + "; wait for it or stop it");
    }
  }
}

Worker::Worker(Setup setup, ActorHost& actors, Environment& environment, const NetworkFactory& make_network,
               JobLoader& loader)
    : setup_(std::move(setup)),
      actors_(actors),
      agenda_(actors.spawn_loop(), environment),
      loader_(loader),
      network_(make_network(agenda_.callback<LinkEvent>([this](LinkEvent event) { on_event(std::move(event)); }))) {
  agenda_.post([this] {
    job_manager_ = network_->dial(setup_.order.job_manager, "");
    tell(protocol::Hello{setup_.order.ticket});
    beat();
  });
}

void Worker::on_event(LinkEvent event) {
  if (std::holds_alternative<LinkAccepted>(event.what)) return;
  auto* message = std::get_if<LinkMessage>(&event.what);
  if (event.link != job_manager_) {
    if (message != nullptr) return on_peer_message(event.link, std::move(message->bytes));
    return lose_peer(event.link, std::get<LinkClosed>(event.what).reason);
  }
  std::optional<protocol::Message> order = message != nullptr ? protocol::decode(message->bytes) : std::nullopt;
  order ? on_order(std::move(*order)) : setup_.leave();
}

void Worker::on_order(protocol::Message message) {
  if (auto* prepare = std::get_if<protocol::Prepare>(&message)) {
    const auto prepared = std::make_shared<protocol::Prepared>();
    attempt([prepared, &loader = loader_, request = std::move(*prepare)] { prepared->job = loader.prepare(request); },
            [this, prepared] { tell(std::move(*prepared)); });
  } else if (std::holds_alternative<protocol::Begin>(message)) {
    attempt([&loader = loader_] { loader.begin(); }, [this] { tell(protocol::Begun{}); });
  } else if (auto* deployment = std::get_if<protocol::Deploy>(&message)) {
    const auto order = std::make_shared<protocol::Deploy>(std::move(*deployment));
    const auto plan = std::make_shared<std::shared_ptr<const Plan>>();
    attempt(
        [order, plan, &loader = loader_] {
          *plan = loader.plan(order->package, order->job);
          if (outline_of(**plan) == order->job.outline) return;
          throw_permanent(
              "the job builds another graph here than it did at submission; WEIR_JOB must depend only on "
              "the job's arguments");
        },
        [this, order, plan] { deploy(std::move(*order), std::move(*plan)); });
  } else if (!has_started_) {
    // Nothing has run, so there is nothing to stop in good order.
    if (std::holds_alternative<StopTask>(message)) setup_.leave();
  } else if (const auto* credit = std::get_if<protocol::PrintCredit>(&message)) {
    relay_->on_credit(*credit);
  } else {
    if (std::holds_alternative<StopTask>(message)) {
      relay_->stop_waiting();
      relay_->storage().stop_waiting();
    }
    std::visit(
        [this](const auto& command) {
          if constexpr (std::is_constructible_v<TaskCommand, decltype(command)>) tasks_->command(command);
        },
        message);
  }
}

void Worker::attempt(Action work, Action then) {
  agenda_.run_blocking(std::move(work), [this, then = std::move(then)](const std::optional<Error>& error) {
    error ? tell(protocol::Refused{error->kind(), error->what()}) : then();
  });
}

void Worker::deploy(protocol::Deploy order, std::shared_ptr<const Plan> plan) {
  peers_ = std::move(order.peers);
  own_index_ = static_cast<std::size_t>(std::ranges::find(peers_, setup_.order.ticket, &protocol::Peer::ticket) -
                                        peers_.begin());
  peer_of_task_ = protocol::peer_of_tasks(order.job.outline, peers_);
  link_of_peer_.assign(peers_.size(), 0);
  RemoteTasks remote{.send = [this](std::size_t task, Lane lane, std::string bytes) {
    network_->send(link_of_peer_[peer_of_task_[task]], lane, std::move(bytes));
  }};
  for (const std::size_t peer : peer_of_task_) remote.is_remote.push_back(peer != own_index_);

  std::vector<TaskWiring> wiring = wire(*plan, remote.is_remote);
  for (const TaskWiring& task : wiring) {
    for (const InputChannel& channel : task.inputs) awaited_peers_.insert(peer_of_task_[channel.sender.task]);
    for (const OutputEdge& edge : task.outputs) {
      for (const Endpoint& receiver : edge.receivers) awaited_peers_.insert(peer_of_task_[receiver.task]);
    }
  }
  awaited_peers_.erase(own_index_);

  relay_.emplace(agenda_.environment(), *network_, job_manager_, order.prints_to_client);
  tasks_ = actors_.spawn_tasks(
      std::make_shared<const Deployment>(Deployment{std::move(order.attempt), std::move(plan), std::move(wiring),
                                                    setup_.make_spill_store, setup_.faults, std::move(remote),
                                                    peers_[own_index_].slot_memory, peers_[own_index_].host}),
      *relay_,
      agenda_.callback<TaskReport>([this](TaskReport report) { tell(protocol::to_message(std::move(report))); }));

  // Of each pair, the one that comes first dials. A worker says hello only once its tasks can take rows.
  for (const std::size_t peer : awaited_peers_) {
    if (peer < own_index_) continue;
    link_of_peer_[peer] = network_->dial(peers_[peer].address, peers_[peer].ticket);
    protocol::send(*network_, link_of_peer_[peer], protocol::Hello{setup_.order.ticket});
  }
  meet_peers();
}

void Worker::on_peer_message(LinkId link, std::string bytes) {
  if (!greeted_.contains(link)) {
    std::optional<protocol::Message> message = protocol::decode(bytes);
    auto* hello = message ? std::get_if<protocol::Hello>(&*message) : nullptr;
    if (hello == nullptr) return lose_peer(link, "it sent a malformed message");
    greeted_.emplace(link, std::move(hello->ticket));
    if (tasks_) meet_peers();
    return;
  }
  try {
    const std::size_t task = read_channel_header(bytes).task;
    if (!tasks_ || !tasks_->deliver(task, std::move(bytes)))
      lose_peer(link, "it sent rows for a task that is not here");
  } catch (const Error& error) {
    lose_peer(link, error.what());
  }
}

void Worker::meet_peers() {
  for (auto greeting = greeted_.begin(); greeting != greeted_.end();) {
    const auto& [link, ticket] = *greeting;
    const auto peer =
        static_cast<std::size_t>(std::ranges::find(peers_, ticket, &protocol::Peer::ticket) - peers_.begin());
    if (awaited_peers_.erase(peer) > 0 && peer < own_index_) {
      link_of_peer_[peer] = link;
      protocol::send(*network_, link, protocol::Hello{setup_.order.ticket});
    }
    const bool is_stranger = peer == peers_.size() || link_of_peer_[peer] != link;
    if (is_stranger) network_->close(link);
    greeting = is_stranger ? greeted_.erase(greeting) : std::next(greeting);
  }
  if (awaited_peers_.empty() && !std::exchange(has_started_, true)) tasks_->start();
}

void Worker::lose_peer(LinkId link, const std::string& reason) {
  network_->close(link);
  greeted_.erase(link);
  // The loss of a link that is not in use yet is noticed by the worker that dialled it.
  const auto peer = static_cast<std::size_t>(std::ranges::find(link_of_peer_, link) - link_of_peer_.begin());
  if (peer == link_of_peer_.size()) return;
  // One loss ends the attempt. Every peer then leaves, and to report each would take a message for each pair.
  if (std::exchange(has_lost_peer_, true)) return;
  tell(protocol::PeerLost{"the link between " + peers_[own_index_].address + " and " + peers_[peer].address +
                          " is lost: " + reason});
}

void Worker::beat() {
  network_->beat();
  const std::vector<std::string> troubles = agenda_.environment().storage().troubles();
  if (std::exchange(told_troubles_, troubles) != troubles) tell(protocol::StoreTroubles{troubles});
  agenda_.after(setup_.heartbeat_interval, [this] { beat(); });
}

}  // namespace weir
