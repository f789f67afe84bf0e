// What becomes of a transaction when a port is full, slow or closing, or the client goes wrong.
#include "tests/site_to_site_server/fixtures.hpp"
#include "weir/connectors/site_to_site/server/http_transactions.hpp"

namespace weir::test {
namespace {

const Packet one{{{"uuid", "1"}}, "one"};
const Packet two{{{"uuid", "2"}}, "two"};
const std::string confirm = "?responseCode=12";

/// Borrows what is not on loan, and gives it back.
bool can_lend(const Subtask& out) { return out.supply->borrow({}, Duration{0}, {}) != nullptr; }

}  // namespace

TEST_CASE("a stored transaction keeps its uuid, and is counted") {
  const Subtask in(Subtask::input);
  TestClient client(in.address());
  client.open(input_id());
  CHECK(client.send({one, two}) == Code::transaction_finished);
  CHECK(in.intake->stored().at(1).attributes.at("uuid") == "2");
  CHECK(in.metric("packets") == 2);
  CHECK(in.metric("bytes") == static_cast<double>(encoded(one).size() + encoded(two).size()));
  CHECK(in.metric("transactions") == 1);
  CHECK(in.metric("failed_transactions") == 0);
  in.intake->reported_backlog = 7;
  CHECK(eventually([&] { return in.metric("backlog") == 7; }));
}

TEST_CASE("a full port says so, and holds a pooled connection back") {
  const Subtask in(Subtask::input);
  TestClient pooled(in.address());
  TestClient web(in.address());
  pooled.open(input_id());
  const std::string transaction = web.upload(one);
  in.intake->is_slow = true;
  pooled.begin_sending({one});
  in.intake->is_filled = true;
  in.intake->is_slow = false;
  CHECK(pooled.hear().code == Code::finished_but_destination_full);
  CHECK(web.call("DELETE", transaction + confirm).code() == 14);

  CHECK(TestClient(in.address()).open(input_id()) == Code::destination_full);
  const HttpAnswerSeen refusal = web.create_input();
  CHECK(std::pair(refusal.status, refusal.code()) == std::pair(503, 202));

  // The server keeps looking for room, and so has not read on: all of this would have been stored at once.
  in.intake->looks = 0;
  pooled.say(utf("SEND_FLOWFILES") + encoded(two) + "RC\x0B" + "RC\x0C" + utf(""));
  REQUIRE(eventually([&] { return in.intake->looks > 20; }));
  CHECK(in.intake->stored().size() == 2);
  in.intake->is_filled = false;
  CHECK(pooled.hear().code == Code::confirm_transaction);
  CHECK(pooled.hear().code == Code::transaction_finished);
  CHECK(in.intake->stored().size() == 3);
}

TEST_CASE("subtasks share a port") {
  const Subtask first(Subtask::input);
  Subtask second(Subtask::input);
  const Subtask first_out(Subtask::output, {.port = "in"});
  const Subtask second_out(Subtask::output, {.port = "in"});

  TestClient sender(first.address());
  sender.open(input_id());
  first.intake->reported_backlog = 5;
  sender.send({one});
  CHECK(second.intake->stored().size() == 1);
  second.intake->is_filled = true;
  CHECK(sender.send({one}) == Code::transaction_finished);
  second.close();
  CHECK(sender.send({one}) == Code::transaction_finished);
  CHECK(first.intake->stored().size() == 2);

  first_out.offer({one, one, one});
  second_out.offer({two});
  TestClient receiver(first.address());
  receiver.open(output_id("in"), {{"BATCH_COUNT", "1"}});
  for (const Packet& packet : {one, two, one, one}) CHECK(receiver.receive() == std::vector{packet});
  CHECK(receiver.receive().empty());
}

TEST_CASE("packets that a receiver has not confirmed are offered again") {
  const Subtask out(Subtask::output, {.timeout = std::chrono::seconds{2}});
  out.offer({one, two});
  TestClient client(out.address());
  const auto fetch = [&] {
    std::string transaction = client.create_output().transaction();
    REQUIRE(client.call("GET", transaction + "/flow-files").body == encoded(one) + encoded(two));
    REQUIRE_FALSE(can_lend(out));
    return transaction;
  };
  SECTION("RAW, with a wrong CRC") {
    client.open(output_id());
    client.begin_receiving();
    client.say(Code::confirm_transaction, "1");
    CHECK(client.hear().code == Code::bad_checksum);
  }
  SECTION("RAW, gone before its last word") {
    client.open(output_id());
    client.begin_receiving();
    client.say(Code::confirm_transaction, client.crc);
    client.hear();
    client.wire.reset();
  }
  SECTION("HTTP, with a wrong CRC") {
    const HttpAnswerSeen answer = client.call("DELETE", fetch() + confirm + "&checksum=1");
    CHECK(std::pair(answer.status, answer.code()) == std::pair(400, 19));
  }
  SECTION("HTTP, cancelled") { CHECK(client.call("DELETE", fetch() + "?responseCode=15").code() == 15); }
  SECTION("HTTP, expired") {
    const std::string transaction = fetch();
    REQUIRE(eventually([&] { return can_lend(out); }));
    const HttpAnswerSeen answer = TestClient(out.address()).call("PUT", transaction);
    CHECK(std::pair(answer.status, answer.code()) == std::pair(404, 250));
  }
  REQUIRE(eventually([&] { return can_lend(out) && out.metric("failed_transactions") == 1; }));
  TestClient next(out.address());
  next.open(output_id());
  CHECK(next.receive() == std::vector{one, two});
  CHECK(eventually([&] { return out.supply->backlog() == 0; }));
}

TEST_CASE("an HTTP transaction does not expire while it is stored or extended") {
  const Subtask in(Subtask::input, {.timeout = std::chrono::seconds{2}});
  TestClient storing(in.address());
  TestClient other(in.address());
  in.intake->is_slow = true;
  storing.ask("DELETE", storing.upload(one) + confirm);
  const std::string extended = other.upload(two);
  const std::string forgotten = other.upload(two);
  REQUIRE(
      eventually([&] { return other.call("PUT", extended).code() == 10 && in.metric("failed_transactions") == 1; }));
  in.intake->is_slow = false;
  CHECK(storing.answer().code() == 13);
  CHECK(other.call("DELETE", extended + confirm).code() == 13);
  CHECK(other.call("DELETE", forgotten + confirm).status == 404);
  CHECK(in.intake->stored().size() == 2);
}

TEST_CASE("an upload that is not confirmed stores nothing") {
  const Subtask in(Subtask::input);
  TestClient client(in.address());
  const std::string transaction = client.create_input().transaction();
  SECTION("a CRC that differs") {
    client.call("POST", transaction + "/flow-files", encoded(one));
    CHECK(client.call("DELETE", transaction + "?responseCode=19").code() == 15);
  }
  SECTION("no packet") { CHECK(client.call("POST", transaction + "/flow-files").status == 400); }
  SECTION("half a packet") { CHECK(client.call("POST", transaction + "/flow-files", packet_head(9)).status == 400); }
  SECTION("no upload") { CHECK(client.call("DELETE", transaction + confirm).status == 400); }
  SECTION("cancelled meanwhile") {
    TestClient uploader(in.address());
    in.intake->looks = 0;
    uploader.ask("POST", transaction + "/flow-files", encoded(one), "Content-Length: 1000\r\n");
    REQUIRE(eventually([&] { return in.intake->looks > 0; }));
    CHECK(client.call("DELETE", transaction + "?responseCode=15").code() == 15);
    CHECK(uploader.is_closed());
  }
  CHECK(client.call("DELETE", transaction + confirm).status == 404);
  CHECK(in.intake->stored().empty());
  CHECK(eventually([&] { return in.metric("failed_transactions") == 1; }));
}

TEST_CASE("a sender that leaves ends the wait for its packets") {
  const Subtask in(Subtask::input);
  in.intake->is_slow = true;
  TestClient client(in.address());
  client.open(input_id());
  client.begin_sending({one});
  REQUIRE(eventually([&] { return in.intake->waiting == 1; }));
  client.wire.reset();
  CHECK(eventually([&] { return in.metric("failed_transactions") == 1; }));
  CHECK_THAT(in.events(), Contains("gave up before its packets were durable"));
}

TEST_CASE("a closing port confirms what was stored, and nothing else") {
  const bool is_stored = GENERATE(false, true);
  Subtask in(Subtask::input);
  in.intake->is_slow = true;
  in.intake->succeeds_anyway = is_stored;
  TestClient raw(in.address());
  TestClient web(in.address());
  raw.open(input_id());
  raw.begin_sending({one});
  web.ask("DELETE", web.upload(two) + confirm);
  REQUIRE(eventually([&] { return in.intake->waiting == 2; }));
  in.close();
  if (is_stored) {
    CHECK(raw.hear().code == Code::transaction_finished);
    CHECK(web.answer().code() == 13);
  }
  CHECK(raw.is_closed());
  CHECK(web.is_closed());
}

TEST_CASE("a closing port takes its loans back, and is not called unknown") {
  const Subtask in(Subtask::input);
  Subtask out(Subtask::output);
  TestClient raw(in.address());
  TestClient web(in.address());
  TestClient stalled(in.address());
  out.offer({one});
  raw.open(output_id());
  raw.begin_receiving();
  out.offer({two});
  web.call("GET", web.create_output().transaction() + "/flow-files");
  out.offer({{{}, std::string(std::size_t{15} << 20U, 'x')}});
  stalled.ask("GET", stalled.create_output().transaction() + "/flow-files");
  stalled.hear(1);
  out.close();
  CHECK(out.supply->borrow({}, Duration{0}, {})->packets.size() == 3);
  CHECK(raw.is_closed());
  CHECK_THAT(error_of(ErrorKind::transient, [&] { TestClient(in.address()).open(output_id()); }), Contains("ended"));
  CHECK(TestClient(in.address()).open(output_id("other")) == Code::unknown_port);
}

TEST_CASE("a sender past a limit is told which") {
  const Subtask in(Subtask::input, {.limits = {.packet_bytes = 1000}});
  const std::string large = encoded({{}, std::string(3'000'000, 'x')});
  TestClient raw(in.address());
  raw.open(input_id());
  raw.say(utf("SEND_FLOWFILES") + large);
  CHECK_THAT(describe(raw.hear()), Contains("ABORT") && Contains("larger than the limit"));
  TestClient web(in.address());
  const HttpAnswerSeen answer = web.call("POST", web.create_input().transaction() + "/flow-files", large);
  CHECK_THAT(answer.body, Contains("larger than the limit"));
  CHECK(answer.headers.at("Connection") == "close");
}

TEST_CASE("transactions under way share a bounded memory") {
  constexpr std::int64_t large = 30 << 20;
  const Subtask in(Subtask::input, {.limits = {.transaction_bytes = 32 << 20}});
  std::vector<TestClient> clients;
  for (int count = 0; count < 3; ++count) {
    TestClient& client = clients.emplace_back(in.address());
    client.open(input_id());
    in.intake->looks = 0;
    client.say(utf("SEND_FLOWFILES"));
    REQUIRE(eventually([&] { return in.intake->looks >= 2; }));
  }
  // This waits out the server's start, by when all three have begun to read.
  TestClient(in.address()).peers();
  for (TestClient& client : clients) client.say(packet_head(large));
  REQUIRE(eventually([&] { return in.metric("failed_transactions") >= 1; }));
  CHECK_THAT(in.events(), Contains("hold more than 64"));
  CHECK(TestClient(in.address()).open(input_id()) == Code::destination_full);
  clients.clear();
  CHECK(eventually([&] { return TestClient(in.address()).open(input_id()) == Code::properties_ok; }));
}

TEST_CASE("open HTTP transactions are capped, and empty polls leave none") {
  const Subtask out(Subtask::output);
  TestClient client(out.address());
  CHECK(client.call("GET", client.create_output().transaction() + "/flow-files").status == 200);
  for (std::size_t count = 0; count < server::HttpTransactions::most_open; ++count)
    client.create_output().transaction();
  CHECK(client.create_output().status == 503);
}

}  // namespace weir::test
