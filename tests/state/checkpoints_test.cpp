// Checkpoint files: their bytes, damage to them, and their folder under power cuts and errors.
#include "tests/state/stores.hpp"
#include "weir/state/change_log.hpp"

namespace weir::test {
namespace {

using Texts = Stores<Values<std::string>>;
using namespace std::string_literals;

void overwrite(Disk& disk, const std::string& path, std::string_view bytes) {
  disk.storage.create(path)->append(bytes);
}

std::string segment_path(const Disk& disk, const Texts& stores, std::size_t task) {
  return disk.path + "/" + stores.latest().tasks.at(task).segments.at(0).file;
}

TEST_CASE("a segment is laid out as the manual says") {
  Disk disk;
  Texts stores(disk, ample_budget);
  stores[0][1] = "one";
  stores.checkpoint();
  stores[0].erase(1);
  stores[0].table.value<std::string>(stores[0].table.change(key_of("ab"), 5)).assign(200, 'x');
  stores.checkpoint();
  ByteWriter expected;
  std::uint64_t sum = 0;
  for (const std::string& changes : {"\x04"
                                     "1\x04\x03one"s,
                                     "\x05"
                                     "1\x0a"
                                     "ab\x05\xca\x01\xc8\x01"s +
                                         std::string(200, 'x')}) {
    const std::string block = to_bytes(stores.latest().tasks[0].tables[0].id) + to_bytes(changes.size()) + changes;
    expected.write_fixed(sum = checksum(block, sum));
    expected.write(block);
  }
  CHECK(disk.storage.read_all(segment_path(disk, stores, 0)) == expected.view());
  CHECK(stores.latest().tasks[0].segments[0].checksum == sum);
}

TEST_CASE("a damaged file is detected and named") {
  Disk disk;
  Texts stores(disk, ample_budget, 2);
  for (int round = 0; round < 2; ++round) {
    stores[0][round] = "a";
    stores[1][round] = "b";
    stores.checkpoint();
  }
  const std::string manifest = disk.path + "/_metadata";
  const std::string other = disk.storage.read_all(segment_path(disk, stores, 1));
  const std::string path = GENERATE(true, false) ? manifest : segment_path(disk, stores, 0);
  const std::string whole = disk.storage.read_all(path);
  const auto require_named = [&](FunctionRef<void()> action) {
    REQUIRE_THAT(error_of(ErrorKind::permanent, action), Catch::Contains(path));
  };
  const auto verify = [&] { verify_segments(disk.storage, open_checkpoint(disk.storage, disk.path)); };
  const auto require_refused = [&](const std::string& bytes) {
    overwrite(disk, path, bytes);
    require_named(verify);
    require_named([&] { Texts(disk, ample_budget, 2); });
    require_named([&] { Texts(disk, ample_budget, 1); });
  };
  verify();
  for (std::size_t size = 0; size < whole.size(); ++size) require_refused(whole.substr(0, size));
  for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    std::string flipped = whole;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    require_refused(flipped);
  }
  require_refused(whole + '\0');
  require_refused(whole.substr(whole.size() / 2) + whole.substr(0, whole.size() / 2));
  require_refused(other);
  disk.storage.remove(path);
  require_named(verify);
}

TEST_CASE("a manifest of a later version, or that points outside itself, is refused") {
  std::string later = serialize({});
  later[8] = 2;
  later.resize(later.size() - sizeof(std::uint64_t));
  later += to_bytes(checksum(later));
  CHECK_THAT(error_of(ErrorKind::permanent, [&] { parse_manifest(later, "file"); }), Catch::Contains("newer Weir"));
  for (const TaskSnapshot& task :
       {TaskSnapshot{.parallelism = 0}, TaskSnapshot{.tables = {TableInfo{}}},
        TaskSnapshot{.segments = {SegmentInfo{"../state-1"}}}, TaskSnapshot{.parallelism = key_groups + 1},
        TaskSnapshot{.states = {{.value = {}}}}, TaskSnapshot{.states = {{.value = {{Kind::list, "", 1}}}}},
        TaskSnapshot{.states = {{.value = {{Kind{99}}}}}},
        TaskSnapshot{.states = {{.scope = Scope{99}, .value = {{Kind::int8}}}}}}) {
    CHECK_THAT(error_of(ErrorKind::permanent, [&] { parse_manifest(serialize({.tasks = {task}}), "file"); }),
               Catch::Contains("file is damaged"));
  }
}

/// Each checkpoint holds its own number. Some are large, so that files are both carried on and left behind.
void take_checkpoint(Texts& stores, Dice& dice) {
  stores[0][0] = std::to_string(stores.latest().checkpoint + 1);
  stores[0][1].assign(dice.one_in(4) ? 150'000 : 10, 'x');
  stores.checkpoint();
}

std::vector<std::string> retained_in(Disk& disk) {
  std::vector<std::string> names = names_in(disk.storage, disk.path);
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("_metadata-"); });
  return names;
}

