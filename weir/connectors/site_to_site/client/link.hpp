// Transactions with one port of one peer, one after another, over either transport.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "weir/connectors/site_to_site/client/route.hpp"
#include "weir/connectors/site_to_site/queues.hpp"

namespace weir::site_to_site {

/// What a confirmed transaction has moved. No packets: the output port was empty.
struct Transfer {
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;  // of the encoded packets, before compression
  bool is_peer_full = false;

  static Transfer of(const std::vector<std::string_view>& encoded);
  static Transfer of(const std::vector<Packet>& packets);
};

/// Its members throw a Rejection, a transient error, or a permanent one for a packet past a limit. It is then spent.
class PeerLink {
 public:
  virtual ~PeerLink() = default;

  virtual Transfer send(const std::vector<std::string_view>& packets) = 0;
  /// The peer is told to drop its copy only after `intake` has stored the packets.
  virtual Transfer receive(Intake& intake) = 0;
  /// Finds out whether the peer would begin a transaction, and moves nothing.
  virtual void probe() = 0;
  /// Without waiting: whether it is known to be of no more use.
  virtual bool is_closed() const = 0;
};

/// The route must outlive the link.
std::unique_ptr<PeerLink> open_link(const Route& route, const HostPort& peer, const RemotePort& port);
/// One peer at least.
std::vector<PeerStatus> ask_for_peers(const Route& route, const HostPort& peer);

}  // namespace weir::site_to_site
