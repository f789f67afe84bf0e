#include "weir/state/manifest.hpp"

#include <algorithm>
#include <set>

#include "weir/core/error.hpp"
#include "weir/state/schema_check.hpp"

namespace weir {
namespace {

constexpr std::string_view magic = "WEIRCKPT";

bool is_possible(const StateDescription& state) {
  return state.scope <= Scope::deliveries && (state.key.empty() || is_well_formed(state.key)) &&
         is_well_formed(state.value);
}

/// What a checksum cannot vouch for: that indexes are in range and that segments lie in the manifest's own folder.
bool is_consistent(const TaskSnapshot& task) {
  const auto has_state = [&](const auto& part) { return part.state < task.states.size(); };
  return task.subtask < task.parallelism && task.parallelism <= key_groups &&
         std::ranges::all_of(task.states, is_possible) && std::ranges::all_of(task.tables, has_state) &&
         std::ranges::all_of(task.lists, has_state) &&
         std::ranges::all_of(task.segments,
                             [](const SegmentInfo& segment) { return segment.file.find('/') == std::string::npos; });
}

}  // namespace

Counters& Counters::operator+=(const Counters& other) {
  records_in += other.records_in;
  records_out += other.records_out;
  late_saved += other.late_saved;
  late_handled += other.late_handled;
  bad += other.bad;
  far_future += other.far_future;
  return *this;
}

void Manifest::forget_commits() {
  for (TaskSnapshot& task : tasks) {
    std::set<std::string> delivered;
    for (const ListInfo& list : task.lists) {
      if (task.states[list.state].scope == Scope::deliveries) delivered.insert(task.states[list.state].owner);
    }
    std::erase_if(task.tables,
                  [&](const TableInfo& table) { return delivered.contains(task.states[table.state].owner); });
    std::erase_if(task.lists, [&](const ListInfo& list) { return is_commit(task.states[list.state].scope); });
  }
}

bool Manifest::has_commits() const {
  return std::ranges::any_of(tasks, [](const TaskSnapshot& task) {
    return std::ranges::any_of(task.lists,
                               [&](const ListInfo& list) { return is_commit(task.states[list.state].scope); });
  });
}

std::string serialize(const Manifest& manifest) {
  ByteWriter out;
  out.write(magic);
  out.write_fixed(checkpoint_format_version);
  encode(type_of<Manifest>(), &manifest, out);
  out.write_fixed(checksum(out.view()));
  return out.take();
}

Manifest parse_manifest(std::string_view bytes, const std::string& path) {
  if (bytes.size() < magic.size() + sizeof checkpoint_format_version + sizeof(std::uint64_t)) {
    throw_damaged(path, "it is cut short");
  }
  ByteReader file(bytes);
  ByteReader body(file.read(bytes.size() - sizeof(std::uint64_t)));
  const std::uint64_t expected = checksum(body.rest());
  if (body.read(magic.size()) != magic) throw_damaged(path, "it does not begin as a Weir checkpoint does");
  if (file.read_fixed<std::uint64_t>() != expected) throw_damaged(path, "it is cut short or its checksum is wrong");
  if (const auto version = body.read_fixed<std::uint32_t>(); version != checkpoint_format_version) {
    throw_permanent(path + " has format version " + std::to_string(version) + " and this Weir reads version " +
                    std::to_string(checkpoint_format_version) + "; use a newer Weir");
  }
  auto manifest = from_bytes<Manifest>(body.rest());
  if (!std::ranges::all_of(manifest.tasks, is_consistent)) throw_damaged(path, "it names parts that it cannot have");
  return manifest;
}

void throw_damaged(const std::string& path, const std::string& how) {
  throw_permanent("the checkpoint file " + path + " is damaged: " + how +
                  ". Restore another checkpoint or savepoint with --from, or start over with --fresh");
}

}  // namespace weir
