#include "weir/connectors/kafka/consumer.hpp"

#include "weir/core/error.hpp"

namespace weir::kafka {
namespace {

ClientSetup consumer_setup(const KafkaSourceOptions& options) {
  return {
      .role = Role::consumer,
      .given = options.all_properties(),
      // A partition that has room again waits for the fetch under way, which lasts this long if the others are quiet.
      .defaults = {{"fetch.wait.max.ms", "100"},
                   {"fetch.max.bytes", "16777216"},
                   {"fetch.error.backoff.ms", "100"},
                   {"isolation.level", "read_committed"}},
      .fixed = {{"auto.offset.reset", "error"},
                {"enable.auto.commit", "false"},
                {"enable.auto.offset.store", "false"},
                {"enable.partition.eof", "true"},
                {"queued.min.messages", std::to_string(prefetched_messages)},
                {"queued.max.messages.kbytes", std::to_string(prefetched_bytes / 1000)}}};
}

void require_answer(bool is_answered) {
  if (!is_answered) throw Error(ErrorKind::transient, "the attempt has ended");
}

}  // namespace

PartitionList partition_list(const OffsetMap& offsets) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
  for (const auto& [name, offset] : offsets)
    rd_kafka_topic_partition_list_add(list.get(), name.topic.c_str(), name.number)->offset = offset;
  return list;
}

Consumer::Consumer(const KafkaSourceOptions& options, const ReaderContext& context)
    : client_(consumer_setup(options), context.monitor) {}

std::vector<PartitionName> Consumer::partitions_of(const std::vector<std::string>& topics,
                                                   const std::stop_token& stop) {
  std::vector<PartitionName> all;
  for (const std::string& topic : topics) {
    const std::optional<std::int32_t> count = client_.partition_count(topic, stop);
    require_answer(count.has_value());
    for (std::int32_t number = 0; number < count.value_or(0); ++number) all.push_back({topic, number});
  }
  return all;
}

std::vector<PartitionName> Consumer::all_partitions(const std::stop_token& stop) {
  std::vector<PartitionName> all;
  require_answer(client_.request("list the topics", stop, [&](int timeout_ms) {
    const rd_kafka_metadata_t* reply = nullptr;
    if (const auto code = rd_kafka_metadata(client_.get(), 1, nullptr, &reply, timeout_ms)) return code;
    const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> owner(reply);
    for (const rd_kafka_metadata_topic_t& topic :
         std::span(reply->topics, static_cast<std::size_t>(reply->topic_cnt))) {
      for (std::int32_t number = 0; number < topic.partition_cnt; ++number) all.push_back({topic.topic, number});
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  }));
  return all;
}

OffsetMap Consumer::offsets_at(std::int64_t time, std::span<const PartitionName> partitions,
                               const std::stop_token& stop) {
  return ask("look up the offsets", rd_kafka_offsets_for_times, time, partitions, stop);
}

OffsetMap Consumer::committed_offsets(std::span<const PartitionName> partitions, const std::stop_token& stop) {
  return ask("look up the group's offsets", rd_kafka_committed, no_offset, partitions, stop);
}

OffsetMap Consumer::ask(const std::string& action, Question* question, std::int64_t argument,
                        std::span<const PartitionName> partitions, const std::stop_token& stop) {
  OffsetMap asked;
  for (const PartitionName& name : partitions) asked.emplace(name, argument);
  OffsetMap answers;
  if (asked.empty()) return answers;
  // A broker may hear of a new partition a moment after the one that told of it.
  int doubts = 5;
  const auto judge = [&](rd_kafka_resp_err_t code) {
    const bool is_unknown =
        code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
    return is_unknown && doubts-- > 0 ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : code;
  };
  require_answer(client_.request(action + " of " + partitions.front().text(), stop, [&](int timeout_ms) {
    const PartitionList list = partition_list(asked);
    if (const auto code = question(client_.get(), list.get(), timeout_ms)) return judge(code);
    answers.clear();
    for (const rd_kafka_topic_partition_t& entry : std::span(list->elems, static_cast<std::size_t>(list->cnt))) {
      if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) return judge(entry.err);
      if (entry.offset >= 0) answers[{entry.topic, entry.partition}] = entry.offset;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  }));
  return answers;
}

// Before version 2.2 the thread for a broker sleeps for a second once its partitions are full, unless it is given a
// request. The answer is of no interest.
void Consumer::resume_fetching(const PartitionName& partition) {
  rd_kafka_offsets_for_times(client_.get(), partition_list({{partition, RD_KAFKA_OFFSET_END}}).get(), 0);
}

}  // namespace weir::kafka
