// The sockets that a server listens on: at the configured address if it can be had, and until then at a free port.
#pragma once

#include <vector>

#include "weir/connectors/site_to_site/server/site.hpp"
#include "weir/transport/network/sockets.hpp"

namespace weir::site_to_site::server {

class Listeners {
 public:
  /// Throws a usage error if this node can listen neither on the configured host nor on its own.
  Listeners(const ServerOptions& options, const std::string& node_host);

  const std::vector<Descriptor>& sockets() const { return sockets_; }
  bool holds_address() const { return holds_address_; }
  /// The configured one, or this node's host in its place.
  const HostPort& address() const { return address_; }
  Endpoint endpoint() const;

  /// Returns whether it has the address now. The free port stays open, since clients know it.
  bool take_over();

 private:
  /// Returns errno's value.
  int try_to_listen();

  HostPort address_;
  SocketAddress resolved_;
  std::string public_host_;
  std::vector<Descriptor> sockets_;
  bool holds_address_ = false;
};

}  // namespace weir::site_to_site::server
