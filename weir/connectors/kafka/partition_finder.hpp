// Decides which partitions a subtask reads, and where each starts and ends.
#pragma once

#include <set>
#include <vector>

#include "weir/connectors/kafka/consumer.hpp"
#include "weir/connectors/kafka/topic_filter.hpp"

namespace weir::kafka {

/// It blocks as the consumer's questions do.
class PartitionFinder {
 public:
  PartitionFinder(const KafkaSourceOptions& options, FeedStart start, Consumer& consumer);

  bool owns(const PartitionName& name) const { return name.lane() % start_.parallelism == start_.subtask; }
  /// The restored partitions that are still wanted, and the others that there are now.
  std::vector<Partition> find_first(const std::stop_token& stop);
  /// Those that have been added since, at their beginning.
  std::vector<Partition> find_more(const std::stop_token& stop);
  /// Returns once the leaders of all of them answer.
  void await_leaders(const std::stop_token& stop);

 private:
  using Names = std::vector<PartitionName>;

  /// Of all subtasks.
  Names list(const std::stop_token& stop);
  /// Those of this subtask that it does not know yet, which it then does.
  Names take_unknown(const Names& listed);
  void check_specific_offsets(const Names& listed) const;
  /// Leaves out the partitions for which the place says nothing.
  OffsetMap resolve(const KafkaOffsets& place, const Names& names, const std::stop_token& stop);
  /// The same, for those of `names` that `offsets` lacks.
  void fill(OffsetMap& offsets, const KafkaOffsets& place, Names names, const std::stop_token& stop);
  OffsetMap find_starts(const Names& names, const std::stop_token& stop);
  OffsetMap find_ends(const Names& names, const std::stop_token& stop);

  const KafkaSourceOptions& options_;
  FeedStart start_;
  Consumer& consumer_;
  TopicFilter is_wanted_;
  std::set<PartitionName> known_;
};

}  // namespace weir::kafka
