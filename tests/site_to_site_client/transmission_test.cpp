// A whole client against Weir's server: outages, the peer file, the proxy and TLS.
#include <filesystem>

#include "tests/site_to_site_client/scripted_peer.hpp"
#include "weir/transport/network/certificates.hpp"

namespace weir::test {
namespace {

std::vector<Packet> numbered_packets(int count) {
  std::vector<Packet> packets;
  for (int i = 0; i < count; ++i)
    packets.push_back({{{"n", std::to_string(i)}}, std::string(static_cast<std::size_t>(i) * 997, 'x')});
  return packets;
}

bool delivers(const WatchedClient& client) {
  return eventually([&] { return client.supply->backlog() == 0; });
}

std::string failure_of(const WatchedClient& client) {
  eventually([&] { return !client.failure().empty(); });
  return client.failure();
}

TlsFiles make_tls_files(const std::string& folder) {
  write_cluster_secrets(folder, make_cluster_secrets({}));
  return {folder + "/ca.pem", folder + "/node.pem", folder + "/node.key"};
}

}  // namespace

TEST_CASE("packets travel both ways, in order") {
  const Transport transport = GENERATE(Transport::raw, Transport::http);
  const std::vector<Packet> packets = numbered_packets(150);
  const Subtask input(Subtask::input);
  const Subtask output(Subtask::output);
  ClientOptions options = options_for(input.address(), transport, input_id());
  options.compresses = GENERATE(false, true);
  options.batch.count = 40;
  const WatchedClient sender(WatchedClient::sender, options);
  sender.offer(packets);
  REQUIRE(delivers(sender));
  CHECK(std::ranges::equal(input.intake->stored(), packets, {}, &Packet::content, &Packet::content));

  options.port = "out";
  output.offer(packets);
  const WatchedClient receiver(WatchedClient::receiver, options);
  REQUIRE(eventually([&] { return output.supply->backlog() == 0; }));
  CHECK(receiver.intake->stored() == packets);
}

TEST_CASE("a receiver confirms nothing that it has not stored") {
  const Subtask output(Subtask::output);
  WatchedClient receiver(WatchedClient::receiver,
                         options_for(output.address(), GENERATE(Transport::raw, Transport::http), "out"));
  receiver.intake->is_slow = true;
  output.offer(numbered_packets(3));
  REQUIRE(eventually([&] { return receiver.intake->waiting == 1; }));
  receiver.transmission.reset();
  CHECK(output.supply->backlog() == 3);
  CHECK(receiver.failure().empty());
}

TEST_CASE("a full port is a trouble until it has room") {
  const Subtask input(Subtask::input);
  input.intake->is_filled = true;
  WatchedClient sender(WatchedClient::sender, options_for(input.address(), GENERATE(Transport::raw, Transport::http)));
  sender.offer(numbered_packets(3));
  REQUIRE(sender.hears("tried again: the port is full"));
  input.intake->is_filled = false;
  REQUIRE(delivers(sender));
  CHECK_THAT(sender.news(), !Contains("trouble:"));
}

TEST_CASE("an unknown port is fatal at first, and ridden out later") {
  const Transport transport = GENERATE(Transport::raw, Transport::http);
  const Subtask neighbour(Subtask::input, {.port = "other"});
  CHECK_THAT(failure_of(WatchedClient(WatchedClient::sender, options_for(neighbour.address(), transport))),
             Contains("no input port 'in'") && Contains("may use other"));

  std::optional<Subtask> input(std::in_place, Subtask::input);
  WatchedClient sender(WatchedClient::sender, options_for(neighbour.address(), transport));
  sender.offer(numbered_packets(1));
  REQUIRE(delivers(sender));
  input.reset();
  sender.offer(numbered_packets(2));
  REQUIRE(sender.hears("is not available"));
  input.emplace(Subtask::input);
  REQUIRE(delivers(sender));
  CHECK(input->intake->stored().size() == 2);
  CHECK(sender.failure().empty());
}

TEST_CASE("with its peer file, a client starts while the URL is down") {
  const Transport transport = GENERATE(Transport::raw, Transport::http);
  const TemporaryFolder folder;
  const Subtask input(Subtask::input);
  std::atomic<bool> is_up = true;
  const ScriptedPeer front([&](Connection& connection) {
    hear_request(connection);
    const std::string port = std::to_string(input.address().port);
    say(connection,
        http_reply(is_up ? 200 : 503,
                   R"({"controller":{"siteToSiteSecure":false,"outputPorts":[],"inputPorts":[{"name":"in","id":")" +
                       input_id() + R"("}],"remoteSiteListeningPort":)" + port + R"(,"remoteSiteHttpListeningPort":)" +
                       port + "}}"));
  });
  ClientOptions options = options_for(front.address, transport);
  options.peer_file = folder.path() + "/peers/in.json";
  for (int run = 0; run < 2; ++run) {
    const WatchedClient sender(WatchedClient::sender, options);
    sender.offer(numbered_packets(1));
    REQUIRE(delivers(sender));
    is_up = false;
  }
  CHECK(input.intake->stored().size() == 2);

  ClientOptions foreign = options;
  foreign.port = "other";
  CHECK(
      WatchedClient(WatchedClient::sender, foreign).hears("is ignored: it was written with another value for 'port'"));
  std::filesystem::resize_file(options.peer_file, 40);
  CHECK(WatchedClient(WatchedClient::sender, options).hears("is ignored: it is damaged"));
}

