// How far each split of a source has been read, and which subtask reads it.
#pragma once

#include <cstdint>
#include <map>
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

/// What has become of a split that was seen before.
enum class SplitChange : std::uint8_t {
  none,
  changed,   // in place, or in a way that cannot be told
  replaced,  // by another one of the same name
};

SplitChange compare_splits(const Split& before, const Split& now);

/// The listed split for each whole of `stored` that is still there, however the source's path is spelled now.
std::map<std::string, const Split*> find_again(std::span<const SplitState> stored, std::span<const Split> listed);

/// Why a watched source cannot go on once `input` has changed.
std::string describe_change(const std::string& input);

/// The restored splits, then the listed ones that are new, in reading order. Splits that were never opened follow the
/// listing. Every subtask gets the same answer, so sources need no coordinator. Of a split that was replaced only the
/// watermark stays, without an id. Throws a usage error if going on would lose or repeat records.
std::vector<SplitState> reconcile_splits(std::span<const SplitState> restored, std::span<const Split> listed,
                                         const SourceTraits& traits);

/// The subtask of each split: the least loaded one, in turn.
std::vector<std::uint32_t> assign_splits(std::span<const SplitState> splits, std::uint32_t parallelism);

/// The splits that a checkpoint holds for the source of this name.
std::vector<SplitState> stored_splits(const Manifest& manifest, const std::string& owner);

}  // namespace weir
