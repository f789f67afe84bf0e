#include "weir/connectors/site_to_site/server/listeners.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace weir::site_to_site::server {
namespace {

/// The one that listen_on() takes.
SocketAddress address_to_bind(const HostPort& address) {
  const std::vector<SocketAddress> found = resolve(address);
  const auto four = std::ranges::find(found, AF_INET, &SocketAddress::family);
  return four != found.end() ? *four : found.front();
}

}  // namespace

Listeners::Listeners(const ServerOptions& options, const std::string& node_host)
    : address_(HostPort::parse(options.listen, "listen")), resolved_(address_to_bind(address_)) {
  int error = try_to_listen();
  // A server that was meant for loopback has not been checked for anything wider.
  if (error == EADDRNOTAVAIL && !node_host.empty() && !address_.is_loopback()) {
    address_.host = node_host;
    resolved_ = address_to_bind(address_);
    error = try_to_listen();
  }
  if (error == EADDRINUSE) {
    sockets_.push_back(listen_on({address_.host, 0}));
  } else if (error != 0) {
    throw_usage("cannot serve site-to-site on " + address_.text() + ": " + std::system_category().message(error) +
                "; listen on an address of this host, at a port that this user may open");
  }
  public_host_ = address_.is_wildcard() ? node_host : address_.host;
  if (!options.advertised_host.empty()) public_host_ = options.advertised_host;
}

Endpoint Listeners::endpoint() const {
  return {public_host_, bound_port(sockets_.back()), holds_address_ ? address_.text() : ""};
}

bool Listeners::take_over() { return try_to_listen() == 0; }

int Listeners::try_to_listen() {
  Descriptor socket = make_tcp_socket(resolved_.family());
  if (::bind(socket.get(), resolved_.get(), resolved_.size) != 0 || ::listen(socket.get(), SOMAXCONN) != 0)
    return errno;
  sockets_.push_back(std::move(socket));
  holds_address_ = true;
  return 0;
}

}  // namespace weir::site_to_site::server
