#include "weir/connectors/site_to_site/client/peer_table.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "weir/core/backoff.hpp"

namespace weir::site_to_site {
namespace {

constexpr Duration first_poll_pause{20};
constexpr Duration longest_poll_pause{500};
constexpr Duration first_retry_pause{100};
constexpr Duration longest_retry_pause{10'000};
constexpr std::uint32_t polls_until_full_is_trouble = 5;

Labels labels_of(const HostPort& peer) { return {{"peer", peer.text()}}; }

}  // namespace

PeerTable::Peer::Peer(HostPort where, const Monitor& monitor)
    : address(std::move(where)),
      packets(monitor.counter("site_to_site_packets", labels_of(address))),
      bytes(monitor.counter("site_to_site_bytes", labels_of(address))),
      transactions(monitor.counter("site_to_site_transactions", labels_of(address))),
      failed_transactions(monitor.counter("site_to_site_failed_transactions", labels_of(address))),
      penalties(monitor.counter("site_to_site_penalties", labels_of(address))),
      listed_backlog(monitor.gauge("site_to_site_peer_backlog", labels_of(address))),
      is_penalised(monitor.gauge("site_to_site_peer_penalised", labels_of(address))) {}

PeerTable::PeerTable(Direction direction, Duration penalty, Monitor monitor)
    : direction_(direction), penalty_(penalty), monitor_(std::move(monitor)) {}

void PeerTable::update(std::span<const PeerStatus> listed, Instant now) {
  std::set<std::string> names;
  for (const PeerStatus& status : listed) names.insert(status.address.text());
  std::erase_if(peers_, [&](const auto& known) {
    if (names.contains(known.first)) return false;
    monitor_.event("the peer " + known.first + " has left");
    monitor_.forget(labels_of(known.second.address));
    return true;
  });
  for (const PeerStatus& status : listed) {
    const auto [entry, is_new] = peers_.try_emplace(status.address.text(), status.address, monitor_);
    if (is_new) monitor_.event("the peer " + entry->first + " has joined");
    entry->second.backlog = status.backlog;
    entry->second.listed_backlog.set(static_cast<double>(status.backlog));
  }
  show_penalties(now);
}

double PeerTable::weight(const Peer& peer, double mean_backlog) const {
  // Backlogs are seconds old. The share of the mean keeps n peers within a factor of 4n + 1, so none starves.
  const double load = static_cast<double>(peer.backlog) + mean_backlog / 4 + 1;
  // Transactions pile up at a slow peer, and that is known at once.
  const double crowd = 1.0 + peer.under_way;
  return (direction_ == Direction::send ? 1 / load : load) / (crowd * crowd);
}

std::optional<Turn> PeerTable::choose(Instant now, std::uint64_t random) {
  spread_ = random;
  show_penalties(now);
  double mean_backlog = 0;
  bool are_all_penalised = true;
  for (const auto& [name, peer] : peers_) {
    mean_backlog += static_cast<double>(peer.backlog) / static_cast<double>(peers_.size());
    are_all_penalised = are_all_penalised && now < peer.penalised_until;
  }
  std::vector<Peer*> candidates;
  std::vector<double> sums;
  for (auto& [name, peer] : peers_) {
    const bool is_in_doubt = peer.setbacks > 0 || peer.empty_polls > 0;  // one transaction is enough to find out
    if (now < peer.rests_until || (now < peer.penalised_until && !are_all_penalised) ||
        (is_in_doubt && peer.under_way > 0))
      continue;
    candidates.push_back(&peer);
    sums.push_back((sums.empty() ? 0 : sums.back()) + weight(peer, mean_backlog));
  }
  if (candidates.empty()) return std::nullopt;
  const double draw = static_cast<double>(random >> 11U) * 0x1p-53 * sums.back();
  Peer& chosen = *candidates[static_cast<std::size_t>(std::ranges::lower_bound(sums, draw) - sums.begin())];
  ++chosen.under_way;
  return Turn{chosen.address, now};
}

PeerTable::Peer* PeerTable::end_turn(const Turn& turn) {
  const auto found = peers_.find(turn.peer.text());
  if (found == peers_.end()) return nullptr;
  // It may have left and joined again since the turn began.
  if (found->second.under_way > 0) --found->second.under_way;
  return &found->second;
}

void PeerTable::complete(const Turn& turn, const Transfer& transfer, Instant now) {
  Peer* const peer = end_turn(turn);
  if (peer == nullptr) return;
  // One that began before a penalty says nothing of what caused it.
  if (turn.start > peer->penalised_at) {
    peer->setbacks = 0;
    peer->penalised_until = Instant::min();
    peer->reported_cause.clear();
  }
  if (transfer.packets == 0) {
    peer->backlog = 0;
    if (now >= peer->rests_until)
      peer->rests_until = now + growing_delay(first_poll_pause, longest_poll_pause, peer->empty_polls++, spread_);
  } else {
    if (std::exchange(peer->empty_polls, 0) > 0) peer->rests_until = now;
    peer->packets.add(static_cast<double>(transfer.packets));
    peer->bytes.add(static_cast<double>(transfer.bytes));
    peer->transactions.add();
  }
  if (transfer.is_peer_full) penalise(*peer, first_poll_pause, "the port is full", now);
  show_penalties(now);
}

void PeerTable::fail(const Turn& turn, Setback setback, const std::string& cause, Instant now) {
  Peer* const peer = end_turn(turn);
  if (peer == nullptr) return;
  peer->empty_polls = 0;
  if (setback != Setback::full) peer->failed_transactions.add();
  // Transactions that fail together are one setback.
  if (peer->setbacks > 0 && turn.start <= peer->penalised_at) return;
  peer->setback = setback;
  const std::uint32_t earlier = peer->setbacks++;
  if (setback == Setback::full) {
    penalise(*peer, growing_delay(first_poll_pause, longest_poll_pause, earlier, spread_), "the port is full", now);
  } else {
    penalise(*peer, growing_delay(first_retry_pause, longest_retry_pause, earlier, spread_),
             "a transaction failed: " + cause, now);
  }
  show_penalties(now);
}

void PeerTable::penalise(Peer& peer, Duration rest, const std::string& cause, Instant now) {
  const Duration period = std::max(penalty_, rest);
  peer.penalised_at = now;
  peer.penalised_until = now + period;
  peer.rests_until = now + rest;
  peer.penalties.add();
  if (cause == peer.reported_cause || now < peer.reported_at + penalty_) return;
  peer.reported_at = now;
  peer.reported_cause = cause;
  monitor_.event("the peer " + peer.address.text() + " is penalised for " + format_duration(period) + ", as " + cause);
}

void PeerTable::show_penalties(Instant now) const {
  for (const auto& [name, peer] : peers_) peer.is_penalised.set(now < peer.penalised_until ? 1 : 0);
}

Instant PeerTable::next_change(Instant now) const {
  Instant next = never;
  for (const auto& [name, peer] : peers_) {
    for (const Instant moment : {peer.rests_until, peer.penalised_until}) {
      if (moment > now) next = std::min(next, moment);
    }
  }
  return next;
}

bool PeerTable::is_stalled(Instant now) const {
  return std::ranges::all_of(peers_, [&](const auto& entry) {
    const Peer& peer = entry.second;
    return now < peer.penalised_until &&
           peer.setbacks >= (peer.setback == Setback::full ? polls_until_full_is_trouble : 1);
  });
}

bool PeerTable::have_all_rejected() const {
  return std::ranges::all_of(
      peers_, [](const auto& entry) { return entry.second.setbacks > 0 && entry.second.setback == Setback::rejected; });
}

bool PeerTable::is_drained() const {
  return std::ranges::all_of(
      peers_, [](const auto& entry) { return entry.second.empty_polls > 0 && entry.second.under_way == 0; });
}

}  // namespace weir::site_to_site
