#include "tests/site_to_site_client/scripted_peer.hpp"

#include <poll.h>

#include "weir/transport/network/sockets.hpp"

namespace weir::test {
namespace {

std::string hear_line(Connection& connection) {
  std::string line;
  while (!line.ends_with("\r\n")) connection.append_to(line, 1);
  return line.substr(0, line.size() - 2);
}

}  // namespace

ScriptedPeer::ScriptedPeer(std::function<void(Connection&)> script) {
  Descriptor listener = listen_on({"127.0.0.1", 0});
  address = {"127.0.0.1", bound_port(listener)};
  acceptor_ = std::jthread([listener = std::move(listener), script = std::move(script)](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [&] { ::shutdown(listener.get(), SHUT_RDWR); });
    std::vector<std::jthread> conversations;
    for (pollfd watched{.fd = listener.get(), .events = POLLIN};
         ::poll(&watched, 1, -1) != 0 && !stop.stop_requested();) {
      Descriptor socket(::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (socket.get() < 0) continue;
      conversations.emplace_back([&, socket = std::move(socket)]() mutable {
        try {
          Connection connection(std::move(socket), "the client", patience, stop);
          script(connection);
        } catch (const Error&) {
          // The client has left.
        }
      });
    }
  });
}

bool HeardRequest::has(const std::string& header) const { return std::ranges::count(headers, header) > 0; }

HeardRequest hear_request(Connection& connection) {
  HeardRequest request{hear_line(connection)};
  for (std::string line; !(line = hear_line(connection)).empty();) request.headers.push_back(line);
  for (std::size_t size = request.has("Transfer-Encoding: chunked") ? 1 : 0; size > 0; hear_line(connection)) {
    size = std::stoul(hear_line(connection), nullptr, 16);
    connection.append_to(request.body, size);
  }
  return request;
}

void say(Connection& connection, std::string_view bytes) {
  connection.write(bytes);
  connection.flush();
}

std::string http_reply(int status, const std::string& body, const std::string& headers) {
  return "HTTP/1.1 " + std::to_string(status) + " Scripted\r\n" + headers +
         "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

ClientOptions options_for(const HostPort& server, Transport transport, std::string port) {
  return {.urls = {"http://" + server.text()}, .port = std::move(port), .transport = transport};
}

Environment& real_world() {
  static const std::unique_ptr<Environment> environment = make_system_environment();
  return *environment;
}

WatchedClient::WatchedClient(Role role, const ClientOptions& options) {
  const ClientContext context{real_world(), monitor_, [this](const Error& error) {
                                const std::lock_guard lock(mutex_);
                                failure_ = error.what();
                              }};
  transmission = role == sender ? start_sending(options, supply, context) : start_receiving(options, intake, context);
  transmission->set_enabled(true);
}

void WatchedClient::offer(const std::vector<Packet>& packets) const {
  std::vector<std::string> pieces;
  std::ranges::transform(packets, std::back_inserter(pieces), encoded);
  supply->add(std::make_shared<Shipment>(ShipmentId{}, std::move(pieces), false, [] {}));
}

std::string WatchedClient::news() {
  const Observations seen = monitor_.collect();
  for (const Remark& event : seen.events) events_ += event.text + "\n";
  std::string all = events_;
  for (const Remark& trouble : seen.troubles) all += "trouble: " + trouble.text + "\n";
  return all;
}

bool WatchedClient::hears(const std::string& phrase) {
  return eventually([&] { return news().find(phrase) != std::string::npos; });
}

std::string WatchedClient::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

}  // namespace weir::test
