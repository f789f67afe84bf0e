// Simulated clusters: seeds with every fault, how jobs get their slots, and what a large cluster costs.
#include <fmt/core.h>

#include "tests/simulator/events.hpp"
#include "weir/testkit/memory_spill_store.hpp"
#include "weir/testkit/scenario.hpp"
#include "weir/testkit/simulated_client.hpp"
#include "weir/testkit/simulated_job.hpp"
#include "weir/testkit/simulated_storage.hpp"

namespace weir::test {
namespace {

using Catch::Contains;

void sum_windows(Job& job) {
  job.set("execution.runtime-mode", "streaming");
  const Stream<Event> input = timed_events(job);
  input.key_by(&Event::key).window(tumbling(10s)).aggregate(sum(&Event::value)).write(json_files("/sums"));
  input.rebalance().write(csv_files("/copy").roll_after(50ms));
}

TEST_CASE("a job on a cluster is exactly once, and meets every kind of fault") {
  SimulationReport report = simulate(sum_windows, {.seeds = 120, .nodes = 3});
  INFO(report.text());
  CHECK(report.passed == 120);
  std::vector<std::string> events{"freeze inside a change to the disk",
                                  "freeze of the leader",
                                  "node kill of the leader",
                                  "restore in the middle of the input",
                                  "rescale",
                                  "upgrade",
                                  "savepoint",
                                  "spill"};
  for (std::size_t kind = 0; kind < SimulatedFault::kinds; ++kind)
    events.emplace_back(fault_name(static_cast<SimulatedFault::Kind>(kind)));
  for (const std::string& event : events) {
    CAPTURE(event);
    CHECK(report.coverage[event] > 0);
  }
}

TEST_CASE("partial results reach a window on another node, also through the sort of batch mode") {
  Harness harness;
  harness.across_nodes().set("execution.runtime-mode", GENERATE("streaming", "batch")).set("parallelism.default", "2");
  harness.start([](Job& job) {
    const auto windows = timed_events(job).rebalance().key_by(&Event::key).window(tumbling(10s));
    windows.aggregate(count()).write(discard());
  });
  CHECK_NOTHROW(harness.finish());
}

TEST_CASE("a missing fence is a data fault, and its seed replays") {
  SimulationOptions options{.seeds = 1, .nodes = 2, .planted = {.ignore_fence = true}};
  const auto build = [](Job& job) { timed_events(job).write(print()); };
  SimulationReport report;
  for (; options.first_seed <= 1000; ++options.first_seed) {
    if (report = simulate(build, options); !report.failures.empty()) break;
  }
  REQUIRE(report.verdict() == Verdict::data_fault);
  CHECK_THAT(report.text(), Contains("FAULT: freeze") && Contains("has replaced checkpoint"));
  CHECK(simulate(build, options).failures == report.failures);
  options.planted = {};
  CHECK(simulate(build, options).passed == 1);
}

TEST_CASE("every third seed runs on a cluster, unless nodes are given") {
  CHECK(simulate(sum_windows, {.seeds = 6}).coverage["seed on a cluster"] == 2);
  CHECK(simulate(sum_windows, {.seeds = 6, .nodes = 0}).coverage["seed on a cluster"] == 0);
  CHECK_THROWS_WITH(simulate(sum_windows, {.nodes = 1001}), Contains("at most 1,000 nodes"));
}

/// Its jobs never end. Each has two vertices with a shuffle between them.
struct EndlessJobs {
  EndlessJobs(std::uint32_t nodes, std::uint32_t slots, Duration checkpoint_interval = 1s)
      : interval(checkpoint_interval),
        cluster(world, {.task_managers = nodes,
                        .slots = slots,
                        .planner = std::bind_front(&EndlessJobs::plan, this),
                        .make_spill_store = make_memory_spill_store}) {}

  std::shared_ptr<const Plan> plan(const std::string& name, std::uint32_t parallelism, Environment& environment) const {
    Job job(std::vector<std::string>{});
    const auto make = [](std::int64_t index) { return Event{std::to_string(index), {}, 1}; };
    const Stream<Event> input = job.read(generator(make).per_second(1));
    input.key_by(&Event::key).sum(&Event::value).write(json_files("/" + name));
    if (name == "printer") input.write(print());
    Settings settings;
    settings.parallelism = parallelism;
    settings.checkpoint_interval = interval;
    return std::make_shared<const Plan>(make_plan(job.take_graph(), settings, environment, nullptr));
  }

  SimulatedClient& submit(const std::string& name, std::uint32_t parallelism) {
    clients.emplace_back(cluster, world).submit(simulated_package(name, parallelism));
    return clients.back();
  }

