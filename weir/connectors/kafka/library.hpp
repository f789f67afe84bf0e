// The functions of librdkafka that Weir calls. Only this folder's source files include it.
#pragma once

#include <memory>

#include <librdkafka/rdkafka.h>

#include "weir/connectors/lazy_libraries.hpp"

namespace weir::kafka {

// For all clients.
WEIR_LAZY(librdkafka, rd_kafka_conf_destroy);
WEIR_LAZY(librdkafka, rd_kafka_conf_new);
WEIR_LAZY(librdkafka, rd_kafka_conf_set);
WEIR_LAZY(librdkafka, rd_kafka_conf_set_error_cb);
WEIR_LAZY(librdkafka, rd_kafka_conf_set_log_cb);
WEIR_LAZY(librdkafka, rd_kafka_conf_set_opaque);
WEIR_LAZY(librdkafka, rd_kafka_destroy_flags);
WEIR_LAZY(librdkafka, rd_kafka_err2str);
WEIR_LAZY(librdkafka, rd_kafka_fatal_error);
WEIR_LAZY(librdkafka, rd_kafka_metadata);
WEIR_LAZY(librdkafka, rd_kafka_metadata_destroy);
WEIR_LAZY(librdkafka, rd_kafka_new);
WEIR_LAZY(librdkafka, rd_kafka_opaque);
WEIR_LAZY(librdkafka, rd_kafka_poll);
WEIR_LAZY(librdkafka, rd_kafka_queue_destroy);
WEIR_LAZY(librdkafka, rd_kafka_queue_new);
WEIR_LAZY(librdkafka, rd_kafka_topic_destroy);
WEIR_LAZY(librdkafka, rd_kafka_topic_new);
WEIR_LAZY(librdkafka, rd_kafka_topic_partition_list_add);
WEIR_LAZY(librdkafka, rd_kafka_topic_partition_list_destroy);
WEIR_LAZY(librdkafka, rd_kafka_topic_partition_list_new);
WEIR_LAZY(librdkafka, rd_kafka_version);

// For the source.
WEIR_LAZY(librdkafka, rd_kafka_commit_queue);
WEIR_LAZY(librdkafka, rd_kafka_committed);
WEIR_LAZY(librdkafka, rd_kafka_consume_callback_queue);
WEIR_LAZY(librdkafka, rd_kafka_consume_start_queue);
WEIR_LAZY(librdkafka, rd_kafka_consume_stop);
WEIR_LAZY(librdkafka, rd_kafka_header_get_all);
WEIR_LAZY(librdkafka, rd_kafka_last_error);
WEIR_LAZY(librdkafka, rd_kafka_message_errstr);
WEIR_LAZY(librdkafka, rd_kafka_message_headers);
WEIR_LAZY(librdkafka, rd_kafka_message_timestamp);
WEIR_LAZY(librdkafka, rd_kafka_offsets_for_times);
WEIR_LAZY(librdkafka, rd_kafka_queue_cb_event_enable);
WEIR_LAZY(librdkafka, rd_kafka_queue_get_main);
WEIR_LAZY(librdkafka, rd_kafka_queue_yield);

// For the sink.
WEIR_LAZY(librdkafka, rd_kafka_AdminOptions_destroy);
WEIR_LAZY(librdkafka, rd_kafka_AdminOptions_new);
WEIR_LAZY(librdkafka, rd_kafka_AdminOptions_set_require_stable_offsets);
WEIR_LAZY(librdkafka, rd_kafka_ConfigEntry_name);
WEIR_LAZY(librdkafka, rd_kafka_ConfigEntry_value);
WEIR_LAZY(librdkafka, rd_kafka_ConfigResource_configs);
WEIR_LAZY(librdkafka, rd_kafka_ConfigResource_destroy);
WEIR_LAZY(librdkafka, rd_kafka_ConfigResource_new);
WEIR_LAZY(librdkafka, rd_kafka_DescribeConfigs);
WEIR_LAZY(librdkafka, rd_kafka_DescribeConfigs_result_resources);
WEIR_LAZY(librdkafka, rd_kafka_ListConsumerGroupOffsets);
WEIR_LAZY(librdkafka, rd_kafka_ListConsumerGroupOffsets_destroy);
WEIR_LAZY(librdkafka, rd_kafka_ListConsumerGroupOffsets_new);
WEIR_LAZY(librdkafka, rd_kafka_ListConsumerGroupOffsets_result_groups);
WEIR_LAZY(librdkafka, rd_kafka_abort_transaction);
WEIR_LAZY(librdkafka, rd_kafka_begin_transaction);
WEIR_LAZY(librdkafka, rd_kafka_commit_transaction);
WEIR_LAZY(librdkafka, rd_kafka_conf_set_dr_msg_cb);
WEIR_LAZY(librdkafka, rd_kafka_consumer_group_metadata_destroy);
WEIR_LAZY(librdkafka, rd_kafka_consumer_group_metadata_new);
WEIR_LAZY(librdkafka, rd_kafka_error_code);
WEIR_LAZY(librdkafka, rd_kafka_error_destroy);
WEIR_LAZY(librdkafka, rd_kafka_error_string);
WEIR_LAZY(librdkafka, rd_kafka_event_destroy);
WEIR_LAZY(librdkafka, rd_kafka_event_error);
WEIR_LAZY(librdkafka, rd_kafka_flush);
WEIR_LAZY(librdkafka, rd_kafka_group_result_partitions);
WEIR_LAZY(librdkafka, rd_kafka_header_add);
WEIR_LAZY(librdkafka, rd_kafka_headers_destroy);
WEIR_LAZY(librdkafka, rd_kafka_headers_new);
WEIR_LAZY(librdkafka, rd_kafka_init_transactions);
WEIR_LAZY(librdkafka, rd_kafka_outq_len);
WEIR_LAZY(librdkafka, rd_kafka_producev);
WEIR_LAZY(librdkafka, rd_kafka_queue_poll);
WEIR_LAZY(librdkafka, rd_kafka_send_offsets_to_transaction);
WEIR_LAZY(librdkafka, rd_kafka_topic_name);

template <const auto& destroy>
struct Destroyer {
  void operator()(auto* object) const { destroy(object); }
};

/// Owns one of the library's objects, as in Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>.
template <class Object, const auto& destroy>
using Owned = std::unique_ptr<Object, Destroyer<destroy>>;

}  // namespace weir::kafka
