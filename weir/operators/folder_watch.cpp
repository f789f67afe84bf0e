#include "weir/operators/folder_watch.hpp"

#include <algorithm>
#include <unordered_set>

#include "weir/core/encoding.hpp"
#include "weir/operators/split_version.hpp"

namespace weir {

FolderWatch::FolderWatch(const OperatorContext& context, const SourceTraits& traits, bool holds_time)
    : subtask_(context.subtask()),
      source_(*context.node().source),
      traits_(traits),
      holds_time_(holds_time),
      monitor_(context.monitor()),
      topic_("watermark of " + monitor_.owner()) {}

// After a restart, the plan's listing may hold splits that have since been read and forgotten.
std::vector<SplitState> FolderWatch::restore(std::span<const SplitState> stored) {
  std::vector<SplitState> splits = reconcile_splits(stored, list(), traits_);
  std::erase_if(splits, [&](const SplitState& state) { return !owns(state.split); });
  return splits;
}

std::vector<SplitState> FolderWatch::discover(StateAt state_at, bool has_read_all) {
  followed_ = folder_watermark();  // Any file that came before that time is in the listing.
  std::vector<Split> listed = list();
  forget_all_but(listed, state_at);
  std::erase_if(listed, [&](const Split& split) { return !owns(split) || places_.contains(split.id); });
  if (listed.empty() && has_read_all && followed_ > reached_) {
    last_file_ = now();
    return {{.watermark = followed_, .finished = true}};
  }
  std::vector<SplitState> found;
  for (Split& split : listed) {
    if (SplitVersion::parse(split.version).is_settled) found.push_back({.split = std::move(split)});
  }
  return found;
}

void FolderWatch::note_place(const SplitState& state, std::size_t place) {
  if (!state.split.id.empty()) places_.emplace(state.split.id, place);
  if (state.finished) reach(state.watermark);
}

void FolderWatch::note_end(Timestamp watermark) {
  last_file_ = now();
  reach(watermark);
}

bool FolderWatch::awaits_files() const {
  const Duration timeout = traits_.idle_timeout.value_or(subtask_.settings.idle_timeout);
  return holds_time_ && (timeout == Duration::zero() || now() - last_file_ < timeout);
}

bool FolderWatch::should_discover(bool is_resting) const {
  return now() >= next_listing_ || (is_resting && folder_watermark() > followed_);
}

Instant FolderWatch::next_look(bool is_resting) const {
  constexpr Duration look_interval{250};
  return is_resting ? std::min(next_listing_, now() + look_interval) : next_listing_;
}

std::vector<Split> FolderWatch::list() {
  std::vector<Split> listed =
      source_.list_splits({subtask_.environment, subtask_.settings, subtask_.parallelism, false});
  // Counted from the end, or a listing that outlasts the interval would leave no time to read.
  next_listing_ = now() + traits_.discovery_interval;
  return listed;
}

bool FolderWatch::owns(const Split& split) const {
  return checksum(split.id) % subtask_.parallelism == subtask_.subtask;
}

void FolderWatch::forget_all_but(std::span<const Split> listed, StateAt state_at) {
  std::unordered_set<std::size_t> present;
  for (const Split& split : listed) {
    const auto known = places_.find(split.id);
    if (known == places_.end()) continue;
    Split& before = state_at(known->second).split;
    const SplitChange change = compare_splits(before, split);
    if (change == SplitChange::changed) throw_permanent(describe_change(split.id));
    if (change == SplitChange::replaced) continue;
    before.version = split.version;
    present.insert(known->second);
  }
  std::erase_if(places_, [&](const auto& known) {
    SplitState& state = state_at(known.second);
    if (!state.finished || present.contains(known.second)) return false;
    state.split = {};
    return true;
  });
}

void FolderWatch::reach(Timestamp watermark) {
  if (watermark > reached_) monitor_.post(topic_, to_bytes(reached_ = watermark));
}

Timestamp FolderWatch::folder_watermark() const {
  Timestamp highest = reached_;
  for (const std::string& post : monitor_.posts(topic_)) highest = std::max(highest, from_bytes<Timestamp>(post));
  return highest;
}

}  // namespace weir
