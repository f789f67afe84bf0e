// Credits, barrier alignment, load balancing and the merging of watermarks between subtasks.
#include <numeric>
#include <random>

#include "tests/core/fixtures.hpp"
#include "weir/transport/input_gate.hpp"
#include "weir/transport/outputs.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t batch_size = 64;

/// Keeps what is sent until the test delivers it.
struct Mailboxes : Links {
  void send(std::size_t task, ChannelMessage message) override { messages.at(task).push_back(std::move(message)); }
  void send(std::size_t /*task*/, Credit credit) override { credits.push_back(credit); }

  std::array<std::deque<ChannelMessage>, 2> messages;
  std::deque<Credit> credits;
};

Batch mark_at(std::int64_t millis) {
  Batch batch;
  batch.add_mark(from_millis(millis));
  return batch;
}

/// A gate with channels that all have timestamps.
struct Gate : Mailboxes {
  explicit Gate(std::size_t channels, std::optional<std::size_t> team = {})
      : gate(std::vector<InputChannel>(
                 channels, {.sender = {0, 0}, .input = 0, .timed = true, .team = team, .waits_for_time = true}),
             *this, batch_size) {}

  /// What the gate gives out once it has got this element.
  std::string after(std::size_t channel, Element element) {
    gate.receive({channel, std::move(element)});
    std::string seen;
    while (std::optional<Element> next = gate.next(now)) {
      if (const auto* batch = std::get_if<Batch>(&*next)) {
        for (const int row : batch->rows.as<int>()) seen += std::to_string(row) + " ";
        for (const Mark& mark : batch->marks) seen += "mark " + std::to_string(to_millis(watermark = mark.time)) + " ";
      }
      if (const auto* idleness = std::get_if<Idleness>(&*next)) seen += idleness->idle ? "idle " : "active ";
      if (std::holds_alternative<Barrier>(*next)) seen += "barrier ";
      if (std::holds_alternative<EndOfInput>(*next)) seen += "end ";
    }
    return seen;
  }

  InputGate gate;
  Timestamp watermark = start_of_time;
  Instant now;
};

