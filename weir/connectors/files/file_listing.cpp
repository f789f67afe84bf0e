#include "weir/connectors/files/file_listing.hpp"

#include <fnmatch.h>

#include "weir/core/error.hpp"

namespace weir {
namespace {

/// Ends a walk that a link leads in a circle.
constexpr int max_depth = 32;

bool is_hidden(std::string_view name) { return name.starts_with('.') || name.starts_with('_'); }

bool is_glob(std::string_view path) { return path.find_first_of("*?[") != std::string_view::npos; }

std::string child_path(const std::string& folder, const std::string& name) {
  return folder.empty() || folder.ends_with('/') ? folder + name : folder + "/" + name;
}

class Walk {
 public:
  explicit Walk(Storage& storage) : storage_(storage) {}

  void add(const std::string& path, const FileInfo& info, int depth = 0) {
    if (info.kind == FileInfo::Kind::pipe) throw_usage(path + " is not a regular file; give a pipe its own source");
    if (info.kind == FileInfo::Kind::file) {
      files_.try_emplace(path, ListedFile{path, info.size, info.modified_nanos});
      return;
    }
    for (const FileInfo& entry : entries(path, depth)) {
      if (!is_hidden(entry.name)) add(child_path(path, entry.name), entry, depth + 1);
    }
  }

  /// Adds what `pattern` matches in `folder`. A step of "**" stands for any number of folders.
  void add_matches(const std::string& folder, const std::string& pattern, int depth = 0) {
    const std::size_t slash = pattern.find('/');
    const std::string step = pattern.substr(0, slash);
    const std::size_t next = pattern.find_first_not_of('/', slash);
    const std::string rest = next == std::string::npos ? "" : pattern.substr(next);
    const auto visit = [&](const std::string& path, const FileInfo& info, const std::string& remaining) {
      if (remaining.empty()) {
        add(path, info, depth);
      } else if (info.kind == FileInfo::Kind::folder) {
        add_matches(path, remaining, depth + 1);
      }
    };
    // A name that exists is not a pattern, whatever it holds.
    const std::string literal = step.empty() ? "/" : child_path(folder, step);
    if (const auto info = storage_.stat(literal)) return visit(literal, *info, rest);
    if (!is_glob(step)) return;
    const bool is_recursive = step == "**" && !rest.empty();
    if (is_recursive) add_matches(folder, rest, depth);
    for (const FileInfo& entry : entries(folder, depth)) {
      if ((is_hidden(entry.name) && entry.name[0] != step[0]) || ::fnmatch(step.c_str(), entry.name.c_str(), 0) != 0) {
        continue;
      }
      visit(child_path(folder, entry.name), entry, is_recursive ? pattern : rest);
    }
  }

  std::vector<ListedFile> files() const {
    std::vector<ListedFile> sorted;
    sorted.reserve(files_.size());
    for (const auto& [path, file] : files_) sorted.push_back(file);
    return sorted;
  }

 private:
  std::vector<FileInfo> entries(const std::string& folder, int depth) {
    if (depth > max_depth) throw_usage(folder + " is too many folders deep; look for a link that leads in a circle");
    return storage_.list(folder.empty() ? "." : folder);
  }

  Storage& storage_;
  std::map<std::string, ListedFile> files_;
};

}  // namespace

std::vector<ListedFile> list_files(Storage& storage, const std::string& path, bool may_be_empty) {
  Walk walk(storage);
  if (const auto info = storage.stat(path)) {
    walk.add(path, *info);
    return walk.files();
  }
  if (!is_glob(path)) throw_usage("there is no file or folder '" + path + "'");
  walk.add_matches("", path);
  std::vector<ListedFile> files = walk.files();
  if (files.empty() && !may_be_empty) throw_usage("no file matches '" + path + "'");
  return files;
}

std::vector<ListedFile> SettledFiles::select(std::vector<ListedFile> files, Duration quiet, Environment& environment) {
  const std::lock_guard lock(mutex_);
  const Instant now = environment.steady_now();
  const Timestamp old_enough = environment.now() - quiet;
  std::vector<ListedFile> settled;
  for (ListedFile& file : files) {
    if (file.size == 0) continue;
    const auto [place, is_new] = sightings_.try_emplace(file.path);
    Sighting& sighting = place->second;
    if (sighting.version != file.version()) {
      if (sighting.is_settled) {
        throw_permanent(file.path + " changed after it was taken for complete; write a file under a name that starts " +
                        "with '.', and then rename it to a name not used before");
      }
      sighting = {file.version(), now};
    }
    // Watching it stay the same also serves where the file system's clock is ahead.
    sighting.is_settled = sighting.is_settled || now - sighting.since >= quiet ||
                          (is_new && from_millis(file.modified_nanos / 1'000'000) <= old_enough);
    if (sighting.is_settled) settled.push_back(std::move(file));
  }
  return settled;
}

}  // namespace weir
