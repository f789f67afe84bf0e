#include "weir/node/output_files.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "weir/operators/run_ids.hpp"

namespace weir {
namespace {

void add_part_files(Storage& storage, const std::string& sink_folder, const std::string& folder,
                    std::vector<PartFile>& files) {
  for (const FileInfo& entry : storage.list(folder)) {
    std::string path = std::filesystem::path(folder) / entry.name;
    if (entry.kind == FileInfo::Kind::folder) {
      if (entry.name.find('=') != std::string::npos) add_part_files(storage, sink_folder, path, files);
    } else if (std::optional<PartName> name = parse_part_name(entry.name)) {
      files.push_back({std::move(path), sink_folder, std::move(*name)});
    }
  }
}

std::vector<PreparedPart> pending_parts(const Plan& plan, const Manifest& manifest) {
  std::set<std::string> of_late_records;
  for (const Node& node : plan.nodes) {
    if (node.saves_late) of_late_records.insert(node.state_owner);
  }
  std::vector<PreparedPart> pending;
  for (const TaskSnapshot& task : manifest.tasks) {
    for (const ListInfo& list : task.lists) {
      const StateDescription& state = task.states.at(list.state);
      if (state.scope != Scope::commits || of_late_records.contains(state.owner)) continue;
      for (const std::string& item : list.items) {
        if (auto part = described_part(from_bytes<std::string>(item))) pending.push_back(std::move(*part));
      }
    }
  }
  return pending;
}

}  // namespace

std::optional<PartName> parse_part_name(std::string_view name) {
  constexpr std::string_view prefix = "part-";
  PartName part{.is_hidden = name.starts_with('.')};
  name.remove_prefix(part.is_hidden ? 1 : 0);
  if (!name.starts_with(prefix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  const std::size_t end = name.find(part.is_hidden ? '~' : '-');
  if (end != std::string_view::npos && is_writer_id(name.substr(0, end))) {
    part.writer = name.substr(0, end);
    if (!part.is_hidden) std::from_chars(name.data() + end + 1, name.data() + name.size(), part.checkpoint);
  }
  return part;
}

std::set<std::string> sink_folders(const Plan& plan) {
  std::set<std::string> folders;
  for (const Node& node : plan.nodes) {
    if (node.sink && !node.saves_late) folders.insert(node.sink->traits().folder);
  }
  folders.erase("");
  return folders;
}

std::vector<PartFile> list_part_files(Storage& storage, const std::set<std::string>& folders) {
  std::vector<PartFile> files;
  for (const std::string& folder : folders) add_part_files(storage, folder, folder, files);
  return files;
}

std::vector<std::string> committed_by(std::span<const PartFile> files, const Writers& writers) {
  std::vector<std::string> paths;
  for (const PartFile& file : files) {
    if (!file.name.is_hidden && writers.contains(file.name.writer)) paths.push_back(file.path);
  }
  return paths;
}

void remove_part_files(Storage& storage, std::span<const PartFile> files) {
  std::set<std::string> sinks;
  std::set<std::string, std::greater<>> partitions;  // each before its parent
  for (const PartFile& file : files) {
    storage.remove(file.path);
    sinks.insert(file.sink_folder);
    std::filesystem::path folder = std::filesystem::path(file.path).parent_path();
    for (; folder.native().size() > file.sink_folder.size(); folder = folder.parent_path()) partitions.insert(folder);
  }
  for (const std::string& folder : partitions) {
    storage.list(folder).empty() ? storage.remove(folder) : storage.sync_folder(folder);
  }
  for (const std::string& folder : sinks) storage.sync_folder(folder);
}

std::vector<PreparedPart> missing_parts(Storage& storage, const Plan& plan, const Manifest& manifest) {
  std::vector<PreparedPart> parts = pending_parts(plan, manifest);
  std::erase_if(parts, [&](const PreparedPart& part) {
    return storage.stat(part.hidden_path()) || storage.stat(part.ready_path()) || storage.stat(part.committed_path());
  });
  return parts;
}

void leave_out_pending(std::vector<PartFile>& files, const Plan& plan, const Manifest& manifest) {
  std::set<std::filesystem::path> names;
  for (const PreparedPart& part : pending_parts(plan, manifest)) {
    names.insert({part.hidden_name, std::filesystem::path(part.ready_path()).filename()});
  }
  std::erase_if(files, [&](const PartFile& file) {
    const std::string name = std::filesystem::path(file.path).filename();
    return names.contains(name.substr(0, name.find('+')));  // In an object store, a piece's offset follows.
  });
}

std::vector<std::string> sink_names(const Plan& plan) {
  std::vector<std::string> names;
  for (const Node& node : plan.nodes) {
    if (node.sink) names.push_back(node.name);
  }
  return names;
}

Writers writers_of(std::span<const std::string> sinks, const std::string& run) {
  Writers writers;
  for (const std::string& sink : sinks) writers.insert(writer_id(run, sink));
  return writers;
}

Writers writers_up_to(const Manifest& manifest) {
  Writers writers(manifest.run.earlier_writers.begin(), manifest.run.earlier_writers.end());
  for (const TaskSnapshot& task : manifest.tasks) {
    for (const StateDescription& state : task.states) {
      if (state.scope == Scope::commits) writers.insert(writer_id(manifest.run.id, state.owner));
    }
  }
  return writers;
}

bool precedes(const PartName& file, const Manifest& savepoint, const Writers& writers) {
  // A run from a savepoint goes on counting its checkpoints, so the numbers of the whole line of runs compare.
  return writers.contains(file.writer) &&
         (file.is_hidden ? savepoint.has_commits() : file.checkpoint <= savepoint.checkpoint);
}

}  // namespace weir
