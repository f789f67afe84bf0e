// A node's flags, keys and file. Nothing here opens a socket.
#include "weir/node/server/node_config.hpp"

#include <filesystem>

#include "tests/core/fixtures.hpp"
#include "weir/core/settings.hpp"

namespace weir::test {
namespace {

using Catch::Contains;
using namespace std::chrono_literals;

const std::string token = "0123456789abcdef0123";

struct Node {
  Node() {
    for (const char* name : {"ca.pem", "node.pem", "node.key"}) local_storage().publish(folder.path(), name, "");
    local_storage().publish(folder.path(), "token", token + "\r\n");
  }

  std::string file(const std::string& text) const {
    local_storage().publish(folder.path(), "config.yaml", text);
    return folder / "config.yaml";
  }

  static std::string refusal(const NodeFlags& flags) {
    return error_of(ErrorKind::usage, [&] { read_node_config(flags); });
  }

  TemporaryFolder folder;
  std::string certificates = folder.path();
};

TEST_CASE("a node alone is a whole cluster on the loopback address") {
  const NodeConfig config = read_node_config({});
  CHECK(config.runs_job_manager);
  CHECK(config.slots == Settings().parallelism);
  CHECK(config.listen.text() == "127.0.0.1:6123");
  CHECK(config.advertised.text() == "127.0.0.1:0");
  CHECK(config.rest.listen.text() == "127.0.0.1:8081");
  CHECK((config.join.empty() && config.storage_folder.empty() && !config.zookeeper && !config.links.tls));
  CHECK(config.job_defaults == Options{{"execution.checkpointing.dir", Settings().checkpoint_folder}});
  CHECK(config.spill_folder.starts_with('/'));
}

TEST_CASE_METHOD(Node, "roles decide the slots and whom to join") {
  const NodeConfig joiner = read_node_config({.join = "127.0.0.1:7000", .slots = 3});
  CHECK_FALSE(joiner.runs_job_manager);
  CHECK(joiner.slots == 3);
  CHECK(joiner.join == "127.0.0.1:7000");
  CHECK(joiner.listen.text() == "127.0.0.1:0");
  CHECK(read_node_config({.role = "taskmanager"}).join == "127.0.0.1:6123");
  CHECK(read_node_config({.role = "jobmanager", .definitions = {"taskmanager.numberOfTaskSlots=4"}}).slots == 0);
  CHECK_THAT(refusal({.role = "all", .join = "127.0.0.1:1"}), Contains("only a TaskManager joins"));
  CHECK_THAT(refusal({.role = "jobmanager", .slots = 1}), Contains("has no slots"));
  CHECK_THAT(refusal({.role = "taskmanager", .http = "0.0.0.0:1"}), Contains("is open to other hosts"));
  CHECK_THAT(refusal({.role = "boss"}), Contains("--role takes one of all, jobmanager, taskmanager"));
  CHECK_THAT(refusal({.slots = 0}), Contains("--slots takes a whole number from 1"));
  CHECK_THAT(refusal({.join = "0.0.0.0:6123"}), Contains("cannot join"));
}

TEST_CASE_METHOD(Node, "a port that other hosts can reach needs certificates and a name") {
  const std::string address = GENERATE("0.0.0.0:7000", "[::]:7000", "0:7000", "[0::0]:7000");
  CHECK_THAT(refusal({.listen = address, .advertise = "a.test"}), Contains("weir certificates DIR"));
  CHECK_THAT(refusal({.http = address}), Contains("the REST port") && Contains("weir certificates DIR"));
  CHECK_THAT(refusal({.listen = address, .certificates = certificates}), Contains("--advertise HOST"));
  CHECK_THAT(refusal({.http = address, .certificates = certificates}), Contains("rest.address"));

  const NodeConfig config = read_node_config(
      {.listen = address, .http = "0.0.0.0:8443", .advertise = "a.test:17000", .certificates = certificates});
  CHECK(config.listen.port == 7000);
  CHECK(config.advertised.text() == "a.test:17000");
  CHECK(config.rest.advertised.text() == "a.test:0");
  CHECK(config.links.tls->key == folder / "node.key");
  CHECK(config.rest.tls->certificate == folder / "node.pem");
  CHECK(config.rest.token == token);
}

TEST_CASE_METHOD(Node, "other unsafe or useless set-ups are refused") {
  CHECK_THAT(refusal({.listen = "a.test:1"}), Contains("weir certificates DIR"));
  CHECK_THAT(refusal({.role = "taskmanager", .definitions = {"taskmanager.bind-host=192.0.2.1"}}),
             Contains("--certificates"));
  CHECK_THAT(refusal({.advertise = "a.test"}), Contains("add --listen 0.0.0.0:6123"));
  CHECK_THAT(refusal({.definitions = {"security.ssl.enabled=true"}}), Contains("--certificates DIR"));
  CHECK_THAT(refusal({.certificates = folder / "none"}), Contains("has no ca.pem"));
  local_storage().publish(folder.path(), "token", "\n");
  CHECK_THAT(refusal({.certificates = certificates}), Contains("at least 16"));
}

TEST_CASE_METHOD(Node, "messages show no secret") {
  const std::string text =
      GENERATE("s3.secret-key:hunter2\n", "a: 1\ns3.secret-key:hunter2\n", "s3.secret-key=hunter2: x\n",
               "my.password: hunter2\n", "security.ssl.key-password: hunter2\n", "a: \"hunter2\nb: [",
               "high-availability.storageDir: s3://me:hunter2@bucket\n");
  CHECK_THAT(refusal({.file = file(text)}), Contains("config.yaml:") && !Contains("hunter2"));
  CHECK_THAT(refusal({.definitions = {"s3.secret-key:hunter2"}}), !Contains("hunter2"));
}

TEST_CASE_METHOD(Node, "a file may be flat or nested, however it was saved") {
  const std::string text = GENERATE(
      "jobmanager.rpc.port: 7000\nheartbeat.timeout: 2 s\nparallelism.default: 3\nenv.java.opts.all: -Xa\n",
      "\xEF\xBB\xBFjobmanager:\r\n  rpc:\r\n    port: 7000 # ours\r\nrest:\r\nheartbeat:\r\n  timeout: '2s'\r\n"
      "parallelism: {default: 3}",
      "# old Mac\rjobmanager.rpc.port: 7000\rheartbeat.timeout: 2s\rparallelism.default: 3\r",
      "---\njobmanager.rpc:\n  port: &p 7000\nblob.server.port: *p\n---\nheartbeat.timeout: 2000\nparallelism.default: "
      "3\n");
  const NodeConfig config = read_node_config({.file = file(text)});
  CHECK(config.listen.port == 7000);
  CHECK(config.links.heartbeat_timeout == 2s);
  CHECK(config.links.heartbeat_interval == 200ms);
  CHECK(config.job_defaults.front() == Options::value_type{"parallelism.default", "3"});
  CHECK(read_node_config({.role = "taskmanager", .file = file(text)}).join == "127.0.0.1:7000");
  for (const char* empty : {"", "\xEF\xBB\xBF", "# nothing\n"})
    CHECK(read_node_config({.file = file(empty)}).listen.port == 6123);
}

TEST_CASE_METHOD(Node, "a file's errors name the line and the key") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"\nrest:\n  prot: 1\n", "config.yaml:3: there is no option 'rest.prot'; did you mean 'rest.port'?"},
      {"rest.port: 80-90\n", "config.yaml:1: the option rest.port takes a whole number"},
      {"parallelism.default: many\n", "config.yaml:1: the option parallelism.default takes"},
      {"rest.port: 1\nrest:\n  port: 2\n", "config.yaml:3: rest.port is already set at"},
      {"rest.port: 1\n  rest.address: b\n", "(near the key rest.port)"},
      {"- rest.port\n", "config.yaml:1: expected KEY: VALUE"},
      {",", "config.yaml:1: expected KEY: VALUE"},
      {"a: &a [1]\nb: *a\n", "config.yaml:2: an alias"},
      {"a: " + std::string(100'000, '['), "config.yaml:1: "},
      {std::string(1'000'000, '#'), "is larger than 256"},
  }));
  CHECK_THAT(refusal({.file = file(text)}), Contains(message));
  CHECK_THAT(refusal({.file = folder / "none.yaml"}), Contains("none.yaml: No such file"));
  CHECK_THAT(refusal({.file = folder.path()}), Contains("Is a directory"));
}

