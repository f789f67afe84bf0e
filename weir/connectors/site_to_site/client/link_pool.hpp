// The links that wait for their peer's next transaction.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "weir/connectors/site_to_site/client/link.hpp"

namespace weir::site_to_site {

/// Any thread may call any member.
class LinkPool {
 public:
  explicit LinkPool(const Route& route) : route_(route) {}

  /// The one that was used last, or a new one.
  std::unique_ptr<PeerLink> take(const HostPort& peer, const RemotePort& port);
  void put_back(const HostPort& peer, const RemotePort& port, std::unique_ptr<PeerLink> link);

  void close_expired();
  void close(const HostPort& peer);
  void close_all();

 private:
  struct Idle {
    std::string peer;
    std::string port_id;
    Instant since;
    std::unique_ptr<PeerLink> link;
  };

  const Route& route_;
  std::mutex mutex_;  // closing a link never waits
  std::list<Idle> idle_;
};

}  // namespace weir::site_to_site
