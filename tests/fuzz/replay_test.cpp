// The fuzzers' seeds, among which is each input that ever found a fault, as they are and with random damage.
#include <random>

#include <catch2/catch.hpp>

#include "tests/fuzz/target.hpp"

namespace weir::fuzz {
namespace {

std::string damaged(const std::string& seed, int damages, std::mt19937& random) {
  std::string bytes = seed;
  for (; damages > 0 && bytes.size() > 1; --damages) {
    const std::size_t at = 1 + random() % (bytes.size() - 1);
    switch (random() % 4) {
      case 0: bytes[at] = static_cast<char>(random()); break;
      case 1: bytes[at] = "\x00\x7F\x80\xFF"[random() % 4]; break;
      case 2: bytes.erase(at, random() % 8); break;
      default: {
        const std::size_t from = random() % seed.size();
        bytes.insert(at, seed.substr(from, random() % 16));
      }
    }
  }
  return bytes;
}

}  // namespace

TEST_CASE("the parsers survive the fuzzers' seeds, and random damage to them") {
  const Target& target =
      *GENERATE(&checkpoint_target, &csv_target, &json_target, &node_target, &site_to_site_target, &sql_target);
  std::mt19937 random(2);
  const std::vector<std::string> seeds = target.seeds();
  std::size_t taken = 0;
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    INFO(target.name << ", seed " << index + 1);
    taken += target.feed(seeds[index]) ? 1 : 0;
    for (int round = 0; round < 300; ++round) {
      INFO("round " << round);
      REQUIRE_NOTHROW(target.feed(damaged(seeds[index], 1 + round % 3, random)));
    }
  }
  INFO(target.name << ": most seeds must get past the first checks");
  CHECK(taken > seeds.size() / 2);
}

}  // namespace weir::fuzz
