// The RAW transport: a socket of its own, with a handshake and then one request at a time.
#pragma once

#include "weir/connectors/site_to_site/client/link.hpp"

namespace weir::site_to_site {

/// A connection that is past its handshake, and takes leave when it is destroyed.
class RawSession {
 public:
  /// Without a `port_id`, it is good only for the peer list.
  RawSession(const Route& route, const HostPort& peer, const std::string& port_id);
  RawSession(const RawSession&) = delete;
  RawSession& operator=(const RawSession&) = delete;
  ~RawSession();

  Connection& connection() const { return *connection_; }
  /// Does not flush.
  void request(std::string_view name);
  void respond(Code code, std::string_view message = {});
  /// Reads a response, and throws unless it has one of the codes.
  Response expect(std::initializer_list<Code> codes);

 private:
  void negotiate(std::string_view resource, std::int32_t newest, std::int32_t oldest);
  void shake_hands(const Route& route, const std::string& port_id);
  void take_leave() noexcept;

  std::unique_ptr<Connection> connection_;
};

std::unique_ptr<PeerLink> open_raw_link(const Route& route, const HostPort& peer, const RemotePort& port);
std::vector<PeerStatus> ask_for_raw_peers(const Route& route, const HostPort& peer);

}  // namespace weir::site_to_site
