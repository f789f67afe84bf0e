// The servers of one job on several nodes. The test carries their posts, as the job's master would.
#include "tests/site_to_site_server/fixtures.hpp"
#include "weir/core/encoding.hpp"
#include "weir/transport/network/sockets.hpp"

namespace weir::test {
namespace {

void share_posts(const std::vector<const Subtask*>& subtasks) {
  Board board;
  for (const Subtask* subtask : subtasks) {
    for (const auto& [topic, posts] : subtask->posts())
      board[topic].insert(board[topic].end(), posts.begin(), posts.end());
  }
  for (const Subtask* subtask : subtasks) subtask->monitor.set_board(board);
}

/// A port that the test holds, as another program would.
struct TakenPort {
  Descriptor socket = listen_on({"127.0.0.1", 0});
  HostPort address{"127.0.0.1", bound_port(socket)};
};

}  // namespace

TEST_CASE("nodes on one host list each other, and one takes over the address") {
  TakenPort taken;
  const ServerOptions options{.listen = taken.address.text()};
  Subtask first(Subtask::input, options, "node-1");
  const HostPort interim = first.address();
  CHECK(interim.port != taken.address.port);
  taken.socket = Descriptor();
  REQUIRE(eventually([&] { return first.notice().endpoint.held == options.listen; }));
  CHECK(TestClient(interim).open(input_id()) == Code::properties_ok);

  const Subtask second(Subtask::output, options, "node-2");
  const HostPort spare = second.address();
  first.intake->reported_backlog = 3;
  second.offer({{}});
  const std::vector<std::string> both{options.listen + "=3", spare.text() + "=1"};
  CHECK(eventually([&] {
    share_posts({&first, &second});
    return TestClient(taken.address).peers() == both && TestClient(spare).peers() == std::vector{both[1], both[0]};
  }));

  CHECK_THAT(TestClient(spare).call("GET", "/nifi-api/site-to-site").body,
             Contains(input_id()) && Contains(output_id()));
  CHECK(TestClient(spare).open(input_id()) == Code::destination_full);
  TestClient receiver(taken.address);
  REQUIRE(receiver.open(output_id()) == Code::properties_ok);
  CHECK(receiver.receive().empty());

  first.close();
  share_posts({&first, &second});
  REQUIRE(eventually([&] { return second.notice().endpoint.held == options.listen; }));
  CHECK(TestClient(spare).peers() == std::vector{options.listen + "=1"});
  CHECK_FALSE(second.failure());
}

TEST_CASE("an address that no sibling holds fails the job, and one that a sibling holds does not") {
  // The server that is told of a sibling starts first, so its time would have run out first.
  const TakenPort by_sibling;
  const Subtask told(Subtask::input, {.listen = by_sibling.address.text()});
  const server::Notice notice{.server = "sibling", .endpoint = {.held = by_sibling.address.text()}};
  told.monitor.set_board({{told.posts().begin()->first, {to_bytes(notice)}}});
  TestClient(told.address()).peers();

  const TakenPort by_stranger;
  const Subtask alone(Subtask::input, {.listen = by_stranger.address.text()});
  REQUIRE(eventually([&] { return alone.failure().has_value(); }));
  CHECK(alone.failure()->kind() == ErrorKind::permanent);
  CHECK_THAT(alone.failure()->what(), Contains(by_stranger.address.text()));
  CHECK_FALSE(told.failure());
}

TEST_CASE("a port that attaches just after the server has started is not unknown") {
  const Subtask in(Subtask::input);
  TestClient client(in.address());
  client.ask("POST", "/nifi-api/data-transfer/output-ports/" + output_id() + "/transactions");
  const Subtask out(Subtask::output);
  CHECK(client.answer().status == 201);
}

TEST_CASE("the next subtask posts when the first one leaves") {
  Subtask first(Subtask::input);
  const Subtask second(Subtask::output);
  const HostPort address = first.address();
  first.close();
  CHECK(first.posts().begin()->second == std::vector<std::string>{""});
  REQUIRE(eventually([&] { return !second.posts().empty(); }));
  CHECK(second.address().port == address.port);
  CHECK(second.notice().ports.size() == 1);
}

}  // namespace weir::test