TEST_CASE("the proxy gets the credentials and the whole URL") {
  const ScriptedPeer target([](Connection&) {});
  const ScriptedPeer proxy([&](Connection& connection) {
    const HeardRequest request = hear_request(connection);
    const bool is_right = request.line == "GET http://" + target.address.text() + "/nifi-api/site-to-site HTTP/1.1";
    const std::string site = R"({"controller":{"siteToSiteSecure":false,"inputPorts":[],"outputPorts":[]}})";
    say(connection, http_reply(!request.has("Proxy-Authorization: Basic dXNlcjpzZWNyZXQ=") ? 407
                               : is_right                                                  ? 200
                                                                                           : 400,
                               site));
  });
  ClientOptions options = options_for(target.address, Transport::http);
  options.proxy = Proxy{proxy.address.text(), "user", "secret"};
  CHECK_THAT(failure_of(WatchedClient(WatchedClient::sender, options)), Contains("has no input port"));
  options.proxy->password = "wrong";
  CHECK_THAT(failure_of(WatchedClient(WatchedClient::sender, options)),
             Contains("refuses the credentials") && !Contains("wrong"));
}

TEST_CASE("TLS goes through a tunnel that hides the proxy's password, and both ends check certificates") {
  const TemporaryFolder folder;
  const TlsFiles ours = make_tls_files(folder.path() + "/ours");
  const TlsFiles theirs = make_tls_files(folder.path() + "/theirs");
  const TlsSetup tls = server_tls(ours);
  const ScriptedPeer proxy([&](Connection& connection) {
    const HeardRequest tunnel = hear_request(connection);
    const std::string credentials = "Proxy-Authorization: Basic dXNlcjpzZWNyZXQ=";
    say(connection, http_reply(tunnel.line.starts_with("CONNECT ") && tunnel.has(credentials) ? 200 : 407, ""));
    connection.secure_as_server(tls);
    say(connection, http_reply(hear_request(connection).has(credentials) ? 400 : 404, ""));
  });
  const auto failure_with = [&](const TlsFiles& files, const std::string& host) {
    return failure_of(
        WatchedClient(WatchedClient::sender, {.urls = {"https://" + host + ":" + std::to_string(proxy.address.port)},
                                              .port = "in",
                                              .tls = files,
                                              .proxy = Proxy{proxy.address.text(), "user", "secret"}}));
  };
  CHECK_THAT(failure_with(ours, "127.0.0.1"), Contains("HTTP status 404"));
  CHECK_THAT(failure_with(ours, "127.0.0.2"), Contains("is not for 127.0.0.2"));
  CHECK_THAT(failure_with(theirs, "127.0.0.1"), Contains("certificate is not accepted"));
  CHECK_THAT(failure_with({ours.authority, theirs.certificate, theirs.key}, "127.0.0.1"),
             Contains("refused the TLS handshake"));
}

}  // namespace weir::test
