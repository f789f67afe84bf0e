// The arithmetic that decides which watermarks travel, and how much data does.
#include <random>

#include "tests/core/fixtures.hpp"
#include "weir/core/pace.hpp"
#include "weir/core/watermark_merger.hpp"
#include "weir/operators/windows/window_grid.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("the merger follows the least active input, however many there are") {
  std::mt19937_64 random(GENERATE(range(0U, 10U)));
  WatermarkMerger merger;
  std::vector<std::pair<Timestamp, bool>> inputs;
  Timestamp given = start_of_time;
  for (std::int64_t step = 0; step < 400; ++step) {
    if (step % 20 == 0) merger.add(inputs.emplace_back(from_millis(step), true).first);
    const std::size_t input = random() % inputs.size();
    std::vector<Mark> marks{{0, from_millis(step - static_cast<std::int64_t>(random() % 30))}};
    inputs[input] = {std::max(inputs[input].first, marks[0].time), random() % 3 == 0};
    const Timestamp before = given;
    merger.set_active(input, inputs[input].second);
    merger.merge(input, marks);
    given = merger.poll().value_or(marks.empty() ? given : marks[0].time);
    Timestamp expected = std::ranges::max(inputs).first;
    for (const auto& [watermark, active] : inputs) expected = active ? std::min(expected, watermark) : expected;
    REQUIRE(to_millis(given) == to_millis(std::max(before, expected)));
  }
}

TEST_CASE("a need for marks names the next watermark that closes something") {
  const MarkNeed tens = MarkNeed::every(10ms, 3ms);
  CHECK(tens.next_after(from_millis(1)) == from_millis(2));
  CHECK(tens.next_after(from_millis(2)) == from_millis(12));
  CHECK(tens.next_after(from_millis(-9)) == from_millis(-8));
  CHECK(tens.next_after(end_of_time) == end_of_time);
  CHECK(MarkNeed::none().next_after({}) == end_of_time);
  CHECK((tens | MarkNeed::all()).next_after({}) == from_millis(1));
  const MarkNeed other = MarkNeed::every(Duration{GENERATE(4, 15, 20)}, Duration{GENERATE(-7, 0, 8)});
  for (Timestamp time = from_millis(-40); time < from_millis(40); time += 1ms) {
    REQUIRE((tens | other).next_after(time) <= std::min(tens.next_after(time), other.next_after(time)));
  }
}

TEST_CASE("a grid's slices, open windows and marks agree with its windows") {
  const WindowGrid grid = sliding(Duration{GENERATE(3, 6, 12, 14)}, 6ms).offset(Duration{GENERATE(0, -2, 11)});
  for (Timestamp time = from_millis(-30); time < from_millis(30); time += 1ms) {
    const Slice slice = grid.slice_at(time);
    REQUIRE(slice.contains(time));
    for (std::int64_t index = -12; index < 12; ++index) {
      const Window window = grid.window(index);
      const bool is_in_slice = index >= slice.first_window && index <= slice.last_window;
      if (is_in_slice != (window.start <= time && time < window.end)) FAIL("window " << index << " is misplaced");
    }
    const std::int64_t open = grid.first_open(time);
    REQUIRE(grid.window(open - 1).last_time() <= time);
    REQUIRE(grid.window(open).last_time() >= grid.mark_need().next_after(time));
  }
}

TEST_CASE("a grid refuses sizes that make no sense") {
  CHECK_THROWS_WITH(tumbling(0ms), Catch::Contains("positive"));
  CHECK_THROWS_WITH(tumbling(1h).in_zone("Europe/Berlin"), Catch::Contains("whole days"));
}

TEST_CASE("the pace grows by doubling to its limit, and falls to what fits the target") {
  Pace pace(10ms, 100);
  const std::size_t first = pace.rows();
  pace.measure(first, 1us);
  CHECK(pace.rows() == 2 * first);
  for (int round = 0; round < 10; ++round) pace.measure(pace.rows(), 1us);
  CHECK(pace.rows() == 100);
  for (int round = 0; round < 40; ++round) pace.measure(pace.rows(), pace.rows() * 3ms);
  CHECK(pace.rows() == 3);
  pace.measure(1, 1h);
  CHECK(pace.rows() == 1);
}

}  // namespace
}  // namespace weir::test