  JobView run_until(SimulatedClient& client, const std::function<bool(const JobView&)>& is_done) {
    std::optional<JobView> view;
    for (const Instant limit = world.time() + 1min; !(view = client.poll()) || !is_done(*view);) {
      if (world.time() > limit) FAIL("after a minute: " << (view ? view->waiting_for : "no leader"));
      for (const Instant next = world.time() + 5ms; world.time() < next;) {
        if (!world.step()) world.advance_to(std::min(next, world.next_alarm().value()));
      }
    }
    return *view;
  }

  JobView await_running(SimulatedClient& client, std::uint64_t restarts = 0) {
    return run_until(client,
                     [=](const JobView& view) { return view.state == JobState::running && view.restarts == restarts; });
  }
  JobView await_lack(SimulatedClient& client, std::uint32_t slots) {
    return run_until(
        client, [=](const JobView& view) { return view.missing_slots == slots && !view.outline.vertices.empty(); });
  }
  OperationOutcome operate(SimulatedClient& client, const Operation& operation) {
    client.operate(operation);
    std::optional<SimulatedClient::Concluded> concluded;
    run_until(client, [&](const JobView& /*view*/) { return (concluded = client.take_concluded()).has_value(); });
    return concluded.value().outcome;
  }

  Duration interval;
  SimulatedStorage storage{1};
  SimulatedWorld world{1, storage, simulation_start};
  SimulatedCluster cluster;
  std::deque<SimulatedClient> clients;
};

constexpr std::size_t first_task_manager = SimulatedCluster::job_managers;

TEST_CASE("a job waits for slots, and says how many it lacks") {
  EndlessJobs jobs(3, 3);
  jobs.cluster.kill(first_task_manager);
  SimulatedClient& job = jobs.submit("wide", 9);
  CHECK(jobs.await_lack(job, 3).waiting_for == "It needs 9 slots and lacks 3.");
  jobs.cluster.start(first_task_manager);
  std::set<std::string> nodes;
  for (const TaskView& task : jobs.await_running(job).tasks) nodes.insert(task.task_manager);
  CHECK(nodes.size() == 3);
}

TEST_CASE("jobs share a cluster, and one that restarts keeps its slots from one that waits") {
  EndlessJobs jobs(2, 2);
  SimulatedClient& first = jobs.submit("first", 2);
  jobs.await_running(first);
  SimulatedClient& older = jobs.submit("older", 3);
  jobs.await_lack(older, 1);
  SimulatedClient& second = jobs.submit("second", 2);
  jobs.await_running(second);
  SimulatedClient& waiting = jobs.submit("waiting", 2);
  jobs.await_lack(waiting, 2);

  for (const SimulatedProcess* worker : jobs.cluster.workers()) jobs.cluster.kill_worker(*worker);
  jobs.await_running(first, 1);
  jobs.await_running(second, 1);
  CHECK(jobs.await_lack(older, 3).state == JobState::created);
  CHECK(jobs.await_lack(waiting, 2).state == JobState::created);

  CHECK(!jobs.operate(first, {.kind = Operation::Kind::cancel}).failure);
  jobs.await_running(waiting);
  CHECK(second.poll().value().restarts == 1);
}

TEST_CASE("a rescale that lacks slots is refused, and leaves the job running") {
  EndlessJobs jobs(2, 2);
  SimulatedClient& job = jobs.submit("job", 2);
  jobs.await_running(job);
  const std::vector<SimulatedProcess*> workers = jobs.cluster.workers();
  const OperationOutcome refused = jobs.operate(job, {.kind = Operation::Kind::rescale, .parallelism = 5});
  CHECK_THAT(refused.failure.value().message, Contains("would need 5 slots and lack 1"));
  CHECK(jobs.cluster.workers() == workers);
  CHECK(job.poll().value().state == JobState::running);

  CHECK(!jobs.operate(job, {.kind = Operation::Kind::rescale, .parallelism = 4}).failure);
  CHECK(jobs.await_running(job).outline.slots() == 4);
}

TEST_CASE("a job that cannot be stored for a while does not fill the storage folder with its tries") {
  EndlessJobs jobs(1, 1, 1h);
  SimulatedClient& job = jobs.submit("job", 1);
  jobs.await_running(job);
  const Instant until = jobs.world.time() + 10s;
  const std::string folder = std::string(simulation_folder) + "/jobs";
  SECTION("the coordinator is down") { jobs.cluster.ensemble().go_down(until); }
  SECTION("the disk is full") { jobs.storage.set_capacity(jobs.storage.used_bytes()); }
  job.operate({.kind = Operation::Kind::cancel});
  const JobView view = jobs.run_until(job, [&](const JobView& /*view*/) { return jobs.world.time() > until - 1s; });
  CHECK_THAT(view.waiting_for, Contains("cannot be stored for now"));
  CHECK(jobs.storage.list(folder).size() <= 4);

  jobs.storage.set_capacity(std::nullopt);
  jobs.run_until(job, [](const JobView& later) { return later.state == JobState::cancelled; });
  CHECK(jobs.storage.list(folder).size() == 1);
}

TEST_CASE("a checkpoint waits until the attached client has the rows that it covers") {
  EndlessJobs jobs(1, 1);
  const auto run_until = [&](const std::function<bool()>& is_done) {
    for (const Instant limit = jobs.world.time() + 1min; !is_done();) {
      if (jobs.world.time() > limit) FAIL("a minute has passed");
      if (!jobs.world.step()) jobs.world.advance_to(jobs.world.next_alarm().value());
    }
  };
  run_until([&] { return jobs.cluster.leader() != nullptr; });
  ClusterJob& job = jobs.cluster.leader()->submit({"id", simulated_package("printer", 1), {}, true});
  run_until([&] { return job.view().checkpoints.age > 10s; });
  const CheckpointStatistics held = job.view().checkpoints;
  CHECK_THAT(held.waits_for, Contains("its client"));

  SECTION("it reads them") {
    const Printed printed = job.printed().read(0, 0, SIZE_MAX);
    job.printed().read(printed.term, printed.offset + printed.lines.size(), 0);
  }
  SECTION("it is given up") {
    run_until([&] { return job.printed().is_empty(); });
  }
  const Instant released = jobs.world.time();
  run_until([&] { return job.view().checkpoints.completed > held.completed; });
  CHECK(jobs.world.time() < released + 1s);
}

// With -s, this shows the figures of docs/testing.md.
TEST_CASE("up to 100 nodes deploy, checkpoint and recover a job") {
  const std::uint32_t nodes = GENERATE(10U, 30U, 100U);
  EndlessJobs jobs(nodes, 1, 5s);
  const auto measure = [&](const char* phase) {
    const NetworkUsage usage = jobs.cluster.network().take_usage();
    const auto text = [](const LinkUsage& part) {
      return fmt::format("{} new links, {} messages, {} bytes", part.links, part.messages, part.bytes);
    };
    SUCCEED(fmt::format("{} nodes, {}\ncontrol: {}\ndata: {}", nodes, phase, text(usage.control), text(usage.data)));
    CHECK(usage.control.messages < 30 * (nodes + 1));
    return usage.data;
  };
  const std::uint64_t pairs = std::uint64_t{nodes} * (nodes - 1);
  SimulatedClient& job = jobs.submit("job", nodes);
  jobs.await_running(job);
  CHECK(measure("deploy").links == pairs / 2);

  jobs.run_until(job, [](const JobView& view) { return view.checkpoints.completed >= 1; });
  CHECK(measure("checkpoint").messages >= pairs);

  jobs.cluster.kill(first_task_manager + 1);
  jobs.cluster.start(first_task_manager + 1);
  CHECK(jobs.await_running(job, 1).checkpoints.latest_restore.value().id == 1);
  CHECK(measure("recovery").links == pairs / 2);
  jobs.run_until(job, [](const JobView& view) { return view.checkpoints.completed >= 2; });
}

TEST_CASE("a channel refuses a message of another epoch, and one that is repeated or early") {
  struct NoLinks final : Links {
    void send(std::size_t /*task*/, ChannelMessage /*message*/) override { FAIL(); }
    void send(std::size_t /*task*/, Credit /*credit*/) override { FAIL(); }
  } local;
  std::vector<EncodedMessage> sent;
  const RemoteTasks remote{{true}, [&](std::size_t, Lane, std::string bytes) { sent.push_back({std::move(bytes)}); }};
  const TaskWiring wiring{.inputs = std::vector<InputChannel>(1)};
  RemoteChannels sender(local, remote, 7, wiring);
  for (int count = 0; count < 2; ++count) sender.send(0, ChannelMessage{0, EndOfInput{}});

  CHECK_THROWS_WITH(RemoteChannels(local, remote, 8, wiring).decode(sent[0]), Contains("epoch 7 in epoch 8"));
  CHECK_THROWS_WITH(RemoteChannels(local, remote, 7, wiring).decode(sent[1]), Contains("when 0 was due"));
  RemoteChannels receiver(local, remote, 7, wiring);
  for (const EncodedMessage& message : sent) CHECK_NOTHROW(receiver.decode(message));
  CHECK_THROWS_WITH(receiver.decode(sent[1]), Contains("when 2 was due"));
}

}  // namespace
}  // namespace weir::test
