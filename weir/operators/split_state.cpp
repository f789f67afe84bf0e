#include "weir/operators/split_state.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "weir/core/error.hpp"
#include "weir/operators/split_version.hpp"

namespace weir {
namespace {

bool agree(const std::string& one, const std::string& other) { return !one.empty() && one == other; }
bool differ(const std::string& one, const std::string& other) { return !one.empty() && !other.empty() && one != other; }

// The keys by which a split is found again, the surest first. An empty one matches nothing.
std::string by_id(const Split& split) { return split.whole(); }
std::string by_name_below_root(const Split& split) { return SplitVersion::parse(split.version).name; }
std::string by_file_name_and_stamp(const Split& split) {
  const std::string stamp = SplitVersion::parse(split.version).stamp;
  return stamp.empty() ? "" : split.whole().substr(split.whole().rfind('/') + 1) + '/' + stamp;
}

/// Makes `split`, which may be a piece, refer to where its whole is listed now.
void follow(Split& split, const Split& listed) {
  if (split.whole() != listed.whole()) split.id.replace(0, split.whole().size(), listed.whole());
  if (!split.cut_from.empty()) split.cut_from = listed.whole();
  split.version = listed.version;
}

/// Throws unless a split of a whole that was begun can go on as `listed`, which is null if it is gone.
void check_can_go_on(const SplitState& state, const Split* listed, const SourceTraits& traits) {
  const std::string& input = state.split.whole();
  const SplitChange change = listed ? compare_splits(state.split, *listed) : SplitChange::replaced;
  if (change == SplitChange::replaced && !state.finished && traits.replayable) {
    throw_usage("the input " + input + " was read in part, and '" + traits.name +
                "' no longer has it; put it back, or start over with --fresh");
  }
  if (change != SplitChange::changed) return;
  if (listed->whole() != input) {
    throw_usage("the input " + listed->whole() + " is not known to be the same file as " + input +
                ", which was read; copy files with their times (cp -p), or give a new file another name");
  }
  if (traits.discovery_interval > Duration::zero()) throw_usage(describe_change(input));
}

}  // namespace

SplitChange compare_splits(const Split& before, const Split& now) {
  if (before.version == now.version) return SplitChange::none;
  const SplitVersion was = SplitVersion::parse(before.version);
  const SplitVersion is = SplitVersion::parse(now.version);
  const bool has_other_contents = differ(was.contents, is.contents);
  if (was.stamp == is.stamp && !has_other_contents) return SplitChange::none;
  // In another folder, another file may well be a copy.
  const bool has_moved = before.whole() != now.whole() && !agree(was.root, is.root);
  if (differ(was.file, is.file) && (!has_moved || has_other_contents)) return SplitChange::replaced;
  return agree(was.contents, is.contents) ? SplitChange::none : SplitChange::changed;
}

std::map<std::string, const Split*> find_again(std::span<const SplitState> stored, std::span<const Split> listed) {
  std::map<std::string, const Split*> found;
  std::set<std::string> taken;
  for (const auto key_of : {by_id, by_name_below_root, by_file_name_and_stamp}) {
    std::map<std::string, const Split*> candidates;
    for (const Split& split : listed) {
      if (!taken.contains(split.whole())) candidates.emplace(key_of(split), &split);
    }
    candidates.erase("");
    for (const SplitState& state : stored) {
      if (found.contains(state.split.whole())) continue;
      const auto candidate = candidates.extract(key_of(state.split));
      if (!candidate) continue;
      found.emplace(state.split.whole(), candidate.mapped());
      taken.insert(candidate.mapped()->whole());
    }
  }
  return found;
}

std::string describe_change(const std::string& input) {
  return "the input " + input + " has changed after it was taken for complete; move it away, and deliver new " +
         "records in a file that is written under a name that starts with '.' and then renamed";
}

std::vector<SplitState> reconcile_splits(std::span<const SplitState> restored, std::span<const Split> listed,
                                         const SourceTraits& traits) {
  std::vector<SplitState> splits;
  if (traits.partitioned || (traits.fixed_splits && !restored.empty())) {
    splits.assign(restored.begin(), restored.end());
  } else {
    // A whole that was begun keeps its pieces: those of a new listing might overlap them.
    std::set<std::string> begun;
    for (const SplitState& state : restored) {
      if (state.is_begun()) begun.insert(state.split.whole());
    }
    const std::map<std::string, const Split*> found = find_again(restored, listed);
    std::set<std::string> continued;
    for (const SplitState& state : restored) {
      if (!begun.contains(state.split.whole())) continue;
      const auto match = found.find(state.split.whole());
      const Split* now = match == found.end() ? nullptr : match->second;
      check_can_go_on(state, now, traits);
      Split& split = splits.emplace_back(state).split;
      if (!now) continue;
      if (compare_splits(split, *now) == SplitChange::replaced) {
        split = {};
      } else {
        follow(split, *now);
        continued.insert(now->whole());
      }
    }
    for (const Split& split : listed) {
      if (continued.contains(split.whole()) || !SplitVersion::parse(split.version).is_settled) continue;
      splits.push_back({.split = split});
    }
  }
  std::ranges::stable_sort(splits, {}, [](const SplitState& state) -> const std::string& { return state.split.id; });
  std::ranges::stable_sort(splits, {}, [](const SplitState& state) { return state.split.order; });
  return splits;
}

std::vector<std::uint32_t> assign_splits(std::span<const SplitState> splits, std::uint32_t parallelism) {
  std::vector<std::uint64_t> loads(parallelism);
  std::vector<std::uint32_t> owners;
  owners.reserve(splits.size());
  for (const SplitState& state : splits) {
    const auto lightest = std::ranges::min_element(loads);
    if (!state.finished) *lightest += std::max<std::uint64_t>(state.split.weight, 1);
    owners.push_back(static_cast<std::uint32_t>(lightest - loads.begin()));
  }
  return owners;
}

std::vector<SplitState> stored_splits(const Manifest& manifest, const std::string& owner) {
  std::vector<SplitState> splits;
  for (const TaskSnapshot& task : manifest.tasks) {
    for (const ListInfo& list : task.lists) {
      const StateDescription& state = task.states.at(list.state);
      if (state.owner != owner || state.name != splits_state_name) continue;
      for (const std::string& item : list.items) {
        ByteReader in(item);
        decode_stored(state.value, type_of<SplitState>(), &splits.emplace_back(), in);
      }
    }
  }
  return splits;
}

}  // namespace weir
