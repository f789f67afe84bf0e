#include "weir/connectors/site_to_site/server/port_server.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include "weir/connectors/site_to_site/server/http_api.hpp"
#include "weir/connectors/site_to_site/server/raw_session.hpp"
#include "weir/core/backoff.hpp"

namespace weir::site_to_site::server {
namespace {

constexpr Duration time_between_rounds{100};

/// In a cluster, news of the other nodes takes a while.
struct Waits {
  Duration for_ports;
  Duration for_address;
};

Waits waits_of(const Member& member) {
  return member.context.node_host.empty() ? Waits{Duration{500}, Duration{2'000}}
                                          : Waits{Duration{1'000}, Duration{10'000}};
}

}  // namespace

PortServer::PortServer(const ServerOptions& options, const std::shared_ptr<Member>& first)
    : stopped_(make_event_descriptor()),
      tls_(options.tls ? server_tls(*options.tls) : nullptr),
      site_(options, waits_of(*first).for_ports, stop_.get_token()),
      transactions_(site_),
      listeners_(options, first->context.node_host),
      patience_for_address_(waits_of(*first).for_address),
      gives_up_at_(Instant::clock::now() + patience_for_address_),
      callers_([this](Caller& caller) { serve(caller); }, options.timeout, stop_.get_token()) {
  site_.attach(options, first);
  const Endpoint endpoint = listeners_.endpoint();
  site_.exchange_news(endpoint);
  site_.report("serves site-to-site on " + HostPort{listeners_.address().host, endpoint.port}.text() +
               (listeners_.holds_address() ? "" : ", since " + listeners_.address().text() + " is in use"));
  thread_ = std::thread([this] { run(); });
}

PortServer::~PortServer() {
  stop_.request_stop();
  ::eventfd_write(stopped_.get(), 1);
  thread_.join();
}

void PortServer::run() {
  Instant next_round = Instant::clock::now() + time_between_rounds;
  while (!stop_.stop_requested()) {
    try {
      std::vector<pollfd> watched;
      for (const Descriptor& socket : listeners_.sockets()) watched.push_back({.fd = socket.get(), .events = POLLIN});
      watched.push_back({.fd = stopped_.get(), .events = POLLIN});
      const auto left = std::chrono::ceil<Duration>(next_round - Instant::clock::now());
      if (left.count() <= 0) {
        next_round = Instant::clock::now() + time_between_rounds;
        keep_house();
        continue;
      }
      ::poll(watched.data(), watched.size(), static_cast<int>(left.count()));
      for (std::size_t index = 0; index < listeners_.sockets().size(); ++index) {
        if (watched[index].revents == 0 || callers_.accept(listeners_.sockets()[index])) continue;
        site_.report("turned a caller away, since " + format_count(Callers::most_clients, "connection") +
                     " are at work");
      }
    } catch (const std::exception& error) {
      // Descriptors, threads or memory have run out. Connections time out, which frees all three.
      site_.report(error.what());
      pause_for(time_between_rounds, stop_.get_token());
    }
  }
}

void PortServer::keep_house() {
  callers_.dismiss_overdue();
  transactions_.sweep();
  if (!listeners_.holds_address()) pursue_address();
  site_.exchange_news(listeners_.endpoint());
}

void PortServer::pursue_address() {
  const std::string address = listeners_.address().text();
  const Instant now = Instant::clock::now();
  if (listeners_.take_over()) {
    site_.report("serves site-to-site on " + address + " too");
  } else if (site_.sibling_holds(address)) {
    gives_up_at_ = now + patience_for_address_;
  } else if (now > gives_up_at_) {
    gives_up_at_ = never;
    site_.fail(Error(ErrorKind::permanent, "cannot serve site-to-site on " + address +
                                               ": another program or job uses that port; stop it, or choose another"));
  }
}

void PortServer::serve(Caller& caller) {
  Connection& connection = caller.connection;
  try {
    if (tls_) {
      connection.secure_as_server(tls_);
      caller.subject = connection.subject();
    }
    if (!caller.waits_for_request(site_.settings.timeout)) return;
    // No HTTP method begins like the magic, so its first byte tells.
    const char first = connection.peek().front();
    if (first == magic.front()) return serve_raw(site_, caller);
    if (first < 'A' || first > 'Z')
      throw_permanent("it speaks neither site-to-site nor HTTP; if it uses TLS, give this server certificates too");
    serve_http(caller, site_.settings.timeout,
               [&](const WebRequest& request) { return answer_request(site_, transactions_, caller, request); });
  } catch (const Closing&) {
    return;
  } catch (const std::exception& error) {
    site_.report("closed the connection of " + connection.peer() + ": " + error.what());
  }
}

}  // namespace weir::site_to_site::server
