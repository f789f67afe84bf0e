// Restoring state into a job that has been edited.
#include "tests/state/stores.hpp"
#include "weir/state/compatibility.hpp"

namespace weir::test {
namespace {

struct OldItem {
  std::string name;
  std::optional<double> weight;
};
WEIR_RECORD(OldItem, name, weight)

struct OldOrder {
  std::int64_t id = 0;
  std::vector<OldItem> items;
};
WEIR_RECORD(OldOrder, id, items)

struct NewItem {
  int count = 1;
  std::string name;
};
WEIR_RECORD(NewItem, count, name)

struct NewOrder {
  std::vector<NewItem> items;
  std::string note = "none";
  std::int64_t id = 0;
};
WEIR_RECORD(NewOrder, items, note, id)

TEST_CASE("fields are found by name: new ones take their defaults and old ones are skipped") {
  Disk disk;
  const std::size_t budget = GENERATE(tiny_budget, ample_budget);
  Stores<Values<OldOrder>> old(disk, budget);
  for (int i = 0; i < 200; ++i) old[0][i] = {i, {{"tea", 0.5}, {"cup", {}}}};
  old.checkpoint();
  Stores<Values<NewOrder>> edited(disk, budget);
  edited.checkpoint();
  edited.crash(1);
  for (int i = 0; i < 200; ++i)
    REQUIRE(to_bytes(edited[0][i]) == to_bytes(NewOrder{{{1, "tea"}, {1, "cup"}}, "none", i}));
}

TEST_CASE("a stored value is rendered as JSON from its schema alone") {
  Schema schema = schema_of(type_of<OldOrder>());
  CHECK(describe(schema) == "{id: int64, items: list<{name: string, weight: optional<double>}>}");
  schema[1].name = "\"id\"";
  const std::string bytes = to_bytes(OldOrder{-3, {{"tea", 0.5}, {"cup", {}}}});
  ByteReader in(bytes);
  std::string json;
  render_stored(schema, in, json);
  CHECK(json == R"({"\"id\"":-3,"items":[{"name":"tea","weight":0.5},{"name":"cup","weight":null}]})");
}

TEST_CASE("each edit has its outcome, with a reason") {
  using Kind = StateOutcome::Kind;
  const StateDescription stored{
      "sum", "orders", "by day", Scope::keyed, schema_of(type_of<int>()), schema_of(type_of<OldOrder>())};
  Manifest manifest{.tasks = {{.states = {stored}, .tables = {{.entries = 1}}}}};
  StateDescription wanted = stored;
  const auto check = [&](Kind kind, const std::string& reason, bool job_has_changed = true) {
    const StateOutcome outcome = compare_state(manifest, {&wanted, 1}, job_has_changed).back();
    CHECK(outcome.kind == kind);
    CHECK(outcome.name == "sum: orders");
    CHECK_THAT(outcome.reason, Catch::Contains(reason));
    wanted = stored;
  };
  check(Kind::kept, "");
  wanted.name = "renamed";
  CHECK(compare_state(manifest, {&wanted, 1}, true).front().kind == Kind::added);
  check(Kind::dropped, "no state of that name");
  wanted.key = schema_of(type_of<std::string>());
  check(Kind::dropped, "its key was int32 and is now string");
  wanted.meaning = "by hour";
  check(Kind::dropped, "from 'by day' to 'by hour'");
  wanted.scope = Scope::broadcast;
  check(Kind::dropped, "another kind of state");
  wanted.value[1].kind = weir::Kind::string;
  check(Kind::dropped, "'id' was int64 and is now string");
  wanted.value = schema_of(type_of<NewOrder>());
  check(Kind::dropped, "no longer has its field weight");
  wanted.owner_is_numbered = true;
  check(Kind::unsure, ".name(\"sum\")");
  wanted.owner_is_numbered = true;
  check(Kind::kept, "", false);

  manifest.tasks[0].tables[0].entries = 0;
  wanted.meaning = "by hour";
  check(Kind::added, "");
}

Manifest holding(const std::vector<StateDescription>& states) {
  Manifest manifest;
  for (const StateDescription& state : states)
    manifest.tasks.push_back({.states = {state}, .tables = {{.entries = 1}}});
  return manifest;
}

StateDescription total_of(const std::string& owner, bool is_numbered = false) {
  return {.owner = owner, .name = "total", .value = schema_of(type_of<int>()), .owner_is_numbered = is_numbered};
}

TEST_CASE("the survivor of two look-alike operators gets state only once it is named") {
  const Manifest manifest = holding({total_of("sum", true), total_of("sum #2", true)});
  const std::vector survivor{total_of("sum")};
  const StateOutcome unnamed = compare_state(manifest, survivor, true).front();
  CHECK(unnamed.kind == StateOutcome::Kind::unsure);
  CHECK_THAT(unnamed.reason, Catch::Contains(R"(.name("sum") or .name("sum #2"))"));
  const JobFacts named{.operators = {{"sum", {.is_named = true}}}};
  CHECK(compare_state(manifest, survivor, true, named).front().kind == StateOutcome::Kind::kept);
}

TEST_CASE("dropped state suggests its old name only for a new operator that it fits") {
  const Manifest manifest = holding({total_of("sum on Old"), total_of("other")});
  std::vector declared{total_of("sum on New"), total_of("other")};
  CHECK_THAT(compare_state(manifest, declared, true).back().reason,
             Catch::EndsWith(R"(if 'sum on New' is the same operator, give it .name("sum on Old"))"));
  declared[0].meaning = "by hour";
  CHECK(compare_state(manifest, declared, true).back().reason == "the job has no state of that name");
}

}  // namespace
}  // namespace weir::test
