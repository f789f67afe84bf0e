// The client says what NiFi's client said in each transcript, and survives what no server should say.
#include <future>
#include <random>

#include <nlohmann/json.hpp>

#include "tests/site_to_site_client/scripted_peer.hpp"
#include "weir/connectors/site_to_site/client/discovery.hpp"
#include "weir/connectors/site_to_site/client/http_link.hpp"
#include "weir/connectors/site_to_site/client/raw_link.hpp"

namespace weir::test {
namespace {

using nlohmann::json;

const RemotePort recorded_input{Direction::send, "11111111-1111-1111-1111-111111111111"};
const RemotePort recorded_output{Direction::receive, "22222222-2222-2222-2222-222222222222"};
const std::vector<Packet> a_and_b{{{{"filename", "a.txt"}, {"k", "é😀"}}, "hello"}, {}};

json transcripts(const char* transport) {
  return json::parse(text_of_file(WEIR_TESTS "/site_to_site_server/transcripts.json")).at(transport);
}

/// Does what the client did in the transcript, and returns what came of it.
std::string play(const std::string& name, Transport transport, const HostPort& peer, TestIntake& intake) {
  ClientOptions options = options_for(peer, transport);
  options.compresses = name.find("compressed") != std::string::npos;
  if (name.ends_with("compressed")) options.batch = {2, 1'000'000, Duration{1500}};
  const Route route(options, real_world(), {});
  std::vector<std::string> pieces{encoded(a_and_b[0]), encoded(a_and_b[1])};
  if (name.ends_with("three-chunks")) {
    Packet large;
    for (int i = 0; i < 150'000; ++i) large.content += static_cast<char>('a' + i % 7);
    pieces = {encoded(large)};
  }
  try {
    if (name == "peer-list" || name == "version-5") return ask_for_peers(route, peer).at(0).address.host;
    if (name == "send-cancel") {
      RawSession session(route, peer, recorded_input.id);
      session.request("SEND_FLOWFILES");
      session.connection().write(pieces[0]);
      session.respond(Code::continue_transaction);
      session.connection().write(pieces[1]);
      session.respond(Code::cancel_transaction, "stop");
      return "cancelled";
    }
    if (name.starts_with("receive"))
      return std::to_string(open_link(route, peer, recorded_output)->receive(intake).packets);
    RemotePort port = recorded_input;
    if (name == "send" && transport == Transport::http) {
      const Url url = Url::parse(options.urls[0]);
      HttpChannel channel(route, peer, {});
      port = find_port(ask_for_site(channel, url), url, "in", Direction::send);
      ask_for_peers(route, peer);
    }
    return std::to_string(open_link(route, peer, port)->send({pieces.begin(), pieces.end()}).packets);
  } catch (const Error& error) {
    return error.what();
  }
}

void check_outcome(const std::string& name, const std::string& outcome, const TestIntake& intake) {
  const std::map<std::string, std::string> phrases{{"send-bad-checksum", "damaged"},
                                                   {"port-not-running", "not running"}};
  const std::map<std::string, std::string> others{{"peer-list", "127.0.0.1"},
                                                  {"version-5", "127.0.0.1"},
                                                  {"send-cancel", "cancelled"},
                                                  {"receive-nothing", "0"},
                                                  {"send-compressed-three-chunks", "1"}};
  if (phrases.contains(name)) {
    CHECK_THAT(outcome, Contains(phrases.at(name)));
  } else {
    CHECK(outcome == (others.contains(name) ? others.at(name) : "2"));
  }
  CHECK(intake.stored() ==
        (name.starts_with("receive") && name != "receive-nothing" ? a_and_b : std::vector<Packet>()));
}

std::string raw_bytes_of_server(const json& transcript) {
  std::string bytes;
  for (const json& step : transcript["steps"]) {
    if (step["from"] == "server") bytes += from_hex(step["hex"].get<std::string>());
  }
  return bytes;
}

std::string recorded_reply(const json& exchange) {
  std::string headers;
  for (const std::string header : exchange["response_headers"]) {
    if (header.starts_with("x-") || header.starts_with("Location")) headers += header + "\r\n";
  }
  return http_reply(exchange["status"],
                    exchange.value("response_body", "") + from_hex(exchange.value("response_body_hex", "")), headers);
}

/// Compressors differ, so compressed packets are compared after inflating. Takes the first one off `bytes`.
Packet take_inflated(std::string_view& bytes) {
  MemoryInput input(bytes);
  Packet packet = PacketReader(input, true, {}).read();
  bytes = input.peek();
  return packet;
}

std::vector<Packet> inflated(std::string_view bytes) {
  std::vector<Packet> packets;
  while (!bytes.empty()) packets.push_back(take_inflated(bytes));
  return packets;
}

std::string mutated(std::string bytes, std::mt19937_64& random) {
  for (std::uint64_t edits = 1 + random() % 3; edits > 0 && !bytes.empty(); --edits) {
    const std::size_t at = random() % bytes.size();
    switch (random() % 4) {
      case 0: bytes.resize(at); break;
      case 1: bytes.replace(at, 4, random() % 2 == 0 ? "\x7f\xff\xff\xff" : "\xff\xff\xff\xff"); break;
      case 2: bytes.erase(at, 1); break;
      default: bytes[at] = static_cast<char>(random());
    }
  }
  return bytes;
}

}  // namespace

TEST_CASE("the client follows every RAW transcript") {
  for (const json& transcript : transcripts("raw")) {
    const std::string name = transcript["name"];
    CAPTURE(name);
    std::promise<std::string> all_heard;
    const ScriptedPeer peer([&](Connection& connection) {
      say(connection, raw_bytes_of_server(transcript));
      std::string bytes;
      while (!connection.is_at_end()) bytes += connection.take_some(SIZE_MAX);
      all_heard.set_value(bytes);
    });
    TestIntake intake;
    check_outcome(name, play(name, Transport::raw, peer.address, intake), intake);

    const std::string heard = all_heard.get_future().get();
    std::string expected;
    for (const json& step : transcript["steps"]) {
      if (step["from"] != "client") continue;
      const std::string note = step["note"];
      if (note.find("chunks of") != std::string::npos) {
        std::string_view rest = std::string_view(heard).substr(expected.size());
        CHECK(std::vector{take_inflated(rest)} == inflated(from_hex(step["hex"].get<std::string>())));
        expected += heard.substr(expected.size(), heard.size() - expected.size() - rest.size());
        continue;
      }
      expected += note == "connection id"    ? utf(heard.substr(expected.size() + 2, 36))
                  : note.starts_with("URL ") ? utf("nifi://" + peer.address.text())
                                             : from_hex(step["hex"].get<std::string>());
    }
    CHECK(heard == expected);
  }
}

TEST_CASE("the client follows every HTTP transcript, and never goes to the host that Location names") {
  for (const json& transcript : transcripts("http")) {
    const std::string name = transcript["name"];
    CAPTURE(name);
    const json& exchanges = transcript["exchanges"];
    TestIntake intake;
    intake.is_slow = name == "receive-with-extension";
    std::mutex mutex;
    std::vector<HeardRequest> heard;
    std::atomic<bool> is_misled = false;
    const ScriptedPeer elsewhere([&](Connection&) { is_misled = true; });
    {
      const ScriptedPeer peer([&](Connection& connection) {
        while (true) {
          const HeardRequest request = hear_request(connection);
          const std::lock_guard lock(mutex);
          heard.push_back(request);
          if (heard.size() > exchanges.size()) return;
          json exchange = exchanges[heard.size() - 1];
          for (json& header : exchange["response_headers"]) {
            const std::string text = header;
            if (text.starts_with("Location"))
              header = "Location: http://" + elsewhere.address.text() + text.substr(text.find("/nifi-api"));
          }
          say(connection, recorded_reply(exchange));
          if (heard.size() + 1 == exchanges.size()) intake.is_slow = false;
        }
      });
      check_outcome(name, play(name, Transport::http, peer.address, intake), intake);
    }
    CHECK_FALSE(is_misled);
    REQUIRE(heard.size() == exchanges.size());
    for (std::size_t i = 0; i < heard.size(); ++i) {
      CHECK(heard[i].line == exchanges[i]["request"].get<std::string>());
      const std::string body = from_hex(exchanges[i].value("request_body_hex", ""));
      CHECK((body.starts_with("SYNC") ? inflated(heard[i].body) == inflated(body) : heard[i].body == body));
      for (const std::string header : exchanges[i]["request_headers"]) {
        CAPTURE(header, heard[i].line);
        if (header.starts_with("x-nifi") || header.starts_with("Content-Type: application/octet"))
          CHECK(heard[i].has(header));
      }
    }
  }
}

TEST_CASE("whatever a RAW server says, the client ends with a result or an Error") {
  std::mt19937_64 random(1);
  int failures = 0;
  for (const json& transcript : transcripts("raw")) {
    for (int round = 0; round < 60; ++round) {
      const std::string bytes = mutated(raw_bytes_of_server(transcript), random);
      const ScriptedPeer peer([&](Connection& connection) {
        say(connection, bytes);
        connection.set_timeout(Duration{2});
        while (!connection.is_at_end()) connection.take_some(SIZE_MAX);
      });
      TestIntake intake;
      const std::string outcome = play(transcript["name"], Transport::raw, peer.address, intake);
      if (outcome.find(' ') != std::string::npos) ++failures;
      if (outcome == "2" && transcript["name"] == "receive-compressed") CHECK(intake.stored() == a_and_b);
    }
  }
  CHECK(failures > 400);
}

TEST_CASE("whatever an HTTP server says, the client ends with a result or an Error") {
  std::mt19937_64 random(2);
  int failures = 0;
  for (const json& transcript : transcripts("http")) {
    for (int round = 0; round < 100; ++round) {
      std::vector<std::string> replies;
      for (json exchange : transcript["exchanges"]) {
        exchange["response_headers"].push_back("x-padding: 1\r\nConnection: close");
        replies.push_back(recorded_reply(exchange));
      }
      std::string& victim = replies[random() % replies.size()];
      victim = mutated(victim, random);
      std::atomic<std::size_t> next = 0;
      const ScriptedPeer peer([&](Connection& connection) {
        hear_request(connection);
        say(connection, replies[next++ % replies.size()]);
      });
      TestIntake intake;
      if (play(transcript["name"], Transport::http, peer.address, intake).size() > 1) ++failures;
    }
  }
  CHECK(failures > 100);
}

TEST_CASE("replies are bounded") {
  const auto [reply, phrase] = GENERATE(table<std::string, std::string>({
      {"HTTP/1.1 200 " + std::string(100'000, 'a'), "too long"},
      {"HTTP/1.1 200 OK\r\nName: " + std::string(100'000, 'a'), "too long"},
      {http_reply(200, std::string(largest_document + 1, ' ')), "a reply of more than"},
      {http_reply(200, "{\"controller\":" + std::string(100'000, '[') + std::string(100'000, ']') + "}"),
       "does not describe"},
  }));
  const ScriptedPeer peer([&reply = reply](Connection& connection) {
    hear_request(connection);
    say(connection, reply);
  });
  TestIntake intake;
  CHECK_THAT(play("send", Transport::http, peer.address, intake), Contains(phrase));
}

TEST_CASE("a CRC that differs over HTTP is never confirmed") {
  const bool sends = GENERATE(true, false);
  std::string last_request;
  TestIntake intake;
  {
    const ScriptedPeer peer([&](Connection& connection) {
      for (const std::string& reply :
           {http_reply(201, "", "Location: /t/1\r\n"), http_reply(202, sends ? "7" : encoded({})),
            http_reply(400, R"({"responseCode":19})")}) {
        last_request = hear_request(connection).line;
        say(connection, reply);
      }
    });
    CHECK_THAT(play(sends ? "send-only" : "receive", Transport::http, peer.address, intake), Contains("damaged"));
  }
  CHECK_THAT(last_request, Contains(sends ? "responseCode=19" : "checksum="));
}

TEST_CASE("a secure client does not follow a remote down to plain text") {
  const Url url = Url::parse("https://127.0.0.1:8443/edge/nifi/");
  CHECK(url.api == "/edge/nifi-api");
  CHECK_THROWS_WITH(first_peer({.raw_port = 1, .is_secure = false}, url, {}), Contains("plain text"));
  CHECK(parse_peers(R"({"peers":[{"hostname":"a","port":1,"secure":false}]})", true).value().empty());
  CHECK_THROWS_WITH(parse_peers(R"({"peers":[{"hostname":"a\r\nb","port":1,"secure":true}]})", true),
                    Contains("no host"));
}

}  // namespace weir::test
