// Reading ahead, over a server that is a string.
#include "weir/connectors/remote/ranged_file.hpp"

#include <random>

#include <catch2/catch.hpp>

namespace weir::test {
namespace {

TEST_CASE("a ranged file gives the right bytes, and reads in a row share requests") {
  std::mt19937_64 random(7);
  std::string content(3'000'001, '\0');
  for (char& byte : content) byte = static_cast<char>(random());
  int requests = 0;
  bool fails = false;
  const auto file = remote::make_ranged_file(content.size(), [&](std::uint64_t offset, std::span<char> buffer) {
    ++requests;
    REQUIRE(content.copy(buffer.data(), buffer.size(), offset) == buffer.size());
    if (fails) throw std::runtime_error("after it has spoilt the buffer");
  });
  const auto is_right = [&](std::size_t offset, std::size_t size) {
    std::string bytes(size, '\0');
    bytes.resize(file->read_at(offset, bytes));
    return bytes == content.substr(std::min(offset, content.size()), size);
  };

  for (std::size_t offset = 0; offset < content.size() + 5000; offset += 4000) REQUIRE(is_right(offset, 4000));
  CHECK(requests == 4);

  for (int round = 0; round < 500; ++round) {
    REQUIRE(is_right(random() % content.size(), random() % (std::size_t{1} << random() % 21)));
  }

  REQUIRE(is_right(0, 10));
  fails = true;
  CHECK_THROWS(is_right(2'900'000, 10));
  fails = false;
  CHECK(is_right(0, 10));
}

}  // namespace
}  // namespace weir::test
