#include "weir/connectors/files/file_listing.hpp"

#include <algorithm>
#include <cstring>

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "weir/connectors/formats/value_parser.hpp"
#include "weir/connectors/remote/routing_storage.hpp"
#include "weir/core/encoding.hpp"
#include "weir/core/error.hpp"
#include "weir/core/path.hpp"

namespace weir {
namespace {

/// Ends a walk that a link leads in a circle.
constexpr int max_depth = 32;
/// Each start of a job reads this much of every watched file again.
constexpr std::uint64_t max_checksummed_size = std::uint64_t{4} << 20U;

bool is_hidden(const FileInfo& entry) {
  const bool is_partition = entry.kind == FileInfo::Kind::folder && entry.name.find('=') != std::string::npos;
  return entry.name.starts_with('.') || (entry.name.starts_with('_') && !is_partition);
}

bool is_glob(std::string_view path) { return path.find_first_of("*?[") != std::string_view::npos; }

std::string child_path(const std::string& folder, const std::string& name) {
  return folder.empty() || folder.ends_with('/') ? folder + name : folder + "/" + name;
}

/// The part of a source's path that all of its files' paths begin with.
std::string root_of(Storage& storage, const std::string& path) {
  std::string root = path;
  while (is_glob(root) && !storage.stat(root)) root.resize(root.rfind('/', root.find_last_of("*?[")) + 1);
  return root;
}

/// Empty if the file is too large, or has just gone.
std::string contents_checksum(Storage& storage, const ListedFile& file) {
  if (file.size > max_checksummed_size) return "";
  std::string bytes(file.size, '\0');
  try {
    bytes.resize(storage.open(file.path)->read_at(0, bytes));
  } catch (const Error&) {
    if (storage.stat(file.path)) throw;
    return "";
  }
  return std::to_string(checksum(bytes));
}

std::string without_digits(std::string text) {
  std::erase_if(text, is_digit);
  return text;
}

class Walk {
 public:
  explicit Walk(Storage& storage) : storage_(storage) {}

  void add(const std::string& path, const FileInfo& info, int depth = 0) {
    if (info.kind == FileInfo::Kind::pipe)
      throw_usage(path + " is not a regular file; give a pipe its own source, and mend a link that leads nowhere");
    if (info.kind == FileInfo::Kind::file) {
      const std::string contents = storage_.object_store(path) != nullptr ? info.tag : "";
      files_.try_emplace(path, ListedFile{path, info.size, info.modified_nanos, {.contents = contents}, info.tag});
      return;
    }
    for (const FileInfo& entry : entries(path, depth)) {
      if (!is_hidden(entry)) add(child_path(path, entry.name), entry, depth + 1);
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
      if ((is_hidden(entry) && entry.name[0] != step[0]) || ::fnmatch(step.c_str(), entry.name.c_str(), 0) != 0) {
        continue;
      }
      visit(child_path(folder, entry.name), entry, is_recursive ? pattern : rest);
    }
  }

  std::vector<ListedFile> files(const std::string& root) const {
    std::vector<ListedFile> sorted;
    sorted.reserve(files_.size());
    for (const auto& [path, file] : files_) {
      SplitVersion& version = sorted.emplace_back(file).version;
      version.stamp = std::to_string(file.size) + "@" +
                      (version.contents.empty() ? std::to_string(file.modified_nanos) : version.contents);
      const std::size_t below = path.find_first_not_of('/', root.size());
      version.name = below == std::string::npos ? "." : path.substr(below);
    }
    return sorted;
  }

 private:
  std::vector<FileInfo> entries(const std::string& folder, int depth) {
    if (depth > max_depth) throw_usage(folder + " is too many folders deep; look for a link that leads in a circle");
    std::vector<FileInfo> found = storage_.list(folder.empty() ? "." : folder);
    // Hadoop's shell uploads under such a name, so its records would be read in part, and again after the rename.
    std::erase_if(found, [](const FileInfo& entry) { return entry.name.ends_with("._COPYING_"); });
    return found;
  }

