// Plays the client's side of NiFi's recorded traffic to a real server. Port ids, transaction ids and TCP ports are
// replaced by this server's; each other departure from the recording is explained where it is made.
#include <nlohmann/json.hpp>

#include "tests/site_to_site_server/fixtures.hpp"

namespace weir::test {
namespace {

using nlohmann::json;

const Packet packet_a{{{"filename", "a.txt"}, {"k", "é😀"}}, "hello"};
const Packet packet_b;

Packet packet_c() {
  Packet packet;
  for (int index = 0; index < 150'000; ++index) packet.content += static_cast<char>('a' + index % 7);
  return packet;
}

json transcripts(const char* transport) {
  return json::parse(text_of_file(WEIR_TESTS "/site_to_site_server/transcripts.json")).at(transport);
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string with_own_ports(const std::string& text) {
  return replaced(replaced(text, "11111111-1111-1111-1111-111111111111", input_id()),
                  "22222222-2222-2222-2222-222222222222", output_id());
}

/// The ports of one transcript.
struct Stage {
  explicit Stage(std::string transcript) : name(std::move(transcript)) {
    if (name.starts_with("receive") && name != "receive-nothing") out.offer({packet_a, packet_b});
  }

  void check_outcome() const {
    std::vector<Packet> expected;
    if (name == "send" || name == "send-compressed") expected = {packet_a, packet_b};
    if (name == "send-compressed-three-chunks") expected = {packet_c()};
    std::vector<Packet> stored = in.intake->stored();
    for (Packet& packet : stored) {
      CHECK(packet.attributes.extract("s2s.host").mapped() == "127.0.0.1");
      CHECK_THAT(packet.attributes.extract("s2s.address").mapped(), Catch::StartsWith("127.0.0.1:"));
    }
    CHECK(stored == expected);
    CHECK(out.supply->backlog() == 0);
  }

  std::string name;
  Subtask in{Subtask::input};
  Subtask out{Subtask::output};
};

void play_raw_step(const Stage& stage, TestClient& client, const json& step) {
  const std::string note = step.at("note");
  INFO(note);
  std::string bytes = with_own_ports(from_hex(step.at("hex").get<std::string>()));
  if (stage.name == "version-5") {
    // That server knows no version 6. This one knows no 7, and also takes 5.
    if (note.ends_with("version 6") || note == "other version: 5") ++bytes.back();
  }
  if (step.at("from") == "client") return client.say(bytes);

  if (note.starts_with("peer list")) {
    std::string port;
    put_i32(port, stage.in.address().port);
    bytes.replace(4 + utf("127.0.0.1").size(), port.size(), port);
  }
  // That server states a wrong CRC on purpose.
  if (stage.name == "send-bad-checksum") bytes = replaced(bytes, "2329530139", "2329530138");
  // A port runs for as long as it exists, so the refusal that it can give is for being full.
  if (stage.name == "port-not-running" && note.starts_with("RC201")) bytes = "RC\xCA";
  if (note.ends_with("compressed")) {
    MemoryInput recorded(bytes);
    CHECK(PacketReader(*client.wire, true, {}).read() == PacketReader(recorded, true, {}).read());
  } else {
    REQUIRE(client.hear(bytes.size()) == bytes);
  }
}

/// The server may say more than the recording does.
void check_includes(const json& actual, const json& recorded, std::uint16_t port) {
  for (const auto& [place, value] : recorded.flatten().get<json::object_t>()) {
    INFO(place);
    CHECK(actual.at(json::json_pointer(place)) == (place.ends_with("ort") ? json(port) : value));
  }
}

std::string http_request(const json& exchange) {
  std::string request = exchange.at("request").get<std::string>() + "\r\n";
  for (const std::string header : exchange.at("request_headers")) request += header + "\r\n";
  const bool is_chunked = request.find(": chunked\r\n") != std::string::npos;
  request += "\r\n";
  for (const char byte : from_hex(exchange.value("request_body_hex", "")))
    request += std::string("1\r\n") + byte + "\r\n";
  return is_chunked ? request + "0\r\n\r\n" : request;
}

}  // namespace

TEST_CASE("the server answers every RAW transcript") {
  const json all = transcripts("raw");
  REQUIRE(all.size() == 11);
  for (const json& transcript : all) {
    const Stage stage(transcript.at("name"));
    INFO(stage.name);
    stage.in.intake->is_filled = stage.name == "port-not-running";
    TestClient client(stage.in.address());
    for (const json& step : transcript.at("steps")) play_raw_step(stage, client, step);
    CHECK(client.is_closed());
    stage.check_outcome();
  }
}

TEST_CASE("the server answers every HTTP transcript") {
  const json all = transcripts("http");
  REQUIRE(all.size() == 5);
  for (const json& transcript : all) {
    const Stage stage(transcript.at("name"));
    TestClient client(stage.in.address());
    std::string recorded_id = "no transaction";
    std::string own_id;
    for (const json& exchange : transcript.at("exchanges")) {
      INFO(stage.name << ": " << exchange.at("request"));
      client.say(replaced(with_own_ports(http_request(exchange)), recorded_id, own_id));
      const HttpAnswerSeen answer = client.answer();
      REQUIRE(answer.status == exchange.at("status"));
      for (const std::string header : exchange.at("response_headers")) {
        const std::string name = header.substr(0, header.find(':'));
        const std::string value = with_own_ports(header.substr(name.size() + 2));
        if (name == "Location") {
          recorded_id = value.substr(value.rfind('/') + 1);
          own_id = answer.headers.at(name).substr(value.rfind('/') + 1);
        }
        if (name.ends_with("-ttl")) {
          CHECK(answer.headers.at(name) == "30");  // one recording has 2
        } else if (name != "Content-Length") {
          CHECK(answer.headers.at(name) == replaced(value, recorded_id, own_id));
        }
      }
      const std::string body = with_own_ports(exchange.value("response_body", ""));
      if (body.starts_with("{\"controller") || body.starts_with("{\"peers")) {
        check_includes(json::parse(answer.body), json::parse(body), stage.in.address().port);
      } else {
        CHECK(answer.body == body + from_hex(exchange.value("response_body_hex", "")));
      }
    }
    stage.check_outcome();
  }
}

}  // namespace weir::test
