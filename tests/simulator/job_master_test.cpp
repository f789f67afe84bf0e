// The JobMaster's decisions, with a host that does nothing until the test says so.
#include "weir/actors/job_master.hpp"

#include <cerrno>

#include "tests/core/fixtures.hpp"
#include "weir/connectors/basic/sequence.hpp"
#include "weir/connectors/files/file_sink.hpp"
#include "weir/testkit/simulated_storage.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

struct ManualLoop final : Loop {
  void post(Action action) override { action(); }
  void post_at(Instant time, Action action) override {
    alarms.push_back(time);
    alarm = std::move(action);
  }
  void close() override {}
  void ring() { std::exchange(alarm, nullptr)(); }

  std::vector<Instant> alarms;
  Action alarm;
};

/// A job of one task, which the test plays.
class FakeHost final : public JobHost {
 public:
  explicit FakeHost(Duration checkpoint_interval = {}) : interval(checkpoint_interval) {
    master.start();
    run_works();
    report(TaskRunning{});
    commands.clear();
  }

  void deploy(Attempt next) override { deployment = std::move(next); }
  void command(TaskCommand command) override { commands.push_back(command); }

  void run_works() { environment.run_works(); }
  void report(TaskNews news) { master.on_report({deployment.epoch, 0, {}, std::move(news)}); }
  void fail(ErrorKind kind, const std::string& message) {
    report(TaskFailed{Error(kind, message)});
    report(TaskStopped{});
  }
  void restart() {
    loop->ring();
    run_works();
    report(TaskRunning{});
  }
  void take_checkpoint(const std::string& segment) {
    master.on_request(RequestCheckpoint{});
    storage.create("/checkpoints/" + segment);
    report(SnapshotTaken{{.segments = {{.file = segment}}}});
    run_works();
  }
  template <class Event>
  std::vector<Event> seen() const {
    std::vector<Event> found;
    for (const JobEvent& event : events) {
      if (const auto* wanted = std::get_if<Event>(&event)) found.push_back(*wanted);
    }
    return found;
  }

  Duration interval;
  SimulatedStorage storage{1};
  ManualEnvironment environment{storage};
  Attempt deployment;
  std::vector<TaskCommand> commands;
  std::shared_ptr<ManualLoop> loop = std::make_shared<ManualLoop>();
  std::vector<JobEvent> events;
  JobMaster master{one_task_job(), loop, environment, *this,
                   [this](const JobEvent& event) { events.push_back(event); }};

 private:
  JobSpec one_task_job() {
    Graph graph;
    graph.nodes.push_back({.name = "numbers", .ports = {{}}, .source = sequence(1, 3).make_source()});
    graph.nodes.push_back(sink_node(json_files("/out").make_sink(), type_of<std::int64_t>()));
    graph.nodes.back().inputs = {{}};
    Settings settings;
    settings.parallelism = 1;
    settings.checkpoint_interval = interval;
    settings.restart_attempts = 3;
    return {outline_of(make_plan(std::move(graph), settings, environment, {})), settings, "/checkpoints"};
  }
};

TEST_CASE("restart delays double up to their limit, and start over after progress") {
  Settings settings;
  settings.max_restart_delay = 500ms;
  RestartPolicy policy(settings);
  const Error error(ErrorKind::transient, "the disk hiccups");
  constexpr std::uint64_t no_jitter = 10;
  for (const Duration delay : {100ms, 200ms, 400ms, 500ms, 500ms}) CHECK(policy.on_failure(error, no_jitter) == delay);
  CHECK(policy.on_failure(error, 0) == 450ms);
  CHECK(policy.on_failure(error, 20) == 550ms);
  policy.on_checkpoint(true);
  CHECK(!policy.first_cause());
  CHECK(policy.on_failure(error, no_jitter) == 100ms);
}

TEST_CASE("a user's exception is final once it has come three times in a row") {
  const Settings settings;
  RestartPolicy policy(settings);
  for (const char* message : {"a", "a", "b", "a", "a"}) CHECK(policy.on_failure({ErrorKind::user_code, message}, 0));
  CHECK(!policy.on_failure({ErrorKind::user_code, "a"}, 0));
}

TEST_CASE("a job that keeps failing waits ever longer, and ends with its first cause") {
  FakeHost host;
  for (const char* message : {"first", "second", "third"}) {
    host.fail(ErrorKind::transient, message);
    CHECK(host.seen<JobRestarting>().back().first_cause.what() == std::string("first"));
    host.restart();
  }
  const auto delay = [&](std::size_t restart) { return host.loop->alarms.at(restart) - host.environment.clock; };
  CHECK(delay(1) > delay(0) * 3 / 2);
  CHECK(delay(2) > delay(1) * 3 / 2);
  host.fail(ErrorKind::transient, "fourth");
  CHECK_THAT(host.seen<JobEnded>().at(0).error->what(), Contains("fourth") && Contains("first failure was: first"));
}

