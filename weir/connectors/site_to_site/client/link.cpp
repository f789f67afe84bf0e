#include "weir/connectors/site_to_site/client/link.hpp"

#include "weir/connectors/site_to_site/client/http_link.hpp"
#include "weir/connectors/site_to_site/client/raw_link.hpp"

namespace weir::site_to_site {

Transfer Transfer::of(const std::vector<std::string_view>& encoded) {
  Transfer transfer{.packets = encoded.size()};
  for (const std::string_view packet : encoded) transfer.bytes += packet.size();
  return transfer;
}

Transfer Transfer::of(const std::vector<Packet>& packets) {
  Transfer transfer{.packets = packets.size()};
  for (const Packet& packet : packets) transfer.bytes += encoded_size(packet.attributes, packet.content);
  return transfer;
}

std::unique_ptr<PeerLink> open_link(const Route& route, const HostPort& peer, const RemotePort& port) {
  if (route.options.transport == Transport::http) return open_http_link(route, peer, port);
  return open_raw_link(route, peer, port);
}

std::vector<PeerStatus> ask_for_peers(const Route& route, const HostPort& peer) {
  std::vector<PeerStatus> peers =
      route.options.transport == Transport::http ? ask_for_http_peers(route, peer) : ask_for_raw_peers(route, peer);
  if (peers.empty())
    throw_failure(peer.text() + " lists no peer that takes " + (route.tls ? "TLS" : "plain") + " connections");
  return peers;
}

}  // namespace weir::site_to_site
