// Makes a table's rows of the values, keys and metadata of Kafka's messages.
#pragma once

#include "weir/connectors/kafka/kafka_source.hpp"
#include "weir/sql/connectors/kafka/kafka_table.hpp"

namespace weir::sql {

struct RowDecoding {
  kafka::Decoding decoding;
  bool applies_filter = false;
};

/// The result does not refer to the table.
RowDecoding row_decoding(const KafkaTable& kafka, const ReadRequest& request);

}  // namespace weir::sql