TEST_CASE("the loss of nodes never uses up a job's attempts") {
  FakeHost host;
  for (int loss = 0; loss < 20; ++loss) {
    host.report(TaskFailed{Error(ErrorKind::transient, "a node is lost"), true});
    host.report(TaskStopped{});
    host.restart();
  }
  CHECK(host.seen<JobRestarting>().size() == 20);
  CHECK(host.seen<JobRestarting>().back().delay < 4s);
}

TEST_CASE("a crash ends a job that was about to restart or be cancelled") {
  FakeHost host;
  GENERATE(true, false) ? host.master.on_request(RequestCancel{})
                        : host.report(TaskFailed{Error(ErrorKind::transient, "a link")});
  host.master.on_request(RequestFailure{Error(ErrorKind::permanent, "a crash")});
  host.report(TaskStopped{});
  CHECK(host.seen<JobEnded>().at(0).error->what() == std::string("a crash"));
}

TEST_CASE("a transmission that is stopped during a deployment reaches the tasks once they run") {
  FakeHost host;
  host.fail(ErrorKind::transient, "first");
  host.loop->ring();
  host.run_works();
  host.master.on_request(RequestTransmission{false});
  CHECK(host.deployment.is_transmitting);
  host.report(TaskRunning{});
  CHECK_FALSE(std::get<SetTransmission>(host.commands.back()).is_on);
}

TEST_CASE("checkpoints on request put off the periodic one, and leave no alarms behind") {
  FakeHost host(1h);
  for (int request = 0; request < 20; ++request) {
    host.environment.clock += 1s;
    host.take_checkpoint("state-" + std::to_string(request));
    host.report(CommitsDone{});
  }
  REQUIRE(host.loop->alarms.size() == 1);
  host.loop->ring();
  CHECK_FALSE(host.master.is_checkpointing());
  CHECK(host.loop->alarms.at(1) == host.environment.clock + 1h);
  host.loop->ring();
  CHECK(host.master.is_checkpointing());
}

TEST_CASE("a drain takes no checkpoint before the last") {
  FakeHost host;
  host.master.on_request(RequestDrain{});
  host.master.on_request(RequestCheckpoint{});
  REQUIRE(host.commands.size() == 1);
  CHECK(std::holds_alternative<EndInput>(host.commands[0]));
  host.report(TaskFinished{});
  CHECK(std::get<TakeCheckpoint>(host.commands.at(1)).barrier.ends_run);
}

TEST_CASE("a job whose checkpoint has vanished fails instead of starting over") {
  FakeHost host;
  host.fail(ErrorKind::transient, "first");
  host.storage.remove_all("/checkpoints");
  host.restart();
  CHECK_THAT(host.seen<JobEnded>().at(0).error->what(), Contains("_metadata") && Contains("missing"));
}

TEST_CASE("a permanent error fails the job at once") {
  FakeHost host;
  host.fail(GENERATE(ErrorKind::permanent, ErrorKind::usage), "a bad record");
  CHECK(host.seen<JobRestarting>().empty());
  CHECK(host.seen<JobEnded>().at(0).how == JobEnded::How::failed);
}

TEST_CASE("a report from an earlier attempt is ignored") {
  FakeHost host;
  const std::uint64_t earlier = host.deployment.epoch;
  host.fail(ErrorKind::transient, "first");
  host.restart();
  host.commands.clear();
  host.master.on_report({earlier, 0, {}, TaskFailed{Error(ErrorKind::permanent, "stale")}});
  CHECK(host.commands.empty());
}

TEST_CASE("a publish that reports failure deletes and commits nothing, whether or not it has landed") {
  const bool lands = GENERATE(true, false);
  FakeHost host;
  host.take_checkpoint("state-old");
  host.report(CommitsDone{});
  host.commands.clear();
  host.environment.on_step = [&](std::string_view step) {
    if (step == (lands ? "checkpoint: after publish" : "checkpoint: before publish")) throw_system("publish", EIO);
  };
  host.take_checkpoint("state-new");
  CHECK(std::ranges::count(host.commands, TaskCommand(CheckpointComplete{}).index(), &TaskCommand::index) == 0);
  host.report(TaskStopped{});
  host.restart();
  CHECK(host.deployment.start.manifest.tasks.at(0).segments.at(0).file == (lands ? "state-new" : "state-old"));
  CHECK(host.storage.stat("/checkpoints/state-old"));
  CHECK(host.storage.stat("/checkpoints/state-new"));
}

}  // namespace
}  // namespace weir::test
