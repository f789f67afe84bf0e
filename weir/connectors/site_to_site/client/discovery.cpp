#include "weir/connectors/site_to_site/client/discovery.hpp"

#include <algorithm>

#include "weir/connectors/site_to_site/client/http_link.hpp"
#include "weir/core/text.hpp"

namespace weir::site_to_site {
namespace {

/// Tries one source of the peer list after another, and keeps why they failed.
class Inquiry {
 public:
  bool has_answer() const { return !peers.empty(); }

  void ask(const std::string& source, FunctionRef<std::vector<PeerStatus>()> fetch) {
    constexpr std::size_t most_causes = 3;
    if (has_answer()) return;
    try {
      peers = fetch();
      informant = source;
    } catch (const Error& error) {
      is_rejected_ = is_rejected_ && error.kind() != ErrorKind::transient;
      if (causes_.size() < most_causes && std::ranges::count(causes_, error.what()) == 0)
        causes_.emplace_back(error.what());
    }
  }

  [[noreturn]] void give_up() const {
    if (is_rejected_) throw Rejection(Rejection::Cause::other, join(causes_, ". "));
    throw_failure(join(causes_, ". "));
  }

  std::vector<PeerStatus> peers;
  std::string informant;

 private:
  std::vector<std::string> causes_;
  bool is_rejected_ = true;
};

}  // namespace

RemotePort find_port(const Site& site, const Url& url, const std::string& port, std::optional<Direction> direction) {
  constexpr std::size_t most_names = 20;
  const ListedPort* named = nullptr;
  std::vector<std::string> names;
  bool is_opposite = false;
  bool is_ambiguous = false;
  for (const ListedPort& listed : site.ports) {
    if (direction && listed.port.direction != *direction) {
      is_opposite = is_opposite || listed.name == port || listed.port.id == port;
      continue;
    }
    if (listed.port.id == port) return listed.port;
    if (names.size() < most_names) names.push_back(excerpt(listed.name));
    if (listed.name != port) continue;
    if (named == nullptr) named = &listed;
    is_ambiguous = is_ambiguous || (named != &listed && named->port.direction == listed.port.direction);
  }
  if (is_ambiguous)
    throw Rejection(Rejection::Cause::other, url.text() + " has several ports named '" + port + "'; give the id");
  if (named != nullptr) return named->port;

  const std::string kind = !direction ? "port" : *direction == Direction::send ? "input port" : "output port";
  const std::string remedy =
      is_opposite     ? "; that port goes the other way: clients send to input ports, and receive from output ports"
      : names.empty() ? "; it lists none that this client may use"
                      : "; this client may use " + join(names) + did_you_mean(port, names);
  throw Rejection(Rejection::Cause::unknown_port, url.text() + " has no " + kind + " '" + port + "'" + remedy);
}

HostPort first_peer(const Site& site, const Url& url, const ClientOptions& options) {
  if (site.is_secure != url.is_secure) {
    throw Rejection(
        Rejection::Cause::tls,
        url.text() + (site.is_secure ? " moves data only under TLS; use its https URL, with a certificate"
                                     : " would move data in plain text; set nifi.remote.input.secure there"));
  }
  const bool is_raw = options.transport == Transport::raw;
  const std::uint16_t port = is_raw ? site.raw_port : site.http_port;
  if (port == 0) {
    throw Rejection(Rejection::Cause::other,
                    url.text() + " has the " + (is_raw ? "RAW" : "HTTP") +
                        " transport off; use the other one, or set " +
                        (is_raw ? "nifi.remote.input.socket.port" : "nifi.remote.input.http.enabled") + " there");
  }
  return {url.address.host, port};
}

PeerFinder::PeerFinder(const Route& route, Direction direction, Monitor monitor)
    : route_(route),
      direction_(direction),
      file_(route.options, direction, route.environment.storage(), std::move(monitor)) {}

std::optional<Roster> PeerFinder::restore() {
  std::optional<KnownPeers> stored = file_.read();
  if (!stored) return std::nullopt;
  known_ = std::move(*stored);
  Roster roster{known_.port_id};
  for (const std::string& peer : known_.peers) roster.peers.push_back({HostPort::parse(peer, "a peer")});
  return roster;
}

Roster PeerFinder::refresh(bool doubts_port) {
  Inquiry inquiry;
  const auto ask_peers = [&](const std::vector<std::string>& peers) {
    for (const std::string& peer : peers) {
      inquiry.ask(peer, [&] { return ask_for_peers(route_, HostPort::parse(peer, "a peer")); });
    }
  };
  if (!doubts_port) ask_peers(known_.peers);
  for (const std::string& url : route_.options.urls) inquiry.ask(url, [&] { return discover(Url::parse(url)); });
  if (doubts_port) ask_peers(known_.peers);
  ask_peers(known_.former_peers);
  if (!inquiry.has_answer()) inquiry.give_up();
  remember(inquiry.peers, inquiry.informant);
  return {known_.port_id, std::move(inquiry.peers)};
}

std::vector<PeerStatus> PeerFinder::discover(const Url& url) {
  HttpChannel channel(route_, url.address, route_.stop);
  const Site site = ask_for_site(channel, url);
  known_.port_id = find_port(site, url, route_.options.port, direction_).id;
  return ask_for_peers(route_, first_peer(site, url, route_.options));
}

void PeerFinder::remember(const std::vector<PeerStatus>& peers, const std::string& informant) {
  std::vector<std::string> current;
  for (const PeerStatus& peer : peers) current.push_back(peer.address.text());
  std::ranges::sort(current);
  // The one that answered is asked first next time, so a peer that hangs delays only one refresh.
  std::ranges::stable_partition(current, [&](const std::string& peer) { return peer == informant; });

  // A node that has just restarted may list only itself, and then die. The others are the way back.
  constexpr std::size_t most_former_peers = 16;
  std::vector<std::string>& former = known_.former_peers;
  former.insert(former.begin(), known_.peers.begin(), known_.peers.end());
  std::erase_if(former, [&](const std::string& peer) { return std::ranges::count(current, peer) > 0; });
  former.resize(std::min(former.size(), most_former_peers));
  known_.peers = std::move(current);
  file_.write(known_);
}

}  // namespace weir::site_to_site
