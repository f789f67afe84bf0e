// How far each split of a source has been read, and which subtask reads it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "weir/operators/source.hpp"
#include "weir/state/manifest.hpp"

namespace weir {

inline constexpr const char* splits_state_name = "splits";

struct SplitState {
  Split split;
  std::string position;
  std::uint64_t records = 0;
  Timestamp watermark = start_of_time;
  bool finished = false;

  bool is_begun() const { return finished || !position.empty(); }
};
WEIR_RECORD(SplitState, split, position, records, watermark, finished)

/// The restored splits, then the listed ones that are new, in reading order. Splits that were never opened follow the
/// listing. Every subtask gets the same answer, so sources need no coordinator.
std::vector<SplitState> reconcile_splits(std::span<const SplitState> restored, std::span<const Split> listed,
                                         const SourceTraits& traits);

/// The subtask of each split: the least loaded one, in turn.
std::vector<std::uint32_t> assign_splits(std::span<const SplitState> splits, std::uint32_t parallelism);

/// The splits that a checkpoint holds for the source of this name.
std::vector<SplitState> stored_splits(const Manifest& manifest, const std::string& owner);

}  // namespace weir