TEST_CASE_METHOD(Node, "flags override -D, which overrides the file") {
  NodeFlags flags{.file = file("jobmanager.rpc.port: 1\nrest.port: 1\ntaskmanager.numberOfTaskSlots: 1\n"),
                  .definitions = {"jobmanager.rpc.port=2", "taskmanager.numberOfTaskSlots=2"}};
  flags.listen = "127.0.0.1:3";
  const NodeConfig config = read_node_config(flags);
  CHECK(config.rest.listen.port == 1);
  CHECK(config.slots == 2);
  CHECK(config.listen.port == 3);
  CHECK(config.advertised.port == 0);
}

TEST_CASE_METHOD(Node, "ZooKeeper takes Flink's keys") {
  NodeFlags flags{
      .file = file("high-availability: ZooKeeper\nhigh-availability.zookeeper:\n  quorum: [a.test, 'b.test:1']\n"
                   "  path.root: flink/\n  client.session-timeout: 4 s\nhigh-availability.cluster-id: /one\n")};
  CHECK_THAT(refusal(flags), Contains("set high-availability.storageDir"));
  flags.definitions = {"high-availability.storageDir=file:///shared"};
  const NodeConfig config = read_node_config(flags);
  CHECK(config.zookeeper->quorum == "a.test:2181,b.test:1");
  CHECK(config.zookeeper->path == "/flink/one");
  CHECK(config.zookeeper->session_timeout == 4s);
  CHECK(config.storage_folder == "/shared/one");
  CHECK(config.job_defaults.back().second == "/shared/one/checkpoints");
  CHECK(read_node_config({.role = "taskmanager", .file = flags.file}).join.empty());
  CHECK_THAT(refusal({.definitions = {"high-availability.type=zookeeper"}}), Contains("zookeeper.quorum"));
}

