// `weir site-to-site check`: the steps that a client takes before it moves data, one line each.
#include <algorithm>

#include "weir/connectors/site_to_site/client/discovery.hpp"
#include "weir/connectors/site_to_site/client/http_link.hpp"
#include "weir/core/text.hpp"
#include "weir/node/site_to_site/client_flags.hpp"
#include "weir/node/site_to_site/commands.hpp"

namespace weir::site_to_site {
namespace {

std::string ports_of(const Site& site, Direction direction) {
  std::vector<std::string> names;
  for (const ListedPort& listed : site.ports) {
    if (listed.port.direction == direction) names.push_back(printable(listed.name));
  }
  return names.empty() ? "none" : join(names);
}

class Checkup {
 public:
  Checkup(const Route& route, bool has_port) : route_(route), has_port_(has_port) {}

  /// Returns whether every step passed.
  bool run() {
    for (const std::string& url : route_.options.urls) check_url(Url::parse(url));
    for (const PeerStatus& peer : peers_) step("handshake", [&] { return shake_hands(peer.address); });
    return !has_failed_;
  }

 private:
  /// `work` returns what it found. A refusal by TLS or the proxy is named as such, whichever step meets it.
  bool step(const std::string& name, FunctionRef<std::string()> work) {
    const auto print = [&](const char* verdict, const std::string& step_name, const std::string& text) {
      route_.environment.print(verdict + step_name + ": " + text + "\n");
    };
    std::string found;
    try {
      found = work();
    } catch (const Error& error) {
      const auto* const rejection = dynamic_cast<const Rejection*>(&error);
      const auto cause = rejection != nullptr ? rejection->cause() : Rejection::Cause::other;
      print("FAILED  ",
            cause == Rejection::Cause::tls     ? "tls"
            : cause == Rejection::Cause::proxy ? "proxy"
                                               : name,
            error.what());
      has_failed_ = true;
      return false;
    }
    print("ok      ", name, found);
    return true;
  }

  void check_url(const Url& url) {
    const ClientOptions& options = route_.options;
    HttpChannel channel(route_, url.address, route_.stop);
    Site site;
    const auto connect = [&] {
      channel.open();
      if (!options.proxy) return url.address.text();
      return url.address.text() + " through the proxy " + options.proxy->address +
             (options.transport == Transport::raw ? ", which the RAW transport's data does not pass" : "");
    };
    const auto discover = [&] {
      site = ask_for_site(channel, url);
      return url.text() + "; input ports: " + ports_of(site, Direction::send) +
             "; output ports: " + ports_of(site, Direction::receive);
    };
    const auto look_up_port = [&] {
      port_ = find_port(site, url, options.port, std::nullopt);
      return (port_->direction == Direction::send ? "the input port " : "the output port ") + port_->id;
    };
    const auto list_peers = [&] {
      peers_ = ask_for_peers(route_, first_peer(site, url, options));
      std::vector<std::string> lines;
      for (const PeerStatus& peer : peers_)
        lines.push_back(peer.address.text() + " holds " + format_count(peer.backlog, "packet"));
      return join(lines, "; ");
    };
    if (!step(options.proxy ? "proxy" : "connect", connect) || !step("discovery", discover)) return;
    // In TLS 1.3 only an answer shows that the server has accepted the client.
    if (route_.tls) step("tls", [&] { return "each side accepts the other's certificate at " + url.address.text(); });
    if (!has_port_ || step("port", look_up_port)) step("peers", list_peers);
  }

  std::string shake_hands(const HostPort& peer) const {
    if (!port_) {
      ask_for_peers(route_, peer);
      return peer.text() + " answers";
    }
    try {
      open_link(route_, peer, *port_)->probe();
    } catch (const Rejection& rejection) {
      if (rejection.cause() != Rejection::Cause::full) throw;
      return peer.text() + " serves the port, which is full for now";
    }
    return peer.text() + " serves the port";
  }

  const Route& route_;
  bool has_port_;
  std::optional<RemotePort> port_;
  std::vector<PeerStatus> peers_;
  bool has_failed_ = false;
};

class CheckCommand final : public Command {
 public:
  void declare(Parameters& parameters) override {
    flags_.declare(parameters);
    parameters.texts("port", "PORT", "The name or id of a port to try at each peer", ports_);
  }

  int execute() override {
    if (ports_.size() > 1) throw_usage("weir site-to-site check takes one port at most");
    const std::unique_ptr<Environment> environment = make_system_environment();
    const Route route(flags_.options(ports_.empty() ? "any" : ports_.front()), *environment, {});
    return Checkup(route, !ports_.empty()).run() ? exit_done : exit_failed;
  }

 private:
  ClientFlags flags_;
  std::vector<std::string> ports_;
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace weir::site_to_site
