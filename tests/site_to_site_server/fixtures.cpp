#include "tests/site_to_site_server/fixtures.hpp"

#include <fstream>
#include <sstream>
#include <thread>

#include "weir/connectors/site_to_site/server/http_body.hpp"
#include "weir/core/encoding.hpp"

namespace weir::test {

bool eventually(FunctionRef<bool()> holds) {
  const Instant deadline = Instant::clock::now() + patience;
  while (!holds()) {
    if (Instant::clock::now() > deadline) return false;
    std::this_thread::sleep_for(Duration{2});
  }
  return true;
}

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (; !hex.empty(); hex.remove_prefix(2))
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(0, 2)), nullptr, 16));
  return bytes;
}

std::string text_of_file(const std::string& path) {
  std::ostringstream text;
  REQUIRE(text << std::ifstream(path).rdbuf());
  return text.str();
}

std::string encoded(const Packet& packet) {
  std::string bytes;
  encode_packet(bytes, packet.attributes, packet.content);
  return bytes;
}

std::string utf(std::string_view text) {
  std::string bytes;
  put_utf(bytes, text);
  return bytes;
}

std::string packet_head(std::int64_t content_size) {
  std::string bytes;
  put_i32(bytes, 0);
  put_i64(bytes, content_size);
  return bytes;
}

std::string input_id(const std::string& name) { return server::Listing{true, name}.id(); }
std::string output_id(const std::string& name) { return server::Listing{false, name}.id(); }

bool TestIntake::store(std::vector<Packet> packets, FunctionRef<bool()> goes_on) {
  ++waiting;
  eventually([&] { return !is_slow || !goes_on(); });
  --waiting;
  if (is_slow && !succeeds_anyway) return false;
  const std::lock_guard lock(mutex_);
  stored_.insert(stored_.end(), packets.begin(), packets.end());
  return true;
}

std::vector<Packet> TestIntake::stored() const {
  const std::lock_guard lock(mutex_);
  return stored_;
}

Subtask::Subtask(Direction direction, ServerOptions options, const std::string& node_host) {
  if (options.listen.empty()) options.listen = "127.0.0.1:0";
  if (options.port.empty()) options.port = direction == input ? "in" : "out";
  const ServerContext context{monitor, node_host, [this](const Error& error) {
                                const std::lock_guard lock(mutex_);
                                failure_ = error;
                              }};
  port_ = direction == input ? serve_input(options, intake, context) : serve_output(options, supply, context);
}

void Subtask::offer(const std::vector<Packet>& packets) const {
  std::vector<std::string> pieces;
  for (const Packet& packet : packets) pieces.push_back(encoded(packet));
  supply->add(std::make_shared<Shipment>(ShipmentId{}, std::move(pieces), false, [] {}));
}

Observations Subtask::observe() const {
  Observations seen = monitor.collect();
  for (const Remark& event : seen.events) events_ += event.text + "\n";
  return seen;
}

server::Notice Subtask::notice() const {
  const Board board = posts();
  REQUIRE(board.size() == 1);
  return from_bytes<server::Notice>(board.begin()->second.at(0));
}

double Subtask::metric(const std::string& name) const {
  const std::vector<Sample> samples = observe().samples;
  const auto found = std::ranges::find(samples, "site_to_site_" + name, &Sample::name);
  REQUIRE((found != samples.end() && found->labels.contains("port")));
  return found->value;
}

std::string Subtask::events() const {
  observe();
  return events_;
}

std::optional<Error> Subtask::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

std::string HttpAnswerSeen::transaction() const {
  REQUIRE(status == 201);
  const std::string& location = headers.at("Location");
  return location.substr(location.find("/nifi-api"));
}

int HttpAnswerSeen::code() const {
  const std::string key = "\"responseCode\":";
  return std::stoi(body.substr(body.find(key) + key.size()));
}

TestClient::TestClient(const HostPort& server, const TlsSetup& tls)
    : wire(Connection::dial(server, patience, {})), server_(server) {
  if (tls) wire->secure_as_client(tls, server.host);
}

void TestClient::say(std::string_view bytes) {
  wire->write(bytes);
  wire->flush();
}

void TestClient::say(Code code, std::string_view message) {
  write_response(*wire, code, message);
  wire->flush();
}

std::string TestClient::hear(std::size_t size) {
  std::string bytes;
  wire->append_to(bytes, size);
  return bytes;
}

bool TestClient::is_closed() {
  try {
    return wire->is_at_end();
  } catch (const Error&) {
    return wire->is_closed();
  }
}

