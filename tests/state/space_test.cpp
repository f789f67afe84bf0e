// What state takes up in the log, in memory and in the spill store.
#include <csignal>
#include <set>

#include <sys/resource.h>

#include "tests/state/stores.hpp"
#include "weir/state/timers.hpp"

namespace weir::test {
namespace {

using Texts = Stores<Values<std::string>>;

std::size_t entries_in(SpillStore& store) {
  std::size_t count = 0;
  store.scan({"\0", 1}, [&](std::string_view, std::string_view) { return ++count > 0; });
  return count;
}

/// Leaves in `made` the store that it makes.
SpillStoreFactory watched(SpillStore*& made) {
  return [&made] {
    auto store = make_memory_spill_store();
    made = store.get();
    return store;
  };
}

void fill(Texts& stores, int count, std::size_t size) {
  for (int i = 0; i < count; ++i) {
    stores[0][i].assign(size, 'x');
    stores.make_room();
  }
}

TEST_CASE("the log stays within a few times the state, in few files") {
  const std::size_t budget = GENERATE(32 * tiny_budget, ample_budget);
  const int changes = GENERATE(5, 400);
  Dice dice(1);
  Disk disk;
  Texts stores(disk, budget);
  constexpr int entries = 2000;
  fill(stores, entries, 500);
  stores.checkpoint();
  const std::uint64_t state_bytes = stores.logged(&SegmentInfo::bytes);
  for (int round = 0; round < 300; ++round) {
    for (int i = 0; i < changes; ++i) ++stores[0][dice.below(entries)][0];
    stores.make_room();
    stores.checkpoint();
    if (round % 100 == 99) stores.crash(1);
    REQUIRE(disk.storage.used_bytes() < 6 * state_bytes);
    REQUIRE(disk.storage.list(disk.path).size() < 50);
  }
}

TEST_CASE("rewriting one large value among many small ones does not grow the log") {
  Disk disk;
  Texts stores(disk, ample_budget);
  fill(stores, 5000, 1);
  for (int round = 0; round < 100; ++round) {
    stores[0][0].assign(100'000, static_cast<char>(round));
    stores.checkpoint();
    REQUIRE(disk.storage.used_bytes() < 1'000'000);
  }
}

TEST_CASE("state that grows is not logged again for its few rewrites") {
  Disk disk;
  Texts stores(disk, ample_budget);
  for (int round = 1; round <= 10; ++round) {
    for (int key = 2000 * (round - 1); key < 2000 * round; ++key) stores[0][key].assign(100, 'x');
    stores[0][0][0] = static_cast<char>(round);
    stores.checkpoint();
    REQUIRE(stores.logged(&SegmentInfo::entries) == static_cast<std::uint64_t>(2001 * round - 1));
  }
}

TEST_CASE("large values that come and go among many small ones do not grow the log") {
  Disk disk;
  Texts stores(disk, GENERATE(32 * tiny_budget, ample_budget));
  fill(stores, 5000, 1);
  for (int round = 0; round < 100; ++round) {
    stores[0][round].assign(1, 'x');
    stores[0][round + 1].assign(100'000, 'x');
    stores.make_room();
    stores.checkpoint();
    if (round == 50) stores.crash(1);
    REQUIRE(disk.storage.used_bytes() < 2'000'000);
  }
}

TEST_CASE("a checkpoint logs only what changed, also after a restart") {
  Disk disk;
  Texts stores(disk, GENERATE(8 * tiny_budget, ample_budget));
  fill(stores, 3000, 100);
  stores.checkpoint();
  for (std::uint64_t round = 1; round <= 4; ++round) {
    stores[0][7] += 'y';
    stores.checkpoint();
    CHECK(stores.logged(&SegmentInfo::entries) == 3000 + round);
    if (round == 2) stores.crash(1);
  }
}

TEST_CASE("erased entries leave the log and the spill store") {
  Disk disk;
  SpillStore* spilled = nullptr;
  Texts stores(disk, 8 * tiny_budget, 1, watched(spilled));
  fill(stores, 3000, 100);
  stores.checkpoint();
  REQUIRE(entries_in(*spilled) > 2500);
  for (int i = 0; i < 3000; ++i) stores[0].erase(i);
  stores.make_room();
  stores.checkpoint();
  stores.checkpoint();
  CHECK(entries_in(*spilled) == 0);
  CHECK(stores[0].table.tidy() < 1000);
  CHECK(names_in(disk.storage, disk.path) == std::vector<std::string>{"_metadata"});
}

TEST_CASE("a dropped table leaves the log and the spill store") {
  struct Slices {
    explicit Slices(StateRegistry& registry) : family(registry.tables("slices", type_of<int>())) {}
    TableFamily& family;
  };
  Disk disk;
  SpillStore* spilled = nullptr;
  Stores<Slices> stores(disk, tiny_budget, 1, watched(spilled));
  for (int i = 0; i < 10'000; ++i) stores[0].family.at(i % 1000 == 0 ? 1 : 0).change(key_of(key_text(i)));
  stores.make_room();
  stores.checkpoint();
  stores[0].family.drop(0);
  stores.checkpoint();
  stores.checkpoint();
  CHECK(entries_in(*spilled) <= 10);
  CHECK(stores.logged(&SegmentInfo::entries) == 10);
}

TEST_CASE("a few values that keep growing among many small ones count against the budget") {
  Disk disk;
  SpillStore* spilled = nullptr;
  constexpr std::size_t budget = std::size_t{8} << 20U;
  Texts stores(disk, budget, 1, watched(spilled));
  fill(stores, 20'000, 1);
  REQUIRE(spilled == nullptr);
  for (std::size_t step = 0; step < budget / 2 / 100 && spilled == nullptr; ++step) {
    stores[0][static_cast<int>(step % 3)].append(100, 'x');
    stores.make_room();
  }
  CHECK(spilled != nullptr);
}

TEST_CASE("rare large values among many small ones count against the budget") {
  Disk disk;
  Texts stores(disk, ample_budget);
  for (int i = 0; i < 20'000; ++i) {
    stores[0][i].assign(i % 5000 == 7 ? 10'000'000 : 1, 'x');
    if (i % 256 == 0) stores.make_room();
  }
  CHECK(stores[0].table.tidy() / 10'000'000 == 4);
  stores[0].erase(7);
  CHECK(stores[0].table.tidy() / 10'000'000 == 3);
}

TEST_CASE("the estimate of a value's memory counts spare room and nodes") {
  std::vector<std::int64_t> roomy;
  roomy.reserve(1000);
  CHECK(heap_bytes(type_of<decltype(roomy)>(), &roomy) >= 8000);
  const std::set<int> nodes{1, 2, 3};
  CHECK(heap_bytes(type_of<std::set<int>>(), &nodes) >= 3 * 4 * sizeof(void*));
}

TEST_CASE("timers that are erased long before their time leave nothing behind") {
  struct Timeouts {
    explicit Timeouts(StateRegistry& registry) : timers(registry, "timers") {}
    Timers timers;
  };
  Disk disk;
  SpillStore* spilled = nullptr;
  Stores<Timeouts> stores(disk, std::size_t{4} << 20U, 1, watched(spilled));
  Timers& timers = stores[0].timers;
  for (int order = 0; order < 100'000; ++order) {
    const Key key = key_of(std::to_string(order));
    timers.set(key, {from_millis(order)});
    if (order != 70) timers.erase(key, {from_millis(order)});
    timers.tidy();
    if (order % 256 == 0) stores.make_room();
  }
  CHECK(spilled == nullptr);
  CHECK(timers.pop(end_of_time).value().key.bytes() == "70");
  CHECK_FALSE(timers.pop(end_of_time));
}

TEST_CASE("the LMDB map grows by itself, and leaves no file") {
  const TemporaryFolder scratch;
  const auto store = make_lmdb_store(scratch.path());
  const std::string value(std::size_t{20} << 20U, 'v');
  const std::array<std::string_view, 3> keys{"a", "b", "c"};
  for (const std::string_view key : keys) CHECK(store->apply(std::array{SpillStore::Change{key, value}}) == 1);
  std::size_t whole = 0;
  store->get(keys, [&](std::size_t, std::string_view found) { whole += found == value ? 1 : 0; });
  CHECK(whole == keys.size());
  CHECK(local_storage().list(scratch.path()).empty());
}

/// Stands in for a full disk: while it lives, this process cannot make a file larger than 1 MiB.
class FileSizeLimit {
 public:
  FileSizeLimit() {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{1U << 20U, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit before_{};
  void (*handler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

TEST_CASE("a full disk is a clear error, and the last checkpoint stays good") {
  const TemporaryFolder scratch;
  Disk disk;
  Texts stores(disk, 8 * tiny_budget, 1, [&] { return make_lmdb_store(scratch.path()); });
  fill(stores, 10, 3);
  stores.checkpoint();
  SECTION("under the spill store") {
    const std::string message = error_of(ErrorKind::permanent, [&] {
      const FileSizeLimit limit;
      fill(stores, 3000, 1000);
    });
    CHECK_THAT(message, Catch::Contains(scratch.path()) && Catch::Contains("disk is full"));
  }
  SECTION("under the checkpoints") {
    disk.storage.set_capacity(100'000);
    fill(stores, 300, 1000);
    CHECK_THAT(error_of(ErrorKind::permanent, [&] { stores.checkpoint(); }),
               Catch::Contains(disk.path) && Catch::Contains("No space left"));
  }
  stores.crash(1);
  CHECK(stores[0][9] == "xxx");
  CHECK(stores[0][10].empty());
}

}  // namespace
}  // namespace weir::test
