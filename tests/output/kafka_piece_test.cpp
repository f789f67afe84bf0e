// The bytes in which checkpoints hold Kafka messages.
#include <random>

#include <catch2/catch.hpp>

#include "weir/connectors/kafka/sink/piece.hpp"

namespace weir::kafka {

TEST_CASE("a piece has the documented bytes") {
  PieceWriter writer("id", 100, UINT64_MAX);
  writer.add({.key = "k", .headers = {{"a", "x"}, {"b"}}, .timestamp = from_millis(5), .topic = "t", .partition = 2});
  writer.add({.value = ""});
  std::vector<std::string> pieces;
  writer.take_all(pieces);
  using namespace std::string_literals;
  CHECK(pieces == std::vector{"\1\2id\x3d\1k\2\1a\2x\1b\0\5\0\0\0\0\0\0\0\1t\2\0\0\0\2\0"s});
}

TEST_CASE("messages come out of their pieces as they went in") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  const std::string bytes = std::string(2000, '\0') + std::string(2000, '\xff');
  const auto text = [&] { return std::string_view(bytes).substr(random() % 2000, random() % 3 * 700); };
  const auto maybe = [&](auto value) { return random() % 2 == 0 ? std::optional(value) : std::nullopt; };
  std::vector<MessageView> messages;
  PieceWriter writer("lane", 1'000'000, UINT64_MAX);
  std::vector<std::string> pieces;
  while (pieces.size() < 3) {
    MessageView& message = messages.emplace_back(MessageView{
        maybe(text()), maybe(text()), {}, maybe(from_millis(1000)), maybe(text()), maybe(std::int32_t{70'000})});
    while (random() % 2 == 0) message.headers.push_back({text(), maybe(text())});
    writer.add(message);
    writer.take_full(pieces);
  }
  std::vector<MessageView> found;
  MessageView message;
  for (const std::string& piece : pieces) {
    PieceReader reader(piece);
    CHECK(reader.lane() == "lane");
    while (reader.next(message)) found.push_back(message);
  }
  CHECK(found == messages);
}

TEST_CASE("a message that Kafka would refuse never enters a piece") {
  PieceWriter writer("", 4, 6);
  writer.add({.key = "ab", .value = "cd"});
  writer.add({.value = "dropped"});
  CHECK_THROWS_WITH(writer.add({.value = "abc", .headers = {{"d", "e"}}}), Catch::Contains("5 bytes"));
  CHECK_THROWS_WITH(writer.add({.timestamp = from_millis(-1)}), Catch::Contains("before 1970"));
  CHECK_THROWS_WITH(writer.add({.partition = -2}), Catch::Contains("count from 0"));
}

}  // namespace weir::kafka
