// The part of a source's subtask that is particular to partitions: it gets them from the feed, has the positions at
// which the job begins checkpointed before any is read, and passes durable positions back.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/operators/operator.hpp"
#include "weir/operators/split_state.hpp"

namespace weir {

class PartitionTracker {
 public:
  /// `stored` is what all subtasks stored.
  PartitionTracker(const Source& source, std::span<const SplitState> stored, const SubtaskContext& subtask,
                   const ReaderContext& context);

  /// The partitions to read from now on, each given once.
  std::vector<SplitState> take_new();
  /// take_new() has given the first ones, or found that there are none.
  bool may_read() const { return phase_ == Phase::reading; }

  /// Adds to the `states` of the partitions that were taken what else the checkpoint must hold.
  void on_barrier(const Barrier& barrier, std::vector<SplitState>& states);
  void on_checkpoint_complete(std::uint64_t checkpoint);
  bool is_committing() const { return feed_->is_committing(); }

 private:
  enum class Phase : std::uint8_t { listing, awaiting_barrier, awaiting_checkpoint, released, reading };

  void accept(std::vector<Partition> news);

  const ReaderContext& context_;
  bool is_first_ = true;
  std::unique_ptr<PartitionFeed> feed_;
  Phase phase_ = Phase::listing;
  std::map<std::string, SplitState> untaken_;  // by id
  Barrier barrier_{};                          // the latest
  std::vector<Partition> at_barrier_;
};

}  // namespace weir