TEST_CASE("credits bound what is in flight, and every row arrives in order") {
  std::mt19937_64 random(GENERATE(range(0U, 20U)));
  Gate receiver(1);
  OutputChannel channel(receiver, {0, 0}, batch_size);
  auto& wire = receiver.messages[0];
  std::vector<int> received;
  Instant now;
  for (int sent = 0, steps = 0; received.size() < 3000; ++steps) {
    REQUIRE(steps < 100'000);
    if (const auto choice = random() % 8; choice < 4 && !channel.is_blocked()) {
      std::vector<int> rows(random() % batch_size);
      for (int& row : rows) row = sent++;
      channel.add(batch_of(rows));
    } else if (choice == 4) {
      channel.flush();
    } else if (choice == 5 && !receiver.credits.empty()) {
      channel.on_credit(receiver.credits.front());
      receiver.credits.pop_front();
    } else if (choice > 5 && !wire.empty()) {
      receiver.gate.receive(std::move(wire.front()));
      wire.pop_front();
      const Element element = receiver.gate.next(now += 1ms * (random() % 40)).value();
      std::ranges::copy(std::get<Batch>(element).rows.as<int>(), std::back_inserter(received));
    }
    if (wire.size() > max_batches_in_flight) FAIL("too many batches are in flight");
  }
  std::vector<int> expected(received.size());
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(received == expected);
}

TEST_CASE("an input that runs ahead waits, but only while history is replayed") {
  Gate gate(2);
  const auto advance = [&](std::int64_t step) {
    for (std::int64_t period = 1; period <= 6; ++period) {
      gate.now += 20ms;
      gate.after(0, mark_at(period * step));
    }
  };
  gate.after(1, mark_at(100'000));
  const bool is_live = GENERATE(false, true);
  advance(is_live ? 20 : 1000);
  REQUIRE(gate.after(1, batch_of<int>({7})) == (is_live ? "7 " : ""));
  if (is_live) return;
  SECTION("until the other is near") { CHECK(gate.after(0, mark_at(99'500)) == "mark 99500 7 "); }
  SECTION("until the other has ended") { CHECK(gate.after(0, EndOfInput{}) == "mark 100000 7 "); }
  SECTION("until a barrier comes") { CHECK(gate.after(0, Barrier{1}) == "7 "); }
  SECTION("until the other stalls") {
    std::size_t wakes = 0;
    for (; !gate.gate.next(gate.now); gate.now = gate.gate.next_wake()) REQUIRE(++wakes < 3);
    CHECK(gate.gate.next_wake() == never);
  }
}

TEST_CASE("a control element needs no credit, but keeps its place") {
  Mailboxes links;
  OutputChannel channel(links, {0, 0}, batch_size);
  channel.add(batch_of(std::vector<int>(batch_size)));
  channel.send(Barrier{1});
  CHECK(links.messages[0].size() == 2);
  channel.add(batch_of<int>({1}));
  channel.send(Barrier{2});
  CHECK(links.messages[0].size() == 2);
  CHECK(channel.is_blocked());
  channel.on_credit({0, 1, batch_size, batch_size});
  CHECK(std::get<Barrier>(links.messages[0].at(3).element).checkpoint == 2);
}

TEST_CASE("a rebalance favours the receiver that keeps up") {
  Mailboxes links;
  const Edge edge{.partitioning = Partitioning::rebalance};
  const std::vector<OutputEdge> edges{{&edge, nullptr, 0, {{0, 0}, {1, 0}}}};
  Outputs outputs(edges, links, batch_size, 0);
  for (int round = 0; round < 100; ++round) {
    outputs.send(0, batch_of(std::vector<int>(batch_size)));
    for (; !links.messages[1].empty(); links.messages[1].pop_front()) outputs.on_credit({1, 1, batch_size, batch_size});
    REQUIRE(!outputs.is_blocked());
  }
  CHECK(links.messages[0].size() == 1);
}

TEST_CASE("a channel waits at its barrier until the others have theirs") {
  Gate gate(2);
  CHECK(gate.after(0, Barrier{1}).empty());
  CHECK(gate.after(0, batch_of<int>({7})).empty());
  CHECK(gate.after(1, batch_of<int>({8})) == "8 ");
  CHECK(gate.after(1, EndOfInput{}).empty());
  CHECK(gate.after(1, Barrier{1}) == "barrier 7 ");
  CHECK(gate.after(0, EndOfInput{}) == "end ");
}

TEST_CASE("the watermark is that of the slowest active channel, and never goes back") {
  Gate gate(2);
  CHECK(gate.after(0, mark_at(10)).empty());
  CHECK(gate.after(1, mark_at(5)) == "mark 5 ");
  CHECK(gate.after(1, Idleness{true}) == "mark 10 ");
  CHECK(gate.after(0, Idleness{true}) == "idle ");
  CHECK(gate.after(1, Idleness{false}) == "active ");
  CHECK(gate.after(1, mark_at(8)).empty());
  CHECK(gate.after(1, mark_at(12)) == "mark 12 ");
}

TEST_CASE("a team is idle only together, and a member that has ended holds nothing back") {
  Gate gate(3, 0);
  for (const std::size_t channel : {0, 1, 2}) gate.after(channel, mark_at(std::int64_t{10} << channel));
  CHECK(gate.after(0, Idleness{true}).empty());
  CHECK(gate.after(0, EndOfInput{}) == "mark 20 ");
  CHECK(gate.after(1, Idleness{true}).empty());
  CHECK(gate.after(2, Idleness{true}) == "mark 40 idle ");
  CHECK(gate.after(2, Idleness{false}) == "active ");
  CHECK(gate.after(2, mark_at(60)).empty());
  CHECK(gate.after(1, mark_at(50)) == "mark 50 ");
}

TEST_CASE("when all channels are idle, the watermark is the same in any order") {
  std::array<std::size_t, 3> order{0, 1, 2};
  do {
    Gate gate(order.size());
    for (const std::size_t channel : order) gate.after(channel, mark_at(std::int64_t{10} << channel));
    for (const std::size_t channel : order) gate.after(channel, Idleness{true});
    CHECK(gate.watermark == from_millis(40));
  } while (std::ranges::next_permutation(order).found);
}

}  // namespace
}  // namespace weir::test
