// Feeds any bytes to the parsers of site-to-site. The first byte chooses the parser, and the second the size of the
// pieces that the rest arrives in. A parser may throw an Error, but its result must not depend on the pieces.
//
// Links: weir/connectors/site_to_site/wire/bytes.cpp weir/connectors/site_to_site/wire/packets.cpp
// Links: weir/connectors/site_to_site/wire/responses.cpp weir/connectors/site_to_site/server/handshake.cpp
// Links: weir/connectors/site_to_site/server/http_body.cpp weir/connectors/site_to_site/server/subjects.cpp
// Links: weir/core/error.cpp weir/core/text.cpp -ldeflate -lfmt
#include <array>
#include <stdexcept>

#include "tests/fuzz/site_to_site_streams.hpp"
#include "weir/connectors/site_to_site/server/handshake.hpp"
#include "weir/connectors/site_to_site/server/http_body.hpp"
#include "weir/connectors/site_to_site/server/subjects.hpp"

namespace weir::site_to_site::fuzz {
namespace {

using test::PiecewiseInput;
using test::StringOutput;

constexpr SizeLimits limits{.packet_bytes = 200'000, .transaction_bytes = 1'000'000};

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

/// What was read can be written, and reads the same again.
std::string rewritten(const std::vector<Packet>& packets) {
  std::string bytes;
  for (const Packet& packet : packets) encode_packet(bytes, packet.attributes, packet.content);
  require(bytes.size() <= limits.transaction_bytes, "a transaction keeps to its limit");
  MemoryInput in(bytes);
  PacketReader reader(in, false, limits);
  for (const Packet& packet : packets) require(reader.read() == packet, "a packet survives a round trip");
  return bytes;
}

template <bool IsCompressed>
std::string raw_transaction(Input& in) {
  std::vector<Packet> packets;
  const std::string crc = read_raw_packets(in, IsCompressed, limits, packets);
  return crc + rewritten(packets);
}

template <bool IsCompressed>
std::string http_upload(Input& in) {
  server::RequestBody body(in, std::nullopt);
  PacketReader reader(body, IsCompressed, limits);
  std::vector<Packet> packets;
  while (!body.is_at_end()) packets.push_back(reader.read());
  require(body.is_finished(), "a body that has ended is finished");
  return reader.crc() + rewritten(packets);
}

std::string opening(Input& in) {
  StringOutput out;
  const server::Handshake handshake = server::read_handshake(in, out);
  require(handshake.timeout.count() >= 0, "a timeout is not negative");
  const std::string request = in.utf();
  server::negotiate_codec(in, out, handshake);
  return out.take() + handshake.url + *handshake.port_id + request;
}

std::string response(Input& in) {
  const Response first = read_response(in);
  StringOutput out;
  write_response(out, first.code, first.message);
  const std::string bytes = out.take();
  MemoryInput again(bytes);
  require(first.message.starts_with(read_response(again).message), "a message survives a round trip, or is cut short");
  return describe(first);
}

std::string subjects(Input& in) {
  const std::string one = in.utf();
  const std::string other = in.utf();
  require(server::is_same_subject(one, one), "a subject is itself");
  require(server::is_same_subject(one, other) == server::is_same_subject(other, one), "sameness goes both ways");
  return one + other;
}

constexpr std::array parsers{
    raw_transaction<false>, raw_transaction<true>, http_upload<false>, http_upload<true>, opening, response, subjects};

void feed(std::string_view bytes) {
  if (bytes.size() < 2) return;
  const auto outcome = [&](std::size_t piece_size) -> std::string {
    PiecewiseInput in(bytes.substr(2), piece_size);
    try {
      return parsers[static_cast<std::uint8_t>(bytes[0]) % parsers.size()](in);
    } catch (const Error& error) {
      return error.what();
    }
  };
  require(outcome(bytes.size()) == outcome(static_cast<std::uint8_t>(bytes[1]) + 1U), "pieces make no difference");
}

}  // namespace
}  // namespace weir::site_to_site::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weir::site_to_site::fuzz::feed({reinterpret_cast<const char*>(data), size});
  return 0;
}
