#include "weir/connectors/kafka/sink/admin.hpp"

#include <span>

#include "weir/core/error.hpp"

namespace weir::kafka {
namespace {

using AdminAnswer = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;

AdminAnswer ask_admin(Client& client, const std::string& action, const std::stop_token& stop,
                      FunctionRef<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)> send) {
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(client.get(), RD_KAFKA_ADMIN_OP_ANY));
  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(client.get()));
  for (std::uint64_t slices = 0, next_question = 0;; ++slices) {
    // librdkafka 2.0 forgets a request whose coordinator it does not find at once. Any of the answers will do.
    if (slices == next_question) {
      send(options.get(), queue.get());
      next_question = 2 * slices + 4;
    }
    if (AdminAnswer answer{rd_kafka_queue_poll(queue.get(), poll_slice_ms)}) {
      client.check(rd_kafka_event_error(answer.get()), action);
      return answer;
    }
    client.poll();
    throw_if_stopped(stop);
  }
}

}  // namespace

void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(ErrorKind::transient, "the attempt has ended");
}

std::vector<Marker> read_markers(Client& client, const std::string& group, bool stable, const std::stop_token& stop) {
  const std::string action = "read the offsets of the group '" + group + "'";
  const AdminAnswer answer = ask_admin(client, action, stop, [&](auto* options, auto* queue) {
    rd_kafka_AdminOptions_set_require_stable_offsets(options, stable ? 1 : 0);
    rd_kafka_ListConsumerGroupOffsets_t* request = rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), nullptr);
    rd_kafka_ListConsumerGroupOffsets(client.get(), &request, 1, options, queue);
    rd_kafka_ListConsumerGroupOffsets_destroy(request);
  });
  std::size_t count = 0;
  const rd_kafka_topic_partition_list_t* offsets =
      rd_kafka_group_result_partitions(*rd_kafka_ListConsumerGroupOffsets_result_groups(answer.get(), &count));
  std::vector<Marker> markers;
  if (offsets == nullptr) return markers;
  for (const rd_kafka_topic_partition_t& found : std::span(offsets->elems, static_cast<std::size_t>(offsets->cnt))) {
    client.check(found.err, action);
    if (found.offset < 0) continue;
    markers.push_back({found.topic, found.offset, {static_cast<const char*>(found.metadata), found.metadata_size}});
  }
  return markers;
}

std::optional<std::uint64_t> largest_batch(Client& client, const std::string& topic, const std::stop_token& stop) {
  const std::string action = "read the settings of the topic '" + topic + "'";
  const AdminAnswer answer = ask_admin(client, action, stop, [&](auto* options, auto* queue) {
    rd_kafka_ConfigResource_t* request = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str());
    rd_kafka_DescribeConfigs(client.get(), &request, 1, options, queue);
    rd_kafka_ConfigResource_destroy(request);
  });
  std::size_t count = 0;
  const auto* resources = rd_kafka_DescribeConfigs_result_resources(answer.get(), &count);
  if (count == 0) return std::nullopt;
  const auto* settings = rd_kafka_ConfigResource_configs(*resources, &count);
  for (const rd_kafka_ConfigEntry_t* setting : std::span(settings, count)) {
    if (std::string_view(rd_kafka_ConfigEntry_name(setting)) == "max.message.bytes")
      return std::stoull(rd_kafka_ConfigEntry_value(setting));
  }
  return std::nullopt;
}

}  // namespace weir::kafka
