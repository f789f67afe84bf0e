#include "weir/node/given_up.hpp"

#include <algorithm>

#include "weir/node/run_text.hpp"
#include "weir/state/checkpoint_folder.hpp"

namespace weir {

bool is_done(const Manifest& manifest) { return manifest.run.finished && !manifest.has_commits(); }

bool holds_work(const Manifest& manifest) { return manifest.checkpoint > 0 && !is_done(manifest); }

bool holds_shipments(const Manifest& manifest) {
  for (const TaskSnapshot& task : manifest.tasks) {
    for (const StateDescription& state : task.states) {
      const auto is_its_own = [&](const TableInfo& table) {
        return table.entries > 0 && task.states.at(table.state).owner == state.owner;
      };
      if (state.scope == Scope::deliveries && std::ranges::any_of(task.tables, is_its_own)) return true;
    }
  }
  return false;
}

bool can_read_again(const Plan& plan) {
  return std::ranges::all_of(plan.nodes, [](const Node& node) {
    if (!node.source) return true;
    const SourceTraits traits = node.source->traits();
    return traits.replayable && !traits.live && !traits.confirms && !traits.is_endless();
  });
}

void set_aside(Storage& storage, const std::string& checkpoints, const std::string& savepoint) {
  storage.create_folders(savepoint);
  for (const FileInfo& file : storage.list(checkpoints)) {
    if (file.kind != FileInfo::Kind::file || file.name.starts_with('.') || file.name == manifest_name) continue;
    storage.clone(checkpoints + "/" + file.name, savepoint + "/" + file.name);
  }
  storage.sync_folder(savepoint);
  // Last, since it marks the savepoint as whole.
  const std::string manifest = checkpoints + "/" + manifest_name;
  if (storage.stat(manifest)) storage.publish(savepoint, manifest_name, storage.read_all(manifest));
}

std::string describe_set_aside(const std::string& savepoint) {
  return "the last checkpoint may hold the only copy of some records, so it is set aside. To go on from it, run its "
         "job with --from " +
         shell_quoted(savepoint);
}

}  // namespace weir
