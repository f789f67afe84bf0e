// The metadata columns of a Kafka table.
#pragma once

#include "weir/connectors/kafka/kafka_source.hpp"
#include "weir/sql/connectors/connectors.hpp"

namespace weir::sql {

/// Throws a usage error for an unknown key, or a type that cannot hold its values.
void check_message_metadata(const StoredColumn& column);

/// The column's values for the messages at these indexes.
Vector read_message_metadata(const StoredColumn& column, const kafka::Messages& messages, Rows indexes,
                             const TimeZone& zone);

}  // namespace weir::sql
