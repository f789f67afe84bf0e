#include "weir/node/savepoint_target.hpp"

#include <algorithm>
#include <utility>

#include "weir/core/error.hpp"
#include "weir/state/checkpoint_folder.hpp"

namespace weir {
namespace {

constexpr std::string_view draft_suffix = ".draft";

}  // namespace

SavepointTarget::SavepointTarget(Storage& storage, std::string folder, std::string run)
    : storage_(storage), folder_(std::move(folder)), run_(std::move(run)) {}

bool SavepointTarget::holds_only_its_own() const {
  std::set<std::string> own;
  if (storage_.stat(path_of(manifest_name))) {
    try {
      const Manifest manifest = open_checkpoint(storage_, folder_).manifest;
      if (manifest.run.id != run_) return false;
      add_segments(manifest, own);
      own.insert(manifest_name);
    } catch (const Error&) {
      return false;  // nothing shows whose it is
    }
  }
  const bool is_unfinished = storage_.stat(path_of(marker())).has_value();
  if (is_unfinished) own.insert({marker(), std::string(".").append(manifest_name).append(draft_suffix)});
  return std::ranges::all_of(storage_.list(folder_), [&](const FileInfo& file) {
    return own.contains(file.name) || (is_unfinished && file.name.starts_with(segment_prefix));
  });
}

void SavepointTarget::check() const {
  if (holds_only_its_own()) return;
  throw_usage("--savepoint needs a new or empty folder, or one with only this run's savepoint, and " + folder_ +
              " is not empty");
}

void SavepointTarget::claim() {
  check();
  storage_.create_folders(folder_);
  storage_.create(path_of(marker()))->sync();
  storage_.sync_folder(folder_);
  is_claimed_ = true;
  for (const FileInfo& file : storage_.list(folder_)) {
    if (file.name.ends_with(draft_suffix)) {
      storage_.remove(path_of(file.name));  // It may be a link to a segment, which writing it again would empty.
    } else if (file.name.starts_with(segment_prefix)) {
      earlier_segments_.insert(file.name);
    }
  }
}

void SavepointTarget::release(bool is_whole) {
  if (!std::exchange(is_claimed_, false)) return;
  if (is_whole) {
    std::set<std::string> needed;
    add_segments(open_checkpoint(storage_, folder_).manifest, needed);
    for (const std::string& name : earlier_segments_) {
      if (!needed.contains(name)) storage_.remove(path_of(name));
    }
    storage_.sync_folder(folder_);
  }
  if (is_whole || storage_.list(folder_).size() == 1) storage_.remove(path_of(marker()));
}

}  // namespace weir
