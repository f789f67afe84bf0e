#include "weir/connectors/site_to_site/client/link_pool.hpp"

#include <algorithm>

namespace weir::site_to_site {

std::unique_ptr<PeerLink> LinkPool::take(const HostPort& peer, const RemotePort& port) {
  close_expired();
  {
    const std::string name = peer.text();
    const std::lock_guard lock(mutex_);
    std::erase_if(idle_, [&](const Idle& idle) {
      return idle.peer == name && (idle.port_id != port.id || idle.link->is_closed());
    });
    if (const auto found = std::ranges::find(idle_, name, &Idle::peer); found != idle_.end()) {
      std::unique_ptr<PeerLink> link = std::move(found->link);
      idle_.erase(found);
      return link;
    }
  }
  return open_link(route_, peer, port);
}

void LinkPool::put_back(const HostPort& peer, const RemotePort& port, std::unique_ptr<PeerLink> link) {
  const std::lock_guard lock(mutex_);
  idle_.push_front({peer.text(), port.id, route_.environment.steady_now(), std::move(link)});
}

void LinkPool::close_expired() {
  // The peer was told the timeout, and may close a connection that is silent for longer.
  const Instant oldest =
      route_.environment.steady_now() - std::min(route_.options.idle_expiration, route_.options.timeout);
  const std::lock_guard lock(mutex_);
  std::erase_if(idle_, [&](const Idle& idle) { return idle.since <= oldest; });
}

void LinkPool::close(const HostPort& peer) {
  const std::lock_guard lock(mutex_);
  std::erase_if(idle_, [name = peer.text()](const Idle& idle) { return idle.peer == name; });
}

void LinkPool::close_all() {
  const std::lock_guard lock(mutex_);
  idle_.clear();
}

}  // namespace weir::site_to_site