  Storage& storage_;
  std::map<std::string, ListedFile> files_;
};

}  // namespace

std::vector<ListedFile> list_files(Storage& storage, const std::string& path, bool may_be_empty) {
  Walk walk(storage);
  if (const auto info = storage.stat(path)) {
    walk.add(path, *info);
    return walk.files(path);
  }
  if (!is_glob(path)) {
    if (may_be_empty && storage.object_store(path) != nullptr) return {};  // An empty folder does not exist there.
    throw_usage("there is no file or folder '" + path + "'");
  }
  const std::string root(url_root(path));
  walk.add_matches(root,
                   root.empty() ? path : path.substr(std::min(path.find_first_not_of('/', root.size()), path.size())));
  std::vector<ListedFile> files = walk.files(root_of(storage, path));
  if (files.empty() && !may_be_empty) throw_usage("no file matches '" + path + "'");
  return files;
}

void order_by_numbers(std::vector<ListedFile>& files) {
  const auto counts_lower = [](const ListedFile& one, const ListedFile& other) {
    return ::strverscmp(one.path.c_str(), other.path.c_str()) < 0;
  };
  const auto are_swapped = [&](const ListedFile& first, const ListedFile& next) {
    return first.path.size() != next.path.size() && counts_lower(next, first) &&
           without_digits(first.path) == without_digits(next.path);
  };
  if (std::ranges::adjacent_find(files, are_swapped) != files.end()) std::ranges::sort(files, counts_lower);
}

std::string file_identity(Storage& storage, const std::string& path) {
  if (is_url(path)) return storage.stat(path).value_or(FileInfo{}).tag;
  const bool is_real = &storage == &local_storage() || dynamic_cast<RoutingStorage*>(&storage) != nullptr;
  struct statx status {};
  if (!is_real || ::statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0) {
    return "";
  }
  // The number of a removed file is soon used again.
  return std::to_string(status.stx_ino) + "@" + std::to_string(status.stx_btime.tv_sec) + "." +
         std::to_string(status.stx_btime.tv_nsec);
}

std::vector<ListedFile> SettledFiles::list(const std::string& path, Duration quiet, Environment& environment) {
  const std::lock_guard lock(mutex_);
  Storage& storage = environment.storage();
  std::vector<ListedFile> files = list_files(storage, path, true);
  if (storage.object_store(path) != nullptr) {
    // An object appears whole, and one with another tag is a new file.
    for (ListedFile& file : files) file.version.file = file.version.contents;
    return files;
  }
  const std::string root = file_identity(storage, child_path(root_of(storage, path), "."));
  const Instant now = environment.steady_now();
  const Timestamp old_enough = environment.now() - quiet;
  std::map<std::string, Sighting> sightings;
  for (ListedFile& file : files) {
    const auto earlier = sightings_.find(file.path);
    const bool is_new = earlier == sightings_.end();
    Sighting sighting = is_new ? Sighting{} : earlier->second;
    SplitVersion& version = sighting.version;
    file.version.file = file.tag.empty() ? file_identity(storage, file.path) : file.tag;
    if (version.stamp != file.version.stamp || version.file != file.version.file) {
      sighting = {file.version, now};
      version.contents = contents_checksum(storage, file);
      version.is_settled = is_new && from_millis(file.modified_nanos / 1'000'000) <= old_enough;
      // A file that went or was replaced meanwhile has given a mixed version.
      if (!storage.stat(file.path) || file_identity(storage, file.path) != version.file) continue;
    }
    // Watching it stay the same also serves where the file system's clock is ahead.
    version.is_settled = file.size > 0 && (version.is_settled || now - sighting.since >= quiet);
    version.root = root;
    file.version = version;
    sightings.emplace(file.path, std::move(sighting));
  }
  sightings_ = std::move(sightings);
  std::erase_if(files, [&](const ListedFile& file) { return !sightings_.contains(file.path); });
  return files;
}

}  // namespace weir
