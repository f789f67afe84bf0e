#include "weir/operators/split_state.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace weir {

std::vector<SplitState> reconcile_splits(std::span<const SplitState> restored, std::span<const Split> listed,
                                         const SourceTraits& traits) {
  const bool follows_listing = restored.empty() || !traits.fixed_splits;
  // A whole that was begun keeps its pieces: those of a new listing might overlap them.
  std::map<std::string, std::string> begun;  // with its latest version
  for (const SplitState& state : restored) {
    if (!follows_listing || state.is_begun()) begun.emplace(state.split.whole(), state.split.version);
  }
  std::map<std::string, SplitState> by_id;
  for (const Split& split : follows_listing ? listed : std::span<const Split>()) {
    const auto found = begun.find(split.whole());
    if (found == begun.end()) {
      by_id.emplace(split.id, SplitState{.split = split});
    } else {
      found->second = split.version;
    }
  }
  for (SplitState state : restored) {
    const auto found = begun.find(state.split.whole());
    if (found == begun.end()) continue;
    state.split.version = found->second;
    by_id.emplace(state.split.id, state);
  }
  std::vector<SplitState> splits;
  splits.reserve(by_id.size());
  for (auto& [id, state] : by_id) splits.push_back(std::move(state));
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
