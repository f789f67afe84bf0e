// Who is let in, and what a caller that breaks the protocol is told.
#include "weir/connectors/site_to_site/server/callers.hpp"

#include "tests/site_to_site_server/fixtures.hpp"
#include "weir/transport/network/certificates.hpp"

namespace weir::test {
namespace {

const std::string discovery = "/nifi-api/site-to-site";

struct Certificates {
  Certificates() { write_cluster_secrets(folder.path(), make_cluster_secrets({})); }

  TemporaryFolder folder;
  TlsFiles files{folder / "ca.pem", folder / "node.pem", folder / "node.key"};
};

}  // namespace

TEST_CASE("port ids never change") {
  CHECK(input_id("orders") == "45827480-8367-416d-b406-1d1d5e3358a4");
  CHECK(output_id("orders") == "a9e418c5-68c6-461f-9424-ba719f85385d");
}

TEST_CASE("options that are unsafe or cannot work are refused by name") {
  const auto refusal = [](const ServerOptions& options) { return error_of(ErrorKind::usage, [&] { check(options); }); };
  CHECK_THAT(refusal({.listen = "0.0.0.0:1", .port = "p"}), Contains("'p'") && Contains("needs TLS and a list"));
  CHECK_THAT(refusal({.listen = "host:1", .port = "p", .tls = TlsFiles{}}), Contains("needs a list of allowed"));
  CHECK_THAT(refusal({.listen = "[::1]:1", .port = "p", .allowed = {"CN=a"}}), Contains("only TLS can prove"));
  CHECK_THAT(refusal({.listen = "host:1", .port = "p", .tls = TlsFiles{}, .allowed = {""}}),
             Contains("no certificate's"));
  CHECK_THAT(refusal({.listen = "localhost:1", .port = "p", .advertised_host = "a:1"}), Contains("advertises"));
  CHECK_THAT(refusal({.listen = "localhost:1"}), Contains("needs a name"));
  CHECK_THAT(refusal({.listen = "1", .port = "p"}), Contains("HOST:PORT"));
  CHECK_NOTHROW(check(ServerOptions{.listen = "host:1", .port = "p", .tls = TlsFiles{}, .allowed = {"CN=a"}}));

  const Subtask in(Subtask::input);
  const auto conflict = [](const ServerOptions& options) {
    return error_of(ErrorKind::usage, [&] { const Subtask second(Subtask::input, options); });
  };
  CHECK_THAT(conflict({.port = "b", .tls = TlsFiles{}}), Contains("'in' and 'b'") && Contains("the same TLS files"));
  CHECK_THAT(conflict({.limits = {.packet_bytes = 1}}), Contains("served twice"));
}

TEST_CASE("with TLS, a caller sees and uses only the ports that allow it") {
  const Certificates own;
  const TlsSetup tls = client_tls(own.files);
  const Subtask closed(Subtask::input, {.port = "closed", .tls = own.files, .allowed = {"CN=another"}});
  const HostPort address = closed.address();
  CHECK(TestClient(address, tls).call("GET", discovery).status == 403);
  CHECK(TestClient(address, tls).call("GET", discovery + "/peers").status == 403);
  CHECK(TestClient(address, tls).shake_hands({{"GZIP", "false"}}).code == Code::unauthorized);

  const Subtask in(Subtask::input, {.tls = own.files, .allowed = {"CN=another", "cn = Weir node"}});
  const Subtask unlisted(Subtask::output, {.tls = own.files});
  TestClient web(address, tls);
  CHECK_THAT(web.call("GET", discovery).body, Contains(input_id()) && Contains(output_id()) && !Contains("closed") &&
                                                  Contains("\"siteToSiteSecure\":true"));
  CHECK(web.create_input("closed").status == 403);
  CHECK(TestClient(address, tls).open(input_id("closed")) == Code::unauthorized);
  CHECK_THAT(closed.events(), Contains("'CN=Weir node' is not among"));

  CHECK_THAT(web.create_input().headers.at("Location"), Catch::StartsWith("https://"));
  CHECK(web.call("DELETE", web.upload({}) + "?responseCode=12").code() == 13);
  TestClient raw(address, tls);
  raw.open(input_id());
  CHECK(raw.send({{}}) == Code::transaction_finished);

  const Certificates foreign;
  const TlsSetup stranger = client_tls({own.files.authority, foreign.files.certificate, foreign.files.key});
  CHECK_THROWS_AS(TestClient(address, stranger).call("GET", discovery), Error);
  CHECK(eventually([&] { return closed.events().find("certificate is not accepted") != std::string::npos; }));
  CHECK_THROWS(TestClient(address).call("GET", discovery));
}

TEST_CASE("a node that does not have the configured host listens on its own") {
  const Certificates own;
  // The address is reserved for examples. Binding it fails, and sends nothing.
  const ServerOptions options{.listen = "192.0.2.1:0", .tls = own.files, .allowed = {"CN=Weir node"}};
  CHECK_THAT(error_of(ErrorKind::usage, [&] { const Subtask embedded(Subtask::input, options); }),
             Contains("192.0.2.1"));
  const Subtask in(Subtask::input, options, "127.0.0.1");
  CHECK(TestClient(in.address(), client_tls(own.files)).peers() == std::vector{in.address().text() + "=0"});
}

TEST_CASE("a web page cannot drive a port") {
  const Subtask in(Subtask::input, {.advertised_host = "weir.test"});
  const auto status = [&](const std::string& header) {
    return TestClient(in.address())
        .call("POST", "/nifi-api/data-transfer/input-ports/" + input_id() + "/transactions", {}, header + "\r\n")
        .status;
  };
  CHECK(status("Origin: http://page.test") == 403);
  CHECK(status("Sec-Fetch-Site: cross-site") == 403);
  CHECK(status("Host: rebound.test") == 403);
  CHECK(status("x-nifi-site-to-site-protocol-version: 0") == 400);
  CHECK(status("Host: localhost:1") == 201);
  CHECK(status("Host: weir.test") == 201);
  CHECK(TestClient(in.address()).peers() == std::vector{"weir.test:" + std::to_string(in.address().port) + "=0"});
}

TEST_CASE("an HTTP request of doubtful extent ends its connection") {
  const Subtask in(Subtask::input);
  const std::string inner = "GET " + discovery + " HTTP/1.1\r\nHost: localhost\r\n\r\n";
  const std::string header =
      GENERATE("Transfer-Encoding: chunked\r\n", "Content-Length: -1\r\n", "Content-Encoding: gzip\r\n", "");
  TestClient client(in.address());
  const HttpAnswerSeen answer = client.call("GET", discovery, inner + std::string(200'000, ' '), header);
  CHECK(answer.status == 400);
  CHECK(answer.headers.at("Connection") == "close");
  CHECK(client.is_closed());
}

TEST_CASE("the head of an HTTP request is bounded") {
  const Subtask in(Subtask::input);
  TestClient client(in.address());
  client.say("GET /" + std::string(20'000, 'a'));
  CHECK(client.is_closed());
  CHECK_THAT(in.events(), Contains("longer than 16 KiB"));
}

TEST_CASE("a handshake at fault gets the protocol's code") {
  const Subtask in(Subtask::input);
  const auto code = [&](const TestClient::Properties& properties) {
    return TestClient(in.address()).shake_hands(properties).code;
  };
  CHECK(code({}) == Code::missing_property);
  CHECK(code({{"GZIP", "perhaps"}}) == Code::illegal_property_value);
  CHECK(code({{"GZIP", "true"}, {"BATCH_COUNT", "-1"}}) == Code::illegal_property_value);
  CHECK(code({{"GZIP", "true"}, {"COLOUR", "red"}}) == Code::unknown_property_name);

  TestClient old(in.address());
  old.say("NiFi" + utf(protocol_name) + from_hex("00000004"));
  CHECK(old.wire->u8() == resource_refused);
  CHECK_THAT(old.wire->utf(), Contains("from 5 to 6"));

  TestClient backwards(in.address());
  backwards.open(input_id());
  backwards.say(utf("RECEIVE_FLOWFILES"));
  CHECK(backwards.hear().message == "cannot receive from the input port 'in'");
}

TEST_CASE("a flood of refusals makes few events, each one short line") {
  const Subtask in(Subtask::input);
  for (int count = 0; count < 200; ++count) TestClient(in.address()).shake_hands({{std::string(5'000, '\n'), ""}});
  const std::string events = in.events();
  CHECK(std::ranges::count(events, '\n') < 50);
  CHECK(events.size() < 50 * 700);
}

TEST_CASE("silent strangers push out each other, and no client") {
  const Subtask in(Subtask::input);
  const HostPort address = in.address();
  TestClient client(address);
  client.open(input_id());
  std::vector<TestClient> strangers;
  while (strangers.size() <= server::Callers::most_strangers) strangers.emplace_back(address);
  CHECK(strangers.front().is_closed());
  CHECK(strangers.back().open(input_id()) == Code::properties_ok);
  CHECK(client.send({{}}) == Code::transaction_finished);
}

TEST_CASE("at the cap, an idle connection makes room for a new one") {
  const Subtask in(Subtask::input);
  const HostPort address = in.address();
  std::vector<TestClient> clients;
  while (clients.size() <= server::Callers::most_clients)
    REQUIRE(clients.emplace_back(address).open(input_id()) == Code::properties_ok);
  CHECK(eventually(
      [&] { return std::ranges::any_of(clients, [](const TestClient& client) { return client.wire->is_closed(); }); }));
  CHECK(clients.back().send({{}}) == Code::transaction_finished);
}

}  // namespace weir::test
