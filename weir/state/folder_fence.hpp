// Lets only the latest attempt of a job publish checkpoints, even if an earlier one's JobManager is merely frozen.
//
// An attempt owns an empty folder inside the checkpoint folder, its fence, and writes each manifest there before it
// renames it into place. The next attempt removes that fence before it reads the manifest. So the file system itself
// refuses a stale rename, and no clock or lock is involved. In an object store the fence is an empty file, and
// CheckpointFolder uses conditional writes in place of the rename.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "weir/core/environment.hpp"

namespace weir {

/// On whose behalf a fence is held. All are empty in an embedded run.
struct FenceHolder {
  std::string job;
  std::uint64_t term = 0;  // of the leader
  /// Blocks, and throws if the term is over. Only the terms of one job can be compared, so this is asked before the
  /// folder is taken from any other.
  std::function<void()> confirm_term;
};

struct Fence {
  std::string attempt;  // a name that sorts after that of every earlier attempt in the folder
  std::string path;
};

/// Blocks. Throws a permanent error if a later leader has the same job.
Fence take_fence(Environment& environment, const std::string& folder, const FenceHolder& holder);
/// Blocks. Throws a permanent error if the fence is gone.
void check_fence(Storage& storage, const Fence& fence);

}  // namespace weir
