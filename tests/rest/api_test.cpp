// The paths and fields of the REST API, and what its guards refuse.
#include <nlohmann/json.hpp>

#include "tests/rest/fake_cluster.hpp"
#include "weir/node/rest/protocol.hpp"
#include "weir/version.hpp"

namespace weir::test {
namespace {

using Catch::Contains;
using Json = nlohmann::json;
using Action = Operation::Kind;

const std::string job_path = "/jobs/" + job_id;

/// Requires the reply to hold each value at its JSON pointer.
void expect(const FakeCluster& cluster, const std::string& path, const std::map<std::string, Json>& values) {
  const RawReply reply = ask(cluster, "GET " + path);
  INFO(path << " gave " << reply.body);
  REQUIRE(reply.status == 200);
  const Json json = Json::parse(reply.body);
  for (const auto& [pointer, value] : values) CHECK(json.at(Json::json_pointer(pointer)).dump() == value.dump());
}

RawReply upload(const FakeCluster& cluster, const std::string& path, const std::string& job) {
  const auto part = [](const std::string& name, const std::string& content) {
    return "--edge\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + content + "\r\n";
  };
  return ask(cluster, "POST " + path, part("job", job) + part("library", "code") + "--edge--\r\n",
             "Content-Type: multipart/form-data; boundary=edge\r\n");
}

TEST_CASE("monitoring has Flink's paths and fields") {
  Script script = one_job();
  script.job().name = "a\xff";
  script.job().missing_slots = 3;
  script.job().checkpoints = {.completed = 2, .failed = 1};
  script.job().checkpoints.history = {{1, from_millis(10), Duration{2}},
                                      {2, from_millis(20), Duration{6}, 5, 50, 3, "/c"}};
  script.job().failures = {{from_millis(5), ErrorKind::transient, "old"}, {from_millis(6), {}, "new", "#0 f", "tm"}};
  const FakeCluster cluster(script);
  const std::string root = GENERATE("", "/v1");
  const std::string job = root + job_path;

  expect(
      cluster, root + "/overview",
      {{"/taskmanagers", 1}, {"/slots-total", 3}, {"/slots-available", 1}, {"/jobs-running", 1}, {"/jobs-failed", 0}});
  expect(cluster, root + "/config", {{"/flink-version", version}});
  expect(cluster, root + "/jobs", {{"/jobs/0/id", job_id}, {"/jobs/0/status", "RUNNING"}});
  expect(cluster, root + "/jobs/overview",
         {{"/jobs/0/jid", job_id},
          {"/jobs/0/name", "a\uFFFD"},
          {"/jobs/0/end-time", -1},
          {"/jobs/0/tasks/total", 3},
          {"/jobs/0/tasks/running", 2}});
  expect(cluster, job,
         {{"/timestamps/RUNNING", 2000},
          {"/status-counts/FINISHED", 1},
          {"/vertices/1/tasks/RUNNING", 2},
          {"/vertices/1/metrics/read-records", 9},
          {"/plan/jid", job_id},
          {"/missing-slots", 3}});
  expect(cluster, job + "/status", {{"/status", "RUNNING"}});
  expect(cluster, job + "/plan", {{"/plan/nodes/1/inputs/0/ship_strategy", "HASH"}});
  expect(cluster, job + "/checkpoints",
         {{"/counts/total", 3},
          {"/latest/completed/external_path", "/c"},
          {"/latest/savepoint", nullptr},
          {"/history/0/latest_ack_timestamp", 26},
          {"/summary/end_to_end_duration/avg", 4}});
  expect(cluster, job + "/exceptions",
         {{"/root-exception", "new\n#0 f"}, {"/exceptionHistory/entries/1/timestamp", 5}});
  expect(cluster, root + "/taskmanagers", {{"/taskmanagers/0/slotsNumber", 3}, {"/taskmanagers/0/dataPort", 7000}});
  expect(cluster, root + "/taskmanagers/tm", {{"/freeSlots", 1}, {"/hardware/cpuCores", 2}});
}

TEST_CASE("Flink's requests cancel, stop and take savepoints") {
  FakeCluster cluster(one_job());
  const RawReply trigger = ask(cluster, "POST " + job_path + "/savepoints", R"({"target-directory": "file:///s"})");
  REQUIRE(trigger.status == 202);
  expect(cluster, job_path + "/savepoints/" + Json::parse(trigger.body).at("request-id").get<std::string>(),
         {{"/status/id", "COMPLETED"}, {"/operation/location", "/s/savepoint-1"}});
  ask(cluster, "POST " + job_path + "/savepoints", R"({"cancel-job": true})");
  ask(cluster, "POST " + job_path + "/stop", R"({"drain": true, "targetDirectory": "/t"})");
  ask(cluster, "POST " + job_path + "/stop");
  CHECK(ask(cluster, "PATCH " + job_path + "?mode=cancel").status == 202);

  std::vector<std::pair<Action, std::string>> asked;
  for (const Operation& operation : cluster.seen().operations) asked.emplace_back(operation.kind, operation.folder);
  CHECK(asked == decltype(asked){{Action::savepoint, "/s"},
                                 {Action::stop, ""},
                                 {Action::drain, "/t"},
                                 {Action::stop, ""},
                                 {Action::cancel, ""}});
}

TEST_CASE("a submission needs only a name and a library") {
  FakeCluster cluster;
  const RawReply reply = upload(cluster, "/jobs", R"({"name": "n", "arguments": ["--x", [255, 0]]})");
  REQUIRE(reply.status == 202);
  const Submission submission = cluster.seen().submissions.at(0);
  CHECK(Json::parse(reply.body).at("jobid").get<std::string>() == submission.id);
  CHECK(submission.package.library == "code");
  CHECK(submission.package.arguments == std::vector<std::string>{"--x", {"\xff\0", 2}});
}

TEST_CASE("a wrong submission is refused without quoting it") {
  FakeCluster cluster;
  const std::string job = GENERATE(
      as<std::string>(), R"({"name": "n", "arguments": ["secret)", R"({"name": "../secret"})",
      R"({"name": "n", "secret": 1})", R"({"name": "n", "id": "secret"})", R"({"name": "n", "from": "secret"})",
      R"({"name": "n", "options": ["secret"]})", R"({"name": "n", "arguments": [[256]]})",
      R"({"name": "n", "resume": true, "fresh": true})", R"({"name": "n", "graph": [{}, {"inputs": [[1, "hash"]]}]})",
      R"({"name": "n", "graph": [{"parallelism": 1025}]})");
  const RawReply reply = upload(cluster, "/jobs", job);
  INFO(job);
  CHECK(reply.status == 400);
  CHECK_THAT(reply.body, !Contains("secret"));
  CHECK(cluster.seen().calls == 0);
}

TEST_CASE("each guard refuses with Flink's form of error, before the cluster is asked") {
  FakeCluster cluster(one_job());
  const auto refused = [&](int status, const RawReply& reply, const std::string& words = "") {
    CHECK(reply.status == status);
    CHECK_THAT(Json::parse(reply.body).at("errors").at(0).get<std::string>(), Contains(words));
    CHECK_THAT(reply.head, Contains("nosniff") && !Contains("Access-Control"));
  };
  const std::string stop = "POST " + job_path + "/stop";
  refused(403, ask(cluster, stop, "", "Origin: null\r\n"));
  refused(403, ask(cluster, "GET /jobs", "", "Sec-Fetch-Site: same-site\r\n"));
  refused(403, send_bytes(cluster, "GET /jobs HTTP/1.1\r\nHost: localhost.example:80\r\n\r\n"));
  refused(403, send_bytes(cluster, "GET /jobs HTTP/1.1\r\n\r\n"));
  refused(400, ask(cluster, "GET /jobs", "", "Weir-Version: 0.0.1\r\n"),
          std::string("0.0.1 and the cluster is Weir ") + version);
  refused(413, ask(cluster, stop, "", "Content-Length: 70000\r\n"));
  refused(413, ask(cluster, "POST /jobs", "", "Content-Length: 999999999\r\nExpect: 100-continue\r\n"));
  refused(413, upload(cluster, "/jobs", std::string(max_job_part_bytes + 1, ' ')));
  refused(411, ask(cluster, stop, "", "Transfer-Encoding: chunked\r\n"));
  refused(415, ask(cluster, stop, "{}", "Content-Encoding: gzip\r\n"));
  refused(414, ask(cluster, "GET /" + std::string(600, 'a')));
  refused(400, ask(cluster, stop, std::string(60000, '[')), "nested");
  refused(400, ask(cluster, stop, R"({"targetDirectory": "here"})"), "absolute");
  refused(400, ask(cluster, stop, R"({"drian": true})"), "drain");
  for (const std::string number : {"0", "1025", "-1", "1.5", "\"2\"", "null", "4294967298"}) {
    refused(400, ask(cluster, "POST " + job_path + "/rescale", "{\"parallelism\": " + number + "}"), "1 to 1024");
  }
  refused(400, ask(cluster, "GET /jobs/xyz"), "hexadecimal");
  refused(400, ask(cluster, "PATCH " + job_path + "?mode=stop"));
  refused(404, ask(cluster, "GET /nothing"));
  refused(405, ask(cluster, "GET " + job_path + "/stop"));
  refused(400, send_bytes(cluster, "\x16\x03\x01 garbage\r\n\r\n"));
  std::string headers;
  while (headers.size() <= max_header_bytes) headers += "Padding: " + std::string(100, 'x') + "\r\n";
  refused(400, ask(cluster, "GET /jobs", "", headers));
  CHECK(cluster.seen().calls == 0);
  refused(404, ask(cluster, "GET /jobs/" + std::string(32, 'f')));
}

TEST_CASE("long headers do not overflow the stack of httplib's regular expressions") {
  const FakeCluster cluster;
  std::string ranges = "Range: bytes=0-1";
  while (ranges.size() < 8100) ranges += ",-";
  CHECK(ask(cluster, "GET /overview", "", ranges + "\r\n").status == 200);
  const std::string name(GENERATE(8000, 1'000'000), 'n');
  const std::string part = "--e\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\nx\r\n--e--\r\n";
  CHECK(ask(cluster, "POST /jobs", part, "Content-Type: multipart/form-data; boundary=e\r\n").status == 400);
}

TEST_CASE("the token is checked before a body is read") {
  FakeCluster cluster(one_job(), {.listen = {"127.0.0.1"}, .token = "secret"});
  CHECK(ask(cluster, "POST /jobs", "", "Content-Length: 1000\r\n").status == 401);
  for (const std::string wrong : {"Bearer secre", "Bearer secreT", "Bearer secrets", "secret"}) {
    CHECK(ask(cluster, "GET /jobs", "", "Authorization: " + wrong + "\r\n").status == 401);
  }
  CHECK(cluster.seen().calls == 0);
  CHECK(ask(cluster, "GET /jobs", "", "Authorization: Bearer secret\r\n").status == 200);
}

TEST_CASE("the body of a refused request cannot pass for another request") {
  FakeCluster cluster(one_job());
  const std::string hidden = "PATCH " + job_path + " HTTP/1.1\r\nHost: localhost\r\n\r\n";
  CHECK(ask(cluster, "POST /jobs", hidden, "Origin: http://page.example\r\n").status == 403);
  CHECK(cluster.seen().calls == 0);
}

TEST_CASE("silent connections starve nobody, and are dropped") {
  const FakeCluster cluster;
  std::vector<Descriptor> silent;
  for (int count = 0; count < 300; ++count) silent.push_back(connect_to(cluster));
  CHECK(ask(cluster, "GET /overview").status == 200);
  for (const Descriptor& socket : silent) CHECK(read_to_end(socket).empty());
}

TEST_CASE("a standby redirects to the leader, or says that there is none") {
  const FakeCluster leader;
  const RawReply reply = ask(FakeCluster(standby_of(leader.url())), "PATCH " + job_path + "?mode=cancel");
  CHECK(reply.status == 307);
  CHECK_THAT(reply.head, Contains("Location: " + leader.url() + job_path + "?mode=cancel\r\n"));
  CHECK(ask(FakeCluster(standby_of("")), "GET /overview").status == 503);
}

TEST_CASE("a server does not share its port, or bind widely without authentication") {
  const FakeCluster first;
  CHECK_THAT(error_of(ErrorKind::usage, [&] { const RestServer second({first.address()}); }), Contains("in use"));
  CHECK_THAT(error_of(ErrorKind::usage, [] { const RestServer open({.listen = {"0.0.0.0"}}); }),
             Contains("TLS and a token"));
}

}  // namespace
}  // namespace weir::test
