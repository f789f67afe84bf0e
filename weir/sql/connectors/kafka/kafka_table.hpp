// A table of the connectors 'kafka' and 'upsert-kafka': what reading and writing it have in common.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/connectors/kafka/properties.hpp"
#include "weir/sql/connectors/connector.hpp"
#include "weir/sql/connectors/format.hpp"

namespace weir::sql {

/// The key or the value of a table's messages.
struct MessagePart {
  RowType fields;                    // as the format names them, so without 'key.fields-prefix'
  std::vector<std::size_t> columns;  // of each field, among the table's
  Format format;
};

struct KafkaTable {
  const StoredTable& table;
  bool is_upsert = false;
  std::vector<std::string> topics;  // empty if there is a pattern
  std::string topic_pattern;
  kafka::Properties properties;  // as given, without "properties."
  std::optional<MessagePart> key;
  MessagePart value;
};

// Each reads its own options and fills in its side of `connector`. The keys and types of the metadata columns
// have been checked, but not whether those that are not virtual can be written.
void open_kafka_source(const KafkaTable& kafka, TableOptions& options, Connector& connector);
void open_kafka_sink(const KafkaTable& kafka, TableOptions& options, Connector& connector);

}  // namespace weir::sql
