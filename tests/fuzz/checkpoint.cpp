// Feeds any bytes to the readers of a manifest, a segment or a job's record, as the first byte chooses. They get the
// right checksums, so only the readers' own checks stand in the way.
//
// Instruments: weir/state/*.cpp
// Instruments: weir/cluster/job_store.cpp weir/core/encoding.cpp
#include <array>

#include "tests/fuzz/target.hpp"
#include "tests/state/stores.hpp"
#include "weir/cluster/job_store.hpp"
#include "weir/state/compatibility.hpp"

namespace weir::fuzz::checkpoints {
namespace {

using test::Disk;

struct Stored {
  std::string name;
  bool is_set = false;
  std::map<std::string, std::optional<double>> figures;
  std::vector<std::pair<Timestamp, Date>> times;
};
WEIR_RECORD(Stored, name, is_set, figures, times)

struct States {
  explicit States(StateRegistry& registry)
      : values(registry), list(registry.list("list", type_of<Stored>(), Scope::split)) {}

  test::Values<Stored> values;
  Column& list;
};

/// A good checkpoint, whose one segment has one block.
struct Original {
  Original() {
    Disk disk;
    test::Stores<States> stores(disk, test::ample_budget);
    const Stored value{"name", true, {{"a", 0.5}, {"b", std::nullopt}}, {{from_millis(1), Date{}}}};
    stores[0].values[1] = stores[0].values[2] = stores[0].list.emplace<Stored>(value);
    stores.checkpoint();
    manifest = stores.latest();
    segment = disk.storage.read_all(disk.path + "/" + manifest.tasks.at(0).segments.at(0).file);
  }

  Manifest manifest;
  std::string segment;
};

const Original& original() {
  static const Original made;
  return made;
}

/// As `weir inspect` does.
void show(Storage& storage, const Checkpoint& checkpoint) {
  for (const TaskSnapshot& task : checkpoint.manifest.tasks) {
    const auto render = [&](std::uint32_t state, std::string_view value) {
      std::string json;
      ByteReader in(value);
      render_stored(task.states[state].value, in, json);
    };
    for (const StateDescription& state : task.states) describe(state.value);
    for (const ListInfo& list : task.lists) {
      for (const std::string& item : list.items) render(list.state, item);
    }
    for (const SegmentInfo& segment : task.segments) {
      read_segment(storage, checkpoint.folder, segment, [&](std::uint64_t id, std::span<const LoggedChange> changes) {
        const auto table = std::ranges::find(task.tables, id, &TableInfo::id);
        if (table == task.tables.end()) return;
        for (const LoggedChange& change : changes) {
          if (const Schema& key = task.states[table->state].key; !key.empty()) render_key(key, change.key);
          if (change.value) render(table->state, *change.value);
        }
      });
    }
  }
}

void restore(const std::string& manifest, const std::string& segment) {
  for (const std::uint32_t parallelism : {1U, 2U}) {
    Disk disk;
    disk.storage.create_folders(disk.path);
    disk.storage.create(disk.path + "/" + manifest_name)->append(manifest);
    disk.storage.create(disk.path + "/" + original().manifest.tasks[0].segments[0].file)->append(segment);
    const Checkpoint checkpoint = open_checkpoint(disk.storage, disk.path);
    test::Stores<States> stores(disk, parallelism == 1 ? std::size_t{1} << 20U : test::tiny_budget, parallelism);
    compare_state(checkpoint.manifest, stores.descriptions(), true);
    show(disk.storage, checkpoint);
    stores.checkpoint();
  }
}

void manifest(std::string_view body) {
  const std::string head = "WEIRCKPT" + to_bytes(checkpoint_format_version);
  const std::string bytes = head + std::string(body);
  restore(bytes + to_bytes(checksum(bytes)), original().segment);
}

constexpr std::size_t block_header_size = 3 * sizeof(std::uint64_t);

void segment(std::string_view changes) {
  Manifest manifest = original().manifest;
  const std::string block = to_bytes(std::pair(manifest.tasks[0].tables[0].id, changes.size())) + std::string(changes);
  SegmentInfo& info = manifest.tasks[0].segments[0];
  info.checksum = checksum(block);
  info.bytes = block_header_size + changes.size();
  restore(serialize(manifest), to_bytes(info.checksum) + block);
}

class OneJob final : public Coordinator {
  void start(std::optional<Contact> /*candidate*/, LeaderObserver /*observer*/) override {}
  std::map<std::string, std::string> read_all(std::uint64_t /*term*/) override { return {{"id", "job-id"}}; }
  void write(std::uint64_t /*term*/, const std::string& /*key*/, const std::string& /*value*/) override {}
  void erase(std::uint64_t /*term*/, const std::string& /*key*/) override {}
};

void job_record(std::string_view body) {
  Disk disk;
  disk.storage.create_folders(disk.path);
  disk.storage.create(disk.path + "/job-id")
      ->append("WEIRJOB\n" + to_bytes(job_record_format_version) + to_bytes(checksum(body)) + std::string(body));
  OneJob coordinator;
  const std::vector<JobRecord> records = JobStore(disk.environment, coordinator, disk.path, 1).load();
  require(records.size() == 1, "a job comes back, if only as a failed one");
}

bool feed(std::string_view bytes) {
  constexpr std::array readers{manifest, segment, job_record};
  const auto reader = readers[take_choice(bytes, readers.size())];
  try {
    return reader(bytes), true;
  } catch (const Error& error) {
    if (reader == job_record) throw;
    return false;
  }
}

std::vector<std::string> make_seeds() {
  const JobRecord record{.view = {.id = "id", .name = "name", .failures = {{}}}, .prepared = PreparedJob{}};
  Manifest countless = original().manifest;
  countless.tasks[0].tables[0].entries = std::uint64_t{1} << 48U;
  Manifest endless = original().manifest;
  endless.tasks[0].states[1].value = {{Kind::list, "", 1}, {Kind::tuple}};
  endless.tasks[0].lists[0].items = {"\xff\xff\xff\xff\xff\x7f"};
  return {"0" + to_bytes(original().manifest),
          "0" + to_bytes(countless),
          "0" + to_bytes(endless),
          "1" + original().segment.substr(block_header_size),
          "2" + to_bytes(schema_of(type_of<JobRecord>())) + to_bytes(record),
          "2" + to_bytes(Schema{{Kind::record, "", 1}})};
}

}  // namespace
}  // namespace weir::fuzz::checkpoints

const weir::fuzz::Target weir::fuzz::checkpoint_target{"checkpoint", checkpoints::feed, checkpoints::make_seeds};