Response TestClient::shake_hands(const Properties& properties) {
  say("NiFi" + utf(protocol_name) + from_hex("00000006"));
  REQUIRE(wire->u8() == resource_accepted);
  std::string bytes = utf("id") + utf("nifi://" + server_.text());
  put_i32(bytes, static_cast<std::int32_t>(properties.size()));
  for (const auto& [name, value] : properties) bytes += utf(name) + utf(value);
  say(bytes);
  return hear();
}

Code TestClient::open(const std::string& port_id, Properties more) {
  more.insert(more.end(), {{"GZIP", "false"}, {"PORT_IDENTIFIER", port_id}});
  const Code code = shake_hands(more).code;
  if (code != Code::properties_ok) return code;
  say(utf("NEGOTIATE_FLOWFILE_CODEC") + utf(codec_name) + from_hex("00000001"));
  REQUIRE(wire->u8() == resource_accepted);
  return code;
}

void TestClient::begin_sending(const std::vector<Packet>& packets) {
  std::vector<std::string> pieces;
  for (const Packet& packet : packets) pieces.push_back(encoded(packet));
  wire->write(utf("SEND_FLOWFILES"));
  crc = write_raw_packets(*wire, {pieces.begin(), pieces.end()}, false);
  wire->flush();
  REQUIRE(hear().message == crc);
  say(Code::confirm_transaction);
}

Code TestClient::send(const std::vector<Packet>& packets) {
  begin_sending(packets);
  return hear().code;
}

std::vector<Packet> TestClient::begin_receiving() {
  say(utf("RECEIVE_FLOWFILES"));
  std::vector<Packet> packets;
  if (hear().code != Code::no_more_data) crc = read_raw_packets(*wire, false, {}, packets);
  return packets;
}

std::vector<Packet> TestClient::receive() {
  std::vector<Packet> packets = begin_receiving();
  if (packets.empty()) return packets;
  say(Code::confirm_transaction, crc);
  REQUIRE(hear().code == Code::confirm_transaction);
  say(Code::transaction_finished);
  return packets;
}

std::vector<std::string> TestClient::peers() {
  REQUIRE(shake_hands({{"GZIP", "false"}}).code == Code::properties_ok);
  say(utf("REQUEST_PEER_LIST"));
  std::vector<std::string> peers(static_cast<std::size_t>(wire->i32()));
  for (std::string& peer : peers) {
    peer = wire->utf();
    peer += ":" + std::to_string(wire->i32());
    wire->u8();
    peer += "=" + std::to_string(wire->i32());
  }
  return peers;
}

void TestClient::ask(const std::string& method, const std::string& path, const std::string& body,
                     const std::string& headers) {
  const auto unless_given = [&](const std::string& name, const std::string& value) {
    return headers.find(name) == std::string::npos ? name + ": " + value + "\r\n" : "";
  };
  say(method + " " + path + " HTTP/1.1\r\n" + headers + unless_given("Host", server_.text()) +
      unless_given("x-nifi-site-to-site-protocol-version", "1") +
      unless_given("Content-Length", std::to_string(body.size())) + "\r\n" + body);
}

std::string TestClient::line() {
  std::string text;
  while (!text.ends_with("\r\n")) text += hear(1);
  return text.substr(0, text.size() - 2);
}

HttpAnswerSeen TestClient::answer() {
  HttpAnswerSeen seen{std::stoi(line().substr(std::strlen("HTTP/1.1 ")))};
  for (std::string text = line(); !text.empty(); text = line()) {
    seen.headers[text.substr(0, text.find(':'))] = text.substr(text.find(':') + 2);
  }
  const bool has_length = seen.headers.contains("Content-Length");
  REQUIRE(has_length != seen.headers.contains("Transfer-Encoding"));
  server::RequestBody body(*wire,
                           has_length ? std::optional(std::stoull(seen.headers["Content-Length"])) : std::nullopt);
  while (!body.is_at_end()) seen.body += body.take_some(SIZE_MAX);
  return seen;
}

HttpAnswerSeen TestClient::call(const std::string& method, const std::string& path, const std::string& body,
                                const std::string& headers) {
  ask(method, path, body, headers);
  return answer();
}

HttpAnswerSeen TestClient::create_input(const std::string& name) {
  return call("POST", "/nifi-api/data-transfer/input-ports/" + input_id(name) + "/transactions");
}

HttpAnswerSeen TestClient::create_output(const std::string& name) {
  return call("POST", "/nifi-api/data-transfer/output-ports/" + output_id(name) + "/transactions");
}

std::string TestClient::upload(const Packet& packet) {
  std::string transaction = create_input().transaction();
  REQUIRE(call("POST", transaction + "/flow-files", encoded(packet)).status == 202);
  return transaction;
}

}  // namespace weir::test
