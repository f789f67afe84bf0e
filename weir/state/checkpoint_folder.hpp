// A folder of segments and the manifest that names them. A run's checkpoints live in one, and a savepoint is one.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "weir/core/environment.hpp"
#include "weir/state/folder_fence.hpp"
#include "weir/state/manifest.hpp"

namespace weir {

inline constexpr const char* manifest_name = "_metadata";
/// Segment files start with this; nothing else in the folder is ever cleaned up, but older manifests.
inline constexpr std::string_view segment_prefix = "state-";

/// Every member blocks.
class CheckpointFolder {
 public:
  CheckpointFolder(Environment& environment, std::string path, std::uint32_t retained = 1);

  /// Shuts out all who have used the folder before, and returns the name of a new attempt. From then on this object
  /// changes nothing once it is shut out in turn.
  std::string take_over(const FenceHolder& holder);
  /// The latest checkpoint, made durable; nothing if there has never been one. It never falls back to an older one.
  std::optional<Checkpoint> load() const;
  /// Makes `manifest` the latest checkpoint in one atomic step. If this throws, that may or may not have happened.
  void publish(const Manifest& manifest) const;
  /// Removes the manifests and segments that are no longer retained. `latest` must be known to be durable.
  /// Subtasks of the running attempt may be writing segments, so the unlisted ones that have `attempt` in their name go
  /// only if `previous` lists them.
  void clean_up(const Manifest& latest, const Manifest& previous, const std::string& attempt) const;
  /// Removes the manifests that were retained beside the latest.
  void forget_older() const;

 private:
  void stamp_latest(ObjectStore& store, const Fence& fence);
  void write(const std::string& name, std::string_view bytes) const;

  Environment& environment_;
  std::string path_;
  std::uint32_t retained_;
  std::optional<Fence> fence_;
  mutable std::string tag_;  // in an object store: of the manifest that this attempt wrote last
  mutable std::uint64_t clean_ups_ = 0;
};

inline constexpr std::string_view savepoint_prefix = "savepoint-";
/// The name of a new savepoint. Names sort by time.
std::string savepoint_name(Timestamp now, std::uint64_t random);

/// Opens a savepoint or checkpoint, given its folder or its manifest file.
Checkpoint open_checkpoint(Storage& storage, const std::string& path);

/// Adds the names of the segment files that `manifest` needs.
void add_segments(const Manifest& manifest, std::set<std::string>& files);

/// Reads every segment, and throws if one is damaged or missing.
void verify_segments(Storage& storage, const Checkpoint& checkpoint);

/// Copies the segments of `from` into `folder`, which then needs only a manifest to stand on its own.
void copy_segments(Storage& storage, const Checkpoint& from, const std::string& folder);

}  // namespace weir
