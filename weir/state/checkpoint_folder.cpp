#include "weir/state/checkpoint_folder.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>

#include <fmt/chrono.h>

#include "weir/core/error.hpp"
#include "weir/core/object_store.hpp"
#include "weir/core/path.hpp"
#include "weir/core/text.hpp"
#include "weir/state/segment_blocks.hpp"

namespace weir {
namespace {

constexpr std::string_view retained_prefix = "_metadata-";
constexpr std::uint64_t clean_ups_per_listing = 100;

bool is_retained(const FileInfo& file) { return file.name.starts_with(retained_prefix); }

// In an object store, the latest manifest begins with a line that names the attempt, so that no two attempts' writes
// have the same tag. The line alone means that there is no checkpoint yet.
constexpr std::string_view stamp_prefix = "WEIR ATTEMPT ";

std::string stamped(const Fence& fence, std::string_view bytes) {
  return fmt::format("{}{}\n{}", stamp_prefix, fence.attempt, bytes);
}

std::string_view unstamped(std::string_view bytes) {
  return bytes.starts_with(stamp_prefix) ? bytes.substr(bytes.find('\n') + 1) : bytes;
}

Manifest read_manifest(Storage& storage, const std::string& path) {
  return parse_manifest(unstamped(storage.read_all(path)), path);
}

void remove_segments(Storage& storage, const std::string& folder, std::vector<std::string> names) {
  for (std::string& name : names) name.insert(0, folder + "/");
  if (ObjectStore* store = storage.object_store(folder)) return store->remove_files(names);
  for (const std::string& path : names) storage.remove(path);
}

/// A damaged older checkpoint is of no use, and no reason to stop a job that has a newer one.
std::optional<Manifest> read_if_whole(Storage& storage, const std::string& path) {
  const std::string bytes = storage.read_all(path);
  try {
    return parse_manifest(bytes, path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void add_segments(const Manifest& manifest, std::set<std::string>& files) {
  for (const TaskSnapshot& task : manifest.tasks) {
    for (const SegmentInfo& segment : task.segments) files.insert(segment.file);
  }
}

CheckpointFolder::CheckpointFolder(Environment& environment, std::string path, std::uint32_t retained)
    : environment_(environment), path_(std::move(path)), retained_(retained) {}

std::string CheckpointFolder::take_over(const FenceHolder& holder) {
  fence_ = take_fence(environment_, path_, holder);
  if (ObjectStore* store = environment_.storage().object_store(path_)) {
    stamp_latest(*store, *fence_);
    store->abort_uploads(path_, [&](std::string_view /*name*/) { return check_fence(*store, *fence_), true; });
  }
  return fence_->attempt;
}

// A successor removes the fence before it stamps. So whoever still has the fence after reading has read nothing of a
// successor's, and the successor's stamp then makes every tag that it knows stale.
void CheckpointFolder::stamp_latest(ObjectStore& store, const Fence& fence) {
  const std::string latest = path_ + "/" + manifest_name;
  for (tag_.clear(); tag_.empty();) {
    const std::optional<FileInfo> found = store.stat(latest);
    const std::string bytes = found ? store.read_all(latest) : "";
    check_fence(store, fence);
    tag_ = store.replace_if(latest, found ? found->tag : "", stamped(fence, unstamped(bytes))).value_or("");
    // A tag that is refused although nothing has changed would be refused for ever.
    if (tag_.empty() && store.stat(latest).value_or(FileInfo{}).tag == found.value_or(FileInfo{}).tag) {
      throw Error(ErrorKind::transient, "the store refuses a conditional write to " + latest);
    }
  }
}

std::optional<Checkpoint> CheckpointFolder::load() const {
  Storage& storage = environment_.storage();
  const std::string latest = path_ + "/" + manifest_name;
  const auto nothing = [&] {
    if (std::ranges::any_of(storage.list(path_), is_retained)) throw_damaged(latest, "it is missing");
    return std::nullopt;
  };
  if (!storage.stat(latest)) return nothing();
  // A process may have died between the rename and its sync. Output is about to be committed on the strength of it.
  storage.sync_folder(path_);
  const std::string bytes = storage.read_all(latest);
  if (!bytes.empty() && unstamped(bytes).empty()) return nothing();
  return Checkpoint{path_, parse_manifest(unstamped(bytes), latest)};
}

void CheckpointFolder::publish(const Manifest& manifest) const {
  Storage& storage = environment_.storage();
  const std::string bytes = serialize(manifest);
  storage.create_folders(path_);
  if (std::ranges::any_of(manifest.tasks, [](const TaskSnapshot& task) { return !task.segments.empty(); })) {
    storage.sync_folder(path_);
  }
  environment_.reach("checkpoint: before publish");
  write(manifest_name, bytes);
  environment_.reach("checkpoint: after publish");
  if (retained_ > 1 && manifest.checkpoint > 0) {
    write(fmt::format("{}{:010}", retained_prefix, manifest.checkpoint), bytes);
  }
}

void CheckpointFolder::write(const std::string& name, std::string_view bytes) const {
  if (ObjectStore* store = environment_.storage().object_store(path_); store != nullptr && fence_) {
    if (name != manifest_name) return check_fence(*store, *fence_), store->publish(path_, name, bytes);
    if (auto tag = store->replace_if(path_ + "/" + name, tag_, stamped(*fence_, bytes))) return void(tag_ = *tag);
    check_fence(*store, *fence_);
    throw Error(ErrorKind::transient, "something else has changed " + path_ + "/" + name);
  }
  try {
    environment_.storage().publish(path_, name, bytes, fence_ ? fence_->path : "");
  } catch (const Error&) {
    if (fence_) check_fence(environment_.storage(), *fence_);
    throw;
  }
}

void CheckpointFolder::clean_up(const Manifest& latest, const Manifest& previous, const std::string& attempt) const {
  Storage& storage = environment_.storage();
  std::set<std::string> needed;
  std::set<std::string> superseded;
  add_segments(latest, needed);
  add_segments(previous, superseded);
  std::vector<std::string> unwanted;
  // Listings cost requests. What `latest` has dropped is of no use to a successor either, so it needs no fence.
  if (storage.object_store(path_) != nullptr && retained_ == 1 && clean_ups_++ % clean_ups_per_listing != 0) {
    std::ranges::set_difference(superseded, needed, std::back_inserter(unwanted));
    return remove_segments(storage, path_, std::move(unwanted));
  }
  const std::vector<FileInfo> files = storage.list(path_);
  // A successor removes the fence before it writes anything, so none of its files is in the list.
  if (fence_) check_fence(storage, *fence_);
  // In an object store, a delayed request could bring the fence back, but not the tag.
  if (!tag_.empty() && storage.stat(path_ + "/" + manifest_name).value_or(FileInfo{}).tag != tag_) return;
  std::uint32_t kept = 0;
  for (const FileInfo& file : std::views::reverse(files)) {
    if (!is_retained(file)) continue;
    const std::string path = path_ + "/" + file.name;
    const std::optional<Manifest> manifest = read_if_whole(storage, path);
    // One with a higher number was left behind when the run went back to an earlier checkpoint.
    const bool stays = manifest && manifest->checkpoint <= latest.checkpoint && retained_ > 1 && ++kept <= retained_;
    if (manifest) add_segments(*manifest, stays ? needed : superseded);
    if (stays) continue;
    storage.remove(path);
    storage.sync_folder(path_);  // A power cut must not bring it back without its segments.
  }
  for (const FileInfo& file : files) {
    if (!file.name.starts_with(segment_prefix) || needed.contains(file.name)) continue;
    if (superseded.contains(file.name) || file.name.find(attempt) == std::string::npos) {
      unwanted.push_back(file.name);
    }
  }
  remove_segments(storage, path_, std::move(unwanted));
}

void CheckpointFolder::forget_older() const {
  Storage& storage = environment_.storage();
  for (const FileInfo& file : storage.list(path_)) {
    if (is_retained(file)) storage.remove(path_ + "/" + file.name);
  }
}

std::string savepoint_name(Timestamp now, std::uint64_t random) {
  const std::tm utc = fmt::gmtime(std::chrono::system_clock::to_time_t(now));
  return fmt::format("{}{:%Y%m%d-%H%M%S}.{:03}-{}", savepoint_prefix, utc, now.time_since_epoch().count() % 1000,
                     format_id(random).substr(0, 6));
}

Checkpoint open_checkpoint(Storage& storage, const std::string& path) {
  const std::optional<FileInfo> info = storage.stat(path);
  if (!info) throw_usage("there is no savepoint at " + path);
  if (info->kind != FileInfo::Kind::folder) {
    return {std::filesystem::path(absolute_path(path)).parent_path(), read_manifest(storage, path)};
  }
  const std::string manifest = path + "/" + manifest_name;
  if (!storage.stat(manifest)) throw_permanent(path + " is not a whole savepoint: " + manifest + " is missing");
  return {path, read_manifest(storage, manifest)};
}

void verify_segments(Storage& storage, const Checkpoint& checkpoint) {
  for (const TaskSnapshot& task : checkpoint.manifest.tasks) {
    for (const SegmentInfo& segment : task.segments) {
      read_blocks(storage, checkpoint.folder, segment, [](std::uint64_t, std::string_view) {});
    }
  }
}

void copy_segments(Storage& storage, const Checkpoint& from, const std::string& folder) {
  storage.create_folders(folder);
  std::set<std::string> files;
  add_segments(from.manifest, files);
  for (const std::string& file : files) {
    const std::string original = from.folder + "/" + file;
    if (!storage.stat(original)) throw_damaged(original, "it is missing");
    // Segment names are unique, and a copy gets its name only once it is whole and durable.
    const std::string copy = folder + "/" + file;
    if (storage.stat(copy)) continue;
    if (storage.object_store(folder) != nullptr) {
      storage.clone(original, copy);
      continue;
    }
    const std::string draft = copy + ".draft";
    storage.clone(original, draft);
    storage.rename(draft, copy);
  }
}

}  // namespace weir
