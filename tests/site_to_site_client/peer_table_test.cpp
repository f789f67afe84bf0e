// The choice of peers, on a clock that the test moves.
#include "weir/connectors/site_to_site/client/peer_table.hpp"

#include <random>

#include "tests/site_to_site_server/fixtures.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// Peer number N has the port N.
struct Peers {
  Peers(Direction direction, const std::vector<std::uint64_t>& backlogs) : table(direction, 3s, monitor) {
    list(backlogs);
  }

  void list(const std::vector<std::uint64_t>& backlogs) {
    std::vector<PeerStatus> listed;
    for (const std::uint64_t backlog : backlogs)
      listed.push_back({{"node", static_cast<std::uint16_t>(listed.size())}, backlog});
    table.update(listed, now);
  }
  std::optional<Turn> choose() { return table.choose(now, random()); }
  std::map<int, int> draw(int count) {
    std::map<int, int> turns;
    for (int i = 0; i < count; ++i) {
      const Turn turn = choose().value();
      ++turns[turn.peer.port];
      table.complete(turn, {.packets = 1}, now);
    }
    return turns;
  }
  double total(const std::string& name) const {
    double sum = 0;
    for (const Sample& sample : monitor.collect().samples) sum += sample.name == name ? sample.value : 0;
    return sum;
  }

  Monitor monitor;
  PeerTable table;
  Instant now = Instant() + 1h;
  std::mt19937_64 random{7};
};

}  // namespace

TEST_CASE("load shifts by backlog, and no peer starves") {
  const Direction direction = GENERATE(Direction::send, Direction::receive);
  std::mt19937_64 random(3);
  for (int round = 0; round < 20; ++round) {
    std::vector<std::uint64_t> backlogs{0, 1'000'000 + random() % 1'000'000'000};
    for (std::uint64_t more = random() % 4; more > 0; --more) backlogs.push_back(random() % backlogs[1]);
    CAPTURE(backlogs);
    std::map<int, int> turns = Peers(direction, backlogs).draw(1500);
    CHECK(turns.size() == backlogs.size());
    const int favoured = direction == Direction::send ? 0 : 1;
    CHECK(turns[favoured] > 3 * turns[1 - favoured]);
  }
}

TEST_CASE("load shifts from a slow peer before its backlog is known") {
  Peers peers(Direction::send, {0, 0, 0});
  std::multimap<Instant, Turn> under_way;
  std::map<int, int> turns;
  for (int i = 0; i < 3000; ++i) {
    while (under_way.size() < 4) {
      const Turn turn = peers.choose().value();
      ++turns[turn.peer.port];
      under_way.emplace(peers.now + (turn.peer.port == 0 ? 200ms : 10ms), turn);
    }
    const auto ended = under_way.extract(under_way.begin());
    peers.table.complete(ended.mapped(), {.packets = 1}, peers.now = ended.key());
  }
  CHECK(turns[0] > 0);
  CHECK(turns[0] * 3 < turns[1]);
}

TEST_CASE("a failed or full peer is left alone for the period") {
  const bool is_full = GENERATE(false, true);
  Peers peers(Direction::send, {0, 0});
  const Turn turn = peers.choose().value();
  if (is_full) {
    peers.table.complete(turn, {.packets = 1, .is_peer_full = true}, peers.now);
  } else {
    peers.table.fail(turn, Setback::failed, "it broke", peers.now);
  }
  CHECK_THAT(peers.monitor.collect().events.back().text,
             Contains("penalised for 3s") && Contains(is_full ? "full" : "it broke"));
  CHECK(peers.total("site_to_site_failed_transactions") == (is_full ? 0 : 1));
  peers.now += 2999ms;
  CHECK_FALSE(peers.draw(100).contains(turn.peer.port));
  CHECK(peers.total("site_to_site_peer_penalised") == 1);
  peers.now += 1ms;
  CHECK(peers.draw(100).contains(turn.peer.port));
  CHECK(peers.total("site_to_site_peer_penalised") == 0);
  CHECK(peers.total("site_to_site_penalties") == 1);
}

TEST_CASE("the only peer is tried again after pauses that grow to a limit") {
  const bool fails = GENERATE(true, false);
  Peers peers(Direction::receive, {0});
  std::vector<Instant::duration> pauses;
  for (int i = 0; i < 12; ++i) {
    const Turn turn = peers.choose().value();
    fails ? peers.table.fail(turn, Setback::failed, "down", peers.now) : peers.table.complete(turn, {}, peers.now);
    CHECK_FALSE(peers.choose());
    CHECK(peers.table.is_stalled(peers.now) == fails);
    CHECK(peers.table.is_drained() != fails);
    pauses.push_back(peers.table.next_change(peers.now) - peers.now);
    peers.now += pauses.back();
  }
  CHECK(pauses.front() <= (fails ? 110ms : 22ms));
  CHECK(pauses.back() >= (fails ? 9000ms : 450ms));
  CHECK(pauses.back() <= (fails ? 11000ms : 550ms));
}

TEST_CASE("a peer that leaves takes its metrics along") {
  Peers peers(Direction::send, {5, 7});
  CHECK(peers.total("site_to_site_peer_backlog") == 12);
  peers.list({5});
  CHECK(peers.monitor.collect().events.at(0).text == "the peer node:1 has left");
  CHECK(peers.total("site_to_site_peer_backlog") == 5);
}

}  // namespace weir::test
