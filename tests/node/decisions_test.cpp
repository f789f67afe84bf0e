// The decisions of `weir run` that need no process.
#include <catch2/catch.hpp>

#include "tests/core/fixtures.hpp"
#include "weir/connectors/files/part_files.hpp"
#include "weir/node/output_files.hpp"
#include "weir/node/rerun.hpp"
#include "weir/node/run_text.hpp"
#include "weir/node/state_sample.hpp"
#include "weir/node/stop_signals.hpp"
#include "weir/operators/run_ids.hpp"
#include "weir/state/change_log.hpp"
#include "weir/state/paged_list.hpp"

namespace weir {
namespace {

using Fate = StateOutcome::Kind;

constexpr RerunFacts crashed{
    .would_add_to_files = true, .earlier = EarlierRun::unfinished, .has_progress = true, .has_output_files = true};

RerunFacts with(RerunFacts facts, bool RerunFacts::*fact, bool value = true) { return facts.*fact = value, facts; }
RerunFacts with(RerunFacts facts, EarlierRun earlier) { return facts.earlier = earlier, facts; }

TEST_CASE("a rerun resumes, has nothing to do, or asks") {
  const RerunFacts blocked = with(crashed, &RerunFacts::has_obstacle);
  CHECK(decide_rerun({}, {}) == Rerun::begin);
  CHECK(decide_rerun({}, {.would_add_to_files = true}) == Rerun::refuse_to_add);
  CHECK(decide_rerun({}, crashed) == Rerun::resume);
  CHECK(decide_rerun({.overwrite = true}, crashed) == Rerun::resume);
  CHECK(decide_rerun({.append = true}, blocked) == Rerun::refuse_obstacle);
  CHECK(decide_rerun({.resume = true}, blocked) == Rerun::resume);
  CHECK(decide_rerun({}, {.earlier = EarlierRun::unfinished, .has_obstacle = true}) == Rerun::begin);
  CHECK(decide_rerun({.append = true}, with(crashed, EarlierRun::finished)) == Rerun::nothing_to_do);
  CHECK(decide_rerun({}, with(blocked, EarlierRun::finished)) == Rerun::refuse_to_add);
  CHECK(decide_rerun({.resume = true}, with(crashed, EarlierRun::damaged)) == Rerun::refuse_damage);
  CHECK(decide_rerun({}, {.only_prints = true, .earlier = EarlierRun::unfinished}) == Rerun::begin);
}

TEST_CASE("--fresh is not obeyed twice where that would repeat output") {
  const RerunFlags appending{.fresh = true, .append = true};
  const RerunFlags overwriting{.fresh = true, .overwrite = true};
  const RerunFacts again = with(crashed, &RerunFacts::begun_by_fresh);
  CHECK(decide_rerun(appending, crashed) == Rerun::begin);
  CHECK(decide_rerun(appending, again) == Rerun::resume);
  CHECK(decide_rerun(appending, with(again, EarlierRun::finished)) == Rerun::nothing_to_do);
  CHECK(decide_rerun(appending, with(again, &RerunFacts::has_obstacle)) == Rerun::begin);
  CHECK(decide_rerun(overwriting, again) == Rerun::begin);
  CHECK(decide_rerun(overwriting, with(again, &RerunFacts::writes_outside)) == Rerun::resume);
}

TEST_CASE("--from resumes only the run that it began") {
  const RerunFacts own = with(crashed, &RerunFacts::begun_from_this_savepoint);
  CHECK(decide_rerun({.from = "s"}, with(crashed, &RerunFacts::would_add_to_files, false)) == Rerun::begin);
  CHECK(decide_rerun({.from = "s"}, own) == Rerun::resume);
  CHECK(decide_rerun({.from = "s"}, with(own, EarlierRun::damaged)) == Rerun::refuse_damage);
  CHECK(decide_rerun({.from = "s"}, with(own, &RerunFacts::has_obstacle)) == Rerun::refuse_obstacle);
  CHECK(decide_rerun({.from = "s", .overwrite = true}, with(own, &RerunFacts::has_obstacle)) == Rerun::begin);
}

TEST_CASE("only input that was read can stand in the way") {
  const Split a{.id = "a", .version = "1"};
  const Split edited_a{.id = "a", .version = "2"};
  const Split b{.id = "b", .version = "1"};
  const auto obstacle = [](const SourceTraits& traits, const SplitState& stored, const std::vector<Split>& listed) {
    return find_input_obstacle(traits, {&stored, 1}, listed);
  };
  const SplitState begun{.split = a, .position = "x"};
  const SplitState finished{.split = a, .finished = true};
  const SourceTraits files{.name = "in"};
  const SourceTraits watched{.discovery_interval = Duration{1}};
  CHECK(obstacle(files, {.split = a}, {edited_a}).empty());
  CHECK(obstacle(files, begun, {a, b}).empty());
  CHECK(obstacle(files, begun, {edited_a}) == "the input a has changed");
  CHECK(obstacle(files, finished, {}) == "the input a is gone");
  CHECK(obstacle(files, finished, {a, b}) == "the input b is new, and 'in' had already ended");
  CHECK(obstacle(watched, finished, {b}).empty());
  CHECK(obstacle(watched, begun, {b}) == "the input a is gone");
  CHECK(obstacle({.fixed_splits = true}, begun, {b}).empty());
  CHECK(obstacle({.name = "in", .fixed_splits = true}, begun, {edited_a}) == "'in' has changed");
  CHECK(obstacle({.name = "in", .replayable = false}, begun, {a}) == "'in' cannot be read again");
}

TEST_CASE("state that only its position identifies stops a restore into another job, whatever is allowed") {
  const StateDescription numbered{
      .owner = "map #2", .name = "n", .value = schema_of(type_of<bool>()), .owner_is_numbered = true};
  StateDescription added = numbered;
  added.owner = "map #3";
  const Manifest manifest{.tasks = {{.states = {numbered}, .lists = {{0, {"x"}}}}}};
  const auto obstacle = [&](const std::vector<StateDescription>& declared, bool code_has_changed) {
    return find_state_obstacle(foresee_restore(manifest, declared, code_has_changed), true);
  };
  CHECK(obstacle({numbered}, false).empty());
  CHECK_THAT(obstacle({numbered}, true), Catch::Contains("unsure   map #2: n"));
  CHECK_THAT(obstacle({numbered, added}, false), Catch::Contains("unsure   map #2: n"));
  CHECK(obstacle({}, true).empty());
}

TEST_CASE("the names of a file sink's files are read back") {
  const auto environment = make_system_environment();
  IoQueue io(*environment, [] {});
  const SinkContext sink{*environment, io, type_of<bool>(), 1, 2, writer_id("run", "sink"), "attempt"};
  const PartName committed = parse_part_name(committed_part_name(sink, 17, 3, "json")).value();
  const PartName hidden = parse_part_name(hidden_part_name(sink, 3)).value();
  CHECK(std::tie(committed.writer, committed.checkpoint, committed.is_hidden) == std::tuple(sink.writer, 17U, false));
  CHECK(std::tie(hidden.writer, hidden.is_hidden) == std::tuple(sink.writer, true));
  CHECK(parse_part_name("part-00000-c000.json").value().writer.empty());
  CHECK(!parse_part_name("notes.txt"));
}

TEST_CASE("a run's writers sort after those of an earlier run, even one whose clock was ahead") {
  const auto environment = make_system_environment();
  std::string earlier = writer_id(GENERATE("0000000009", "8999999995"), "sink");
  for (int run = 0; run < 20; ++run) {
    const std::string writer = writer_id(new_run_id(*environment, earlier), "sink");
    CHECK(std::exchange(earlier, writer) < writer);
  }
}

TEST_CASE("a signal that arrives twice at once counts once") {
  using namespace std::chrono_literals;
  const Instant start{1h};
  StopSignals signals;
  CHECK(signals.counts(SIGTERM, start));
  CHECK(!signals.counts(SIGTERM, start + 1ms));
  CHECK(signals.counts(SIGINT, start + 2ms));
  CHECK(!signals.counts(SIGTERM, start + 200ms));
  CHECK(signals.counts(SIGTERM, start + 300ms));
}

TEST_CASE("a sample finds the few live entries among many erased ones") {
  test::ManualEnvironment environment;
  const test::TemporaryFolder folder;
  IoQueue io(environment, [] {});
  ChangeLog log(environment.storage(), io, folder.path(), "state-");
  KeyArena arena;
  const auto address = [&](int key) { return Address{arena.make(std::to_string(key))}; };
  for (int key = 0; key < 5000; ++key) log.put_encoded(1, address(key), "old");
  for (int key = 3; key < 5000; ++key) log.erase(1, address(key));
  log.put_encoded(1, address(1), "new");
  log.put_encoded(2, address(4), "of a dropped table");
  const TaskSnapshot task{.tables = {{.id = 1, .entries = 3}}, .segments = log.seal()};
  environment.run_works();

  std::vector<std::string> found;
  for (const StoredEntry& entry : sample_entries(environment.storage(), folder.path(), task, 0, 10)) {
    found.push_back(entry.key + " " + entry.value);
  }
  CHECK(found == std::vector<std::string>{"0 old", "1 new", "2 old"});
  CHECK(sample_entries(environment.storage(), folder.path(), task, 0, 2).size() == 2);
}

TEST_CASE("pages are shown as what they hold") {
  using Page = ListPage<std::int64_t>;
  const StateDescription list{.key = schema_of(type_of<std::int32_t>()), .value = schema_of(type_of<Page>())};
  const std::string key = to_bytes(std::int32_t{7});
  CHECK(render_entry(list, {key, 0, 0, to_bytes(Page{{5, 6}, 2})}, false) == R"("key":7,"page":3,"items":[5,6])");
  CHECK(render_entry(list, {key, 0, 0, to_bytes(Page{{}, 2})}, false).empty());
  CHECK(render_entry(list, {"r", 0, 4, to_bytes(std::string("abc"))}, true) == R"("run":"r","page":4,"bytes":3)");
}

TEST_CASE("a path in a suggested command stays one word") {
  CHECK(shell_quoted("out/a-1") == "out/a-1");
  CHECK(shell_quoted("it's $HOME") == R"('it'\''s $HOME')");
}

}  // namespace
}  // namespace weir
