// Finding a remote's port and peers: from the configured URLs, the peers themselves, or the peer file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/connectors/site_to_site/client/documents.hpp"
#include "weir/connectors/site_to_site/client/peer_file.hpp"
#include "weir/core/monitor.hpp"

namespace weir::site_to_site {

// Both throw a Rejection that says what the site has instead.
/// The port of the options, by id or else by name. Without a `direction`, an input port comes first.
RemotePort find_port(const Site& site, const Url& url, const std::string& port, std::optional<Direction> direction);
/// The peer to ask for the others.
HostPort first_peer(const Site& site, const Url& url, const ClientOptions& options);

struct Roster {
  std::string port_id;
  std::vector<PeerStatus> peers;
};

/// For one thread.
class PeerFinder {
 public:
  PeerFinder(const Route& route, Direction direction, Monitor monitor);

  /// What the peer file has, if there is one and it is this client's.
  std::optional<Roster> restore();
  /// Asks the known peers, then the URLs, then former peers, until one answers. With `doubts_port`, it looks the port's
  /// id up again if it can. Throws a Rejection if all refuse, and otherwise a transient error.
  Roster refresh(bool doubts_port);

 private:
  std::vector<PeerStatus> discover(const Url& url);
  void remember(const std::vector<PeerStatus>& peers, const std::string& informant);

  const Route& route_;
  Direction direction_;
  PeerFile file_;
  KnownPeers known_;
};

}  // namespace weir::site_to_site
