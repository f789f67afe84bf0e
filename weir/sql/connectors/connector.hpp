// What each connector provides. connectors.cpp lists them.
#pragma once

#include <functional>
#include <memory>

#include "weir/sql/connectors/table_options.hpp"

namespace weir::sql {

/// A table whose options have been read. A function that is empty stands for what it cannot do.
struct Connector {
  std::function<TableSource(const ReadRequest&)> open_source;
  std::function<std::shared_ptr<const Sink>(const Locale&)> open_sink;
  bool is_bounded = true;
  bool gives_changes = false;
  bool takes_changes = false;
  bool upserts = false;  // as in TableTraits
};

// `table` outlives the connector, but not its sources and sinks.
Connector filesystem_connector(const StoredTable& table, TableOptions& options);
Connector kafka_connector(const StoredTable& table, TableOptions& options);
Connector upsert_kafka_connector(const StoredTable& table, TableOptions& options);
Connector datagen_connector(const StoredTable& table, TableOptions& options);
Connector site_to_site_connector(const StoredTable& table, TableOptions& options);
Connector jdbc_connector(const StoredTable& table, TableOptions& options);
Connector print_connector(const StoredTable& table, TableOptions& options);

/// The default of 'partition.default-name'.
inline constexpr const char* usual_null_partition = "__DEFAULT_PARTITION__";

/// From the last folder of the path that is named `key=value`. Nothing for NULL.
std::optional<std::string> partition_value(const std::string& path, const std::string& key,
                                           const std::string& null_name);

}  // namespace weir::sql
