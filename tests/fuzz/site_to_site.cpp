// Feeds any bytes to the parsers of site-to-site. The first byte chooses the parser, and the second the size of the
// pieces that the rest arrives in. A parser may throw an Error, but its result must not depend on the pieces.
//
// Instruments: weir/connectors/site_to_site/wire/[bpr]*.cpp
// Instruments: weir/connectors/site_to_site/server/handshake.cpp weir/connectors/site_to_site/server/http_body.cpp
// Instruments: weir/connectors/site_to_site/server/subjects.cpp
#include <array>

#include "tests/fuzz/site_to_site_streams.hpp"
#include "tests/fuzz/target.hpp"
#include "weir/connectors/site_to_site/server/handshake.hpp"
#include "weir/connectors/site_to_site/server/http_body.hpp"
#include "weir/connectors/site_to_site/server/subjects.hpp"

namespace weir::site_to_site::fuzz {
namespace {

using test::PiecewiseInput;
using test::StringOutput;
using weir::fuzz::require;

constexpr SizeLimits limits{.packet_bytes = 200'000, .transaction_bytes = 1'000'000};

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

bool feed(std::string_view bytes) {
  const auto parser = parsers[weir::fuzz::take_choice(bytes, parsers.size())];
  const std::size_t piece_size = weir::fuzz::take_choice(bytes, 256) + 1;
  const auto outcome = [&](std::size_t size) -> std::pair<bool, std::string> {
    PiecewiseInput in(bytes, size);
    try {
      return {true, parser(in)};
    } catch (const Error& error) {
      return {false, error.what()};
    }
  };
  const auto whole = outcome(bytes.size() + 1);
  require(whole == outcome(piece_size), "pieces make no difference");
  return whole.first;
}

}  // namespace
}  // namespace weir::site_to_site::fuzz

const weir::fuzz::Target weir::fuzz::site_to_site_target{"site_to_site", site_to_site::fuzz::feed};
