// What the server gives to browsers: the dashboard's files to anyone, and the API to the dashboard alone.
#include <catch2/catch.hpp>

#include "tests/rest/fake_cluster.hpp"

namespace weir::test {
namespace {

using Catch::Contains;

const RestSettings with_token{.listen = {"127.0.0.1"}, .token = "secret"};

int status_for(const FakeCluster& cluster, const std::string& line, const std::string& host,
               const std::string& headers = "") {
  return send_bytes(cluster, line + " HTTP/1.1\r\nHost: " + host + "\r\n" + headers + "\r\n").status;
}

TEST_CASE("the dashboard's files need no token, and any page may link to them but not frame them") {
  FakeCluster cluster(one_job(), with_token);
  const RawReply page = ask(cluster, "GET /", "", "Sec-Fetch-Site: cross-site\r\n");
  CHECK(page.status == 200);
  CHECK_THAT(page.head, Contains("text/html") && Contains("default-src 'none'") && Contains("frame-ancestors 'none'"));
  CHECK_THAT(page.body, Catch::StartsWith("<!doctype html>") && Catch::EndsWith("</html>\n"));
  CHECK_THAT(ask(cluster, "GET /dashboard/main.js").head, Contains("200 OK") && Contains("text/javascript"));
  for (const char* line :
       {"POST /", "GET /dashboard/", "GET /dashboard/../jobs", "GET /dashboard/main.js/", "GET /jobs"}) {
    CHECK(ask(cluster, line).status == 401);
  }
  CHECK(cluster.seen().calls == 0);
}

TEST_CASE("only the dashboard's own origin may use the API") {
  FakeCluster cluster(one_job());
  const std::string cancel = "PATCH /jobs/" + job_id;
  for (const std::string origin : {"http://localhost:8082", "http://localhost", "https://localhost:8081", "null",
                                   "http://127.0.0.1:8081", "http://localhost:8081.example", "http://page.example"}) {
    CHECK(status_for(cluster, cancel, "localhost:8081", "Origin: " + origin + "\r\n") == 403);
  }
  for (const std::string site : {"same-site", "cross-site"}) {
    CHECK(status_for(cluster, "GET /jobs", "localhost:8081", "Sec-Fetch-Site: " + site + "\r\n") == 403);
  }
  CHECK(cluster.seen().calls == 0);
  CHECK(status_for(cluster, cancel, "localhost:8081",
                   "Origin: http://localhost:8081\r\nSec-Fetch-Site: same-origin\r\n") == 202);
}

TEST_CASE("a page whose name is rebound to this server gets nothing") {
  const std::string own = "Origin: http://page.example:8081\r\nSec-Fetch-Site: same-origin\r\n";
  const FakeCluster cluster;
  CHECK(status_for(cluster, "GET /jobs", "page.example:8081", own) == 403);
  CHECK(status_for(cluster, "GET /", "page.example:8081", own) == 403);
  CHECK(status_for(FakeCluster({}, with_token), "GET /jobs", "page.example:8081", own) == 401);
}

TEST_CASE("a probe needs neither the token nor a known host") {
  const bool has_token = GENERATE(false, true);
  const FakeCluster cluster({}, has_token ? with_token : RestSettings{{"127.0.0.1"}});
  const int refused = has_token ? 401 : 403;
  for (const std::string path : {"/health", "/ready"}) {
    CHECK(status_for(cluster, "GET " + path, "pod.example:8081") == ask(FakeCluster(), "GET " + path).status);
    CHECK(status_for(cluster, "POST " + path, "pod.example:8081") == refused);
    CHECK(status_for(cluster, "GET " + path + "/../jobs", "pod.example:8081") == refused);
  }
}

TEST_CASE("a standby serves the dashboard, and tells it where the leader is") {
  const FakeCluster standby(standby_of("http://leader.example:8081"));
  CHECK(ask(standby, "GET /").status == 200);
  const RawReply reply = ask(standby, "GET /overview", "", "Weir-Redirect: manual\r\n");
  CHECK(reply.status == 307);
  CHECK_THAT(reply.head, Contains("Weir-Location: http://leader.example:8081/overview") && !Contains("\nLocation"));
}

}  // namespace
}  // namespace weir::test
