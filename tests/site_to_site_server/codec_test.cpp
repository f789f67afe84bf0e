// Packets, compression and text on the wire, and what their parsers do with damaged input.
#include <random>
#include <set>

#include "tests/site_to_site_server/fixtures.hpp"
#include "weir/connectors/site_to_site/server/subjects.hpp"

namespace weir::test {
namespace {

std::string random_bytes(std::mt19937& random, std::size_t most) {
  std::string bytes(random() % (most + 1), '\0');
  const unsigned alphabet = random() % 2 == 0 ? 3 : 256;
  for (char& byte : bytes) byte = static_cast<char>(random() % alphabet);
  return bytes;
}

std::string deflated(const std::string& bytes) {
  StringOutput out;
  PacketWriter(out, true).write(bytes);
  return out.take();
}

std::string refusal_of(ErrorKind kind, const std::string& bytes, bool is_compressed, const SizeLimits& limits = {}) {
  MemoryInput in(bytes);
  PacketReader reader(in, is_compressed, limits);
  return error_of(kind, [&] {
    while (!in.is_at_end()) reader.read();
  });
}

}  // namespace

TEST_CASE("transactions survive a round trip, with one CRC however they travel") {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    std::vector<Packet> packets(1 + random() % 4);
    std::vector<std::string> pieces;
    for (Packet& packet : packets) {
      for (auto count = random() % 4; count > 0; --count)
        packet.attributes[random_bytes(random, 20)] = random_bytes(random, 300);
      // Some end just before, at, or just after the end of a chunk.
      packet.content = random() % 4 == 0 ? std::string(65'535 + random() % 3 - encoded(packet).size(), 'x')
                                         : random_bytes(random, round % 10 == 0 ? 200'000 : 100);
      pieces.push_back(encoded(packet));
    }
    std::set<std::string> crcs;
    for (const bool compresses : {false, true}) {
      StringOutput out;
      crcs.insert(write_raw_packets(out, {pieces.begin(), pieces.end()}, compresses));
      const std::string bytes = out.take();
      PiecewiseInput in(bytes, 1 + random() % 500);
      std::vector<Packet> read;
      crcs.insert(read_raw_packets(in, compresses, {}, read));
      REQUIRE(read == packets);
      REQUIRE(in.is_at_end());
    }
    REQUIRE(crcs.size() == 1);
  }
}

TEST_CASE("text travels in Java's modified UTF-8") {
  const auto read = [](const std::string& bytes) { return MemoryInput(bytes).utf(); };
  const std::string text("a\0é😀", 8);
  CHECK(utf(text) == from_hex("000b61c080c3a9eda0bdedb880"));
  CHECK(read(utf(text)) == text);
  CHECK(read(utf("a\xFF")) == "a\uFFFD");
  CHECK(read(from_hex("0004eda0bd61")) == "\uFFFDa");
  CHECK(read(utf(std::string(65'530, 'a') + "😀")) == std::string(65'530, 'a'));
  CHECK_THAT(error_of(ErrorKind::transient, [&] { read(from_hex("0001c3")); }), Contains("modified UTF-8"));
}

TEST_CASE("a length past a limit is refused before its bytes arrive") {
  const SizeLimits limits{.packet_bytes = 100, .transaction_bytes = 10'000};
  CHECK(PacketReader(*std::make_unique<MemoryInput>(encoded({{}, std::string(100, 'x')})), false, limits)
            .read()
            .content.size() == 100);
  const auto too_large = Contains("larger than the limit of 100 B");
  CHECK_THAT(refusal_of(ErrorKind::permanent, packet_head(101), false, limits), too_large);
  CHECK_THAT(refusal_of(ErrorKind::permanent, packet_head(INT64_MAX), false, limits), too_large);
  CHECK_THAT(refusal_of(ErrorKind::permanent, from_hex("000000017fffffff"), false, limits), too_large);
  CHECK_THAT(refusal_of(ErrorKind::permanent, deflated(packet_head(101)), true, limits), too_large);
  CHECK_THAT(refusal_of(ErrorKind::permanent, "SYNC" + from_hex("7fffffff7fffffff"), true, limits), too_large);

  std::string empty_packets;
  for (int count = 0; count < 30; ++count) empty_packets += packet_head(0);
  CHECK_THAT(refusal_of(ErrorKind::permanent, empty_packets, false, limits), Contains("a smaller batch size"));
}

TEST_CASE("a malformed packet says what was expected") {
  const std::string packet = encoded({{}, "hello"});
  CHECK_THAT(refusal_of(ErrorKind::transient, packet_head(-1), false), Contains("a length, and got -1"));
  CHECK_THAT(refusal_of(ErrorKind::transient, from_hex("000061a9"), false), Contains("at most 25,000 attributes"));
  CHECK_THAT(refusal_of(ErrorKind::transient, packet_head(1), false), Contains("has ended"));
  CHECK_THAT(refusal_of(ErrorKind::transient, packet, true), Contains("a compressed chunk"));
  CHECK_THAT(refusal_of(ErrorKind::transient, deflated(packet + packet), true), Contains("to end where it does"));
  CHECK_THAT(refusal_of(ErrorKind::transient, "SYNC" + from_hex("0100000000000010"), true), Contains("fit each other"));
  for (const int error : {-1, 1}) {
    std::string chunk = deflated(packet);
    chunk[7] = static_cast<char>(chunk[7] + error);
    CHECK_THAT(refusal_of(ErrorKind::transient, chunk, true), Contains("its stated length"));
  }
}

TEST_CASE("subjects are the same however they are written, and only then") {
  using server::is_same_subject;
  CHECK(is_same_subject("CN=a b, OU=c", "ou = c,CN=a b"));
  CHECK(is_same_subject(R"(CN=a, O="b, c")", R"(CN=a,O=b\, c)"));
  CHECK_FALSE(is_same_subject("CN=a, OU=c", R"(CN=a\, OU=c)"));
  CHECK_FALSE(is_same_subject("CN=a+OU=c", R"(CN=a\+OU=c)"));
  CHECK_FALSE(is_same_subject("CN=a, OU=c", "CN=c, OU=a"));
  CHECK_FALSE(is_same_subject("CN=a, OU=c", "CN=a"));
  CHECK_FALSE(is_same_subject("CN=a", "CN=A"));
  CHECK_FALSE(is_same_subject("CN=a", R"(CN=a\ )"));
  CHECK_FALSE(is_same_subject("CN=a0A", R"(CN=a\0A)"));
  CHECK_FALSE(is_same_subject("CN=a", ""));
}

}  // namespace weir::test