TEST_CASE_METHOD(Node, "timeouts, memory and folders") {
  const NodeConfig config = read_node_config(
      {.definitions = {"heartbeat.timeout=50s", "task.cancellation.timeout=3s", "taskmanager.memory.managed.size=64m",
                       "io.tmp.dirs=a,b", "state.checkpoints.dir=c", "state.savepoints.dir=file:///s"}});
  const std::string here = std::filesystem::current_path();
  CHECK(config.links.heartbeat_interval == 1s);
  CHECK(config.cancellation_timeout == 3s);
  CHECK(config.state_memory == 64U << 20U);
  CHECK(config.spill_folder == here + "/a");
  CHECK(config.job_defaults ==
        Options{{"execution.checkpointing.dir", here + "/c"}, {"execution.checkpointing.savepoint-dir", "/s"}});
  CHECK_THAT(refusal({.definitions = {"heartbeat.interval=10s"}}), Contains("must be longer than heartbeat.interval"));
  CHECK_THAT(error_of(ErrorKind::usage, [] { Settings().set("rest.port", "1"); }), Contains("belongs to `weir node`"));
}

TEST_CASE("links come from a loopback address only if it can reach all that the node knows of") {
  const auto source = [](const NodeFlags& flags) { return read_node_config(flags).links.source_host; };
  CHECK(source({.listen = "127.0.0.2:1"}) == "127.0.0.2");
  CHECK(source({.listen = "127.0.0.3:0", .join = "127.0.0.2:1"}) == "127.0.0.3");
  CHECK(source({}).empty());
  CHECK(source({.listen = "[::1]:1"}).empty());
  CHECK(source({.listen = "127.0.0.2:1", .advertise = "a.test"}).empty());
  for (const char* leader : {"a.test:1", "[::1]:1", "localhost:1"})
    CHECK(source({.listen = "127.0.0.2:0", .join = leader}).empty());
  CHECK(source({.role = "taskmanager",
                .listen = "127.0.0.2:0",
                .definitions = {"high-availability=zookeeper", "high-availability.zookeeper.quorum=a.test"}})
            .empty());
}

}  // namespace
}  // namespace weir::test
