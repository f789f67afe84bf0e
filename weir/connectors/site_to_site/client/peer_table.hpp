// Which peer the next transaction goes to: weights by load, penalties, and the pauses between empty polls. It reads no
// clock and takes no lock. It tells its monitor what becomes of each peer.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/connectors/site_to_site/client/link.hpp"
#include "weir/core/monitor.hpp"

namespace weir::site_to_site {

/// A transaction that a peer was chosen for.
struct Turn {
  HostPort peer;
  Instant start;
};

enum class Setback : std::uint8_t { failed, rejected, full };

class PeerTable {
 public:
  PeerTable(Direction direction, Duration penalty, Monitor monitor);

  void update(std::span<const PeerStatus> listed, Instant now);

  /// Draws a peer by weight. Penalised ones are left out, unless all are: those are tried after growing delays. Each
  /// turn must be ended by one of the next two.
  std::optional<Turn> choose(Instant now, std::uint64_t random);
  void complete(const Turn& turn, const Transfer& transfer, Instant now);
  void fail(const Turn& turn, Setback setback, const std::string& cause, Instant now);

  /// When the passing of time alone next changes what choose() may give.
  Instant next_change(Instant now) const;
  /// Every peer is penalised, and for more than a moment's fullness.
  bool is_stalled(Instant now) const;
  bool have_all_rejected() const;
  /// The last poll of every peer found nothing.
  bool is_drained() const;

 private:
  struct Peer {
    Peer(HostPort where, const Monitor& monitor);

    HostPort address;
    std::uint64_t backlog = 0;
    std::uint32_t under_way = 0;
    std::uint32_t empty_polls = 0;  // in a row
    std::uint32_t setbacks = 0;     // in a row
    Setback setback = Setback::failed;
    Instant penalised_at = Instant::min();
    Instant penalised_until = Instant::min();
    Instant rests_until = Instant::min();
    Instant reported_at = Instant::min();
    std::string reported_cause;

    Counter packets, bytes, transactions, failed_transactions, penalties;
    Gauge listed_backlog, is_penalised;
  };

  double weight(const Peer& peer, double mean_backlog) const;
  /// Null if the peer has left meanwhile.
  Peer* end_turn(const Turn& turn);
  void penalise(Peer& peer, Duration rest, const std::string& cause, Instant now);
  void show_penalties(Instant now) const;

  Direction direction_;
  Duration penalty_;
  Monitor monitor_;
  std::map<std::string, Peer> peers_;
  std::uint64_t spread_ = 0;  // the latest random number
};

}  // namespace weir::site_to_site
