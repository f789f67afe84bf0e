// What the feed and the readers of one subtask share: a client, and its questions to the brokers.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "weir/connectors/kafka/client.hpp"
#include "weir/connectors/kafka/kafka_source.hpp"

namespace weir::kafka {

using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using OffsetMap = std::map<PartitionName, std::int64_t>;

/// librdkafka stops fetching for a partition of which it holds this much.
inline constexpr std::size_t prefetched_messages = 4000;
inline constexpr std::size_t prefetched_bytes = 512 << 10;

PartitionList partition_list(const OffsetMap& offsets);

/// The questions block until they have an answer. They throw a transient error if the attempt ends first.
class Consumer {
 public:
  Consumer(const KafkaSourceOptions& options, const ReaderContext& context);

  Client& client() { return client_; }

  std::vector<PartitionName> partitions_of(const std::vector<std::string>& topics, const std::stop_token& stop);
  std::vector<PartitionName> all_partitions(const std::stop_token& stop);
  /// `time` is in milliseconds, or librdkafka's name for the beginning or the end. Partitions without a message that
  /// late are left out.
  OffsetMap offsets_at(std::int64_t time, std::span<const PartitionName> partitions, const std::stop_token& stop);
  /// Partitions without one are left out.
  OffsetMap committed_offsets(std::span<const PartitionName> partitions, const std::stop_token& stop);

  /// Has the library notice, without waiting, that there is room again for the partition's messages.
  void resume_fetching(const PartitionName& partition);

 private:
  using Question = rd_kafka_resp_err_t(rd_kafka_t*, rd_kafka_topic_partition_list_t*, int timeout_ms);

  OffsetMap ask(const std::string& action, Question* question, std::int64_t argument,
                std::span<const PartitionName> partitions, const std::stop_token& stop);

  Client client_;
};

}  // namespace weir::kafka