std::vector<std::string> unnamed_segments(Disk& disk) {
  std::vector<std::string> names = names_in(disk.storage, disk.path);
  std::string manifests;
  for (const std::string& name : names) {
    if (name.starts_with(manifest_name)) manifests += disk.storage.read_all(disk.path + "/" + name);
  }
  std::erase_if(names, [&](const std::string& name) {
    return !name.starts_with(segment_prefix) || manifests.find(to_bytes(name)) != std::string::npos;
  });
  return names;
}

TEST_CASE("through errors and power cuts, the latest checkpoint and every retained one stay whole") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const std::uint32_t retained = seed % 2 == 0 ? 1 : 3;
    Disk disk(seed, retained);
    Texts stores(disk, ample_budget);
    for (int round = 0; round < 20; ++round) {
      disk.storage.set_error_rate(0.02);
      const std::string failure = error_of(ErrorKind::transient, [&] {
        while (true) take_checkpoint(stores, dice);
      });
      CAPTURE(failure);
      disk.storage.set_error_rate(0);
      const std::uint64_t acknowledged = stores.latest().checkpoint;
      stores.crash(1);
      const std::uint64_t found = stores.latest().checkpoint;
      REQUIRE((found == acknowledged || found == acknowledged + 1));
      REQUIRE(stores[0][0] == (found == 0 ? "" : std::to_string(found)));
      for (const std::string& name : retained_in(disk)) {
        verify_segments(disk.storage, open_checkpoint(disk.storage, disk.path + "/" + name));
      }
    }
    for (int round = 0; round < 4; ++round) take_checkpoint(stores, dice);
    REQUIRE(retained_in(disk).size() == (retained > 1 ? retained : 0));
    REQUIRE(unnamed_segments(disk).empty());
  }
}

TEST_CASE("retention passes over checkpoints that are damaged or were left behind") {
  Dice dice(1);
  Disk disk(1, 2);
  Texts stores(disk, ample_budget);
  take_checkpoint(stores, dice);
  overwrite(disk, disk.path + "/_metadata-0000000001", "damaged");
  overwrite(disk, disk.path + "/_metadata-0000000009", serialize({.checkpoint = 9}));
  take_checkpoint(stores, dice);
  take_checkpoint(stores, dice);
  CHECK(retained_in(disk) == std::vector<std::string>{"_metadata-0000000002", "_metadata-0000000003"});

  disk.storage.remove(disk.path + "/_metadata");
  CHECK_THAT(error_of(ErrorKind::permanent, [&] { disk.folder.load(); }), Catch::Contains("_metadata is damaged"));
}

TEST_CASE("a savepoint stands on its own, however often writing it failed") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    Disk disk(seed);
    Texts stores(disk, ample_budget);
    for (int round = 0; round < 5; ++round) take_checkpoint(stores, dice);
    disk.storage.set_error_rate(0.2);
    for (bool done = false; !done;) {
      try {
        copy_segments(disk.storage, {disk.path, stores.latest()}, "/savepoint");
        CheckpointFolder(disk.environment, "/savepoint").publish(stores.latest());
        done = true;
      } catch (const Error&) {
        if (dice.one_in(2)) disk.storage.power_cut(dice.below(UINT64_MAX));
      }
    }
    disk.storage.set_error_rate(0);
    disk.storage.remove_all(disk.path);
    disk.storage.power_cut(seed);
    const Checkpoint savepoint = open_checkpoint(disk.storage, "/savepoint");
    verify_segments(disk.storage, savepoint);
    REQUIRE(savepoint.manifest.checkpoint == 5);
  }
}

}  // namespace
}  // namespace weir::test
