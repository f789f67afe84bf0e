#include "weir/operators/partition_tracker.hpp"

#include <algorithm>

namespace weir {
namespace {

// Each subtask stores one state without an id, whose position tells whether it knew its first partitions.
constexpr const char* has_listed = "listed";
constexpr const char* has_not_listed = "not listed";

bool is_partition(const SplitState& state) { return !state.split.id.empty(); }

}  // namespace

PartitionTracker::PartitionTracker(const Source& source, std::span<const SplitState> stored,
                                   const SubtaskContext& subtask, const ReaderContext& context)
    : context_(context) {
  const auto any_says = [&](const char* words) { return std::ranges::count(stored, words, &SplitState::position) > 0; };
  // Without either, the state is that of another kind of source, which had this name.
  if (!any_says(has_listed) && !any_says(has_not_listed)) stored = {};
  is_first_ = stored.empty() || any_says(has_not_listed);
  FeedStart start{.subtask = subtask.subtask, .parallelism = subtask.parallelism, .is_first = is_first_};
  for (const SplitState& state : stored) {
    if (is_partition(state)) start.restored.push_back({state.split, state.position});
  }
  feed_ = source.open_feed(start, context);
  for (const SplitState& state : stored) {
    if (is_partition(state) && feed_->owns(state.split)) untaken_.emplace(state.split.id, state);
  }
}

std::vector<SplitState> PartitionTracker::take_new() {
  while (std::optional<std::vector<Partition>> news = feed_->take_news()) accept(std::move(*news));
  std::vector<SplitState> taken;
  if (phase_ < Phase::released) return taken;
  phase_ = Phase::reading;
  for (auto& [id, state] : std::exchange(untaken_, {})) taken.push_back(std::move(state));
  return taken;
}

void PartitionTracker::accept(std::vector<Partition> news) {
  std::map<std::string, SplitState> restored;
  if (phase_ == Phase::listing) {
    restored.swap(untaken_);
    // A start such as "latest" would mean something else after a crash.
    phase_ = is_first_ ? Phase::awaiting_barrier : Phase::released;
    if (is_first_) context_.request_checkpoint();
  }
  for (Partition& partition : news) {
    SplitState& state = untaken_[partition.split.id];
    if (auto before = restored.extract(partition.split.id)) state = std::move(before.mapped());
    // The reader knows where its partition ends now.
    state.finished = false;
    state.split = std::move(partition.split);
    state.position = std::move(partition.position);
  }
  for (const auto& [id, state] : restored)
    context_.monitor.event(id + " is no longer read, and its position is dropped");
}

void PartitionTracker::on_barrier(const Barrier& barrier, std::vector<SplitState>& states) {
  barrier_ = barrier;
  if (phase_ == Phase::awaiting_barrier) phase_ = Phase::awaiting_checkpoint;
  for (const auto& [id, state] : untaken_) states.push_back(state);
  at_barrier_.clear();
  for (const SplitState& state : states) at_barrier_.push_back({state.split, state.position});
  states.push_back({.position = is_first_ && phase_ == Phase::listing ? has_not_listed : has_listed, .finished = true});
}

void PartitionTracker::on_checkpoint_complete(std::uint64_t checkpoint) {
  if (checkpoint != barrier_.checkpoint) return;
  if (phase_ == Phase::awaiting_checkpoint) phase_ = Phase::released;
  feed_->commit(at_barrier_, barrier_.last);
}

}  // namespace weir
