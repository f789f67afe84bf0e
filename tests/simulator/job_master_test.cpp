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

/// A job of one task, which the test plays.
class FakeHost final : public JobHost {
 public:
  FakeHost() {
    master.start();
    run_works();
    report(TaskRunning{});
  }

  void deploy(std::shared_ptr<const Deployment> next) override { deployment = std::move(next); }
  void command(TaskCommand command) override { commands.push_back(command); }
  void schedule(std::chrono::nanoseconds delay, std::function<void()> action) override {
    delays.push_back(delay);
    alarm = std::move(action);
  }
  void run_blocking(std::function<void()> work, std::function<void(const std::optional<Error>&)> done) override {
    environment.run_blocking([work = std::move(work), done = std::move(done)] {
      std::optional<Error> error;
      try {
        work();
      } catch (const Error& thrown) {
        error = thrown;
      }
      done(error);
    });
  }

  void run_works() { environment.run_works(); }
  void report(decltype(TaskReport::news) news) { master.on_report({deployment->epoch, 0, {}, std::move(news)}); }
  void fail(ErrorKind kind, const std::string& message) {
    report(TaskFailed{Error(kind, message)});
    report(TaskStopped{});
  }
  void restart() {
    std::exchange(alarm, nullptr)();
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

  SimulatedStorage storage{1};
  ManualEnvironment environment{storage};
  std::shared_ptr<const Deployment> deployment;
  std::vector<TaskCommand> commands;
  std::vector<std::chrono::nanoseconds> delays;
  std::function<void()> alarm;
  std::vector<JobEvent> events;
  JobMaster master{{.plan = one_task_plan(), .checkpoint_folder = "/checkpoints"},
                   environment,
                   *this,
                   [this](const JobEvent& event) { events.push_back(event); }};

 private:
  std::shared_ptr<const Plan> one_task_plan() {
    Graph graph;
    graph.nodes.push_back({.name = "numbers", .ports = {{}}, .source = sequence(1, 3).make_source()});
    graph.nodes.push_back(sink_node(json_files("/out").make_sink(), type_of<std::int64_t>()));
    graph.nodes.back().inputs = {{}};
    Settings settings;
    settings.parallelism = 1;
    settings.checkpoint_interval = {};
    settings.restart_attempts = 3;
    return std::make_shared<const Plan>(make_plan(std::move(graph), settings, environment, {}));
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
  policy.on_progress();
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
  REQUIRE(host.delays.size() == 3);
  CHECK(host.delays[1] > host.delays[0] * 3 / 2);
  CHECK(host.delays[2] > host.delays[1] * 3 / 2);
  host.fail(ErrorKind::transient, "fourth");
  CHECK_THAT(host.seen<JobEnded>().at(0).error->what(), Contains("fourth") && Contains("first failure was: first"));
}

TEST_CASE("a permanent error fails the job at once") {
  FakeHost host;
  host.fail(GENERATE(ErrorKind::permanent, ErrorKind::usage), "a bad record");
  CHECK(host.seen<JobRestarting>().empty());
  CHECK(host.seen<JobEnded>().at(0).how == JobEnded::How::failed);
}

TEST_CASE("a report from an earlier attempt is ignored") {
  FakeHost host;
  const std::uint64_t earlier = host.deployment->epoch;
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
  CHECK(host.deployment->start.manifest.tasks.at(0).segments.at(0).file == (lands ? "state-new" : "state-old"));
  CHECK(host.storage.stat("/checkpoints/state-old"));
  CHECK(host.storage.stat("/checkpoints/state-new"));
}

}  // namespace
}  // namespace weir::test
