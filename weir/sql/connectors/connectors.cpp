// The list of connectors.
#include <array>

#include "weir/connectors/basic/discard.hpp"
#include "weir/sql/connectors/connector.hpp"

namespace weir::sql {
namespace {

Connector blackhole_connector(const StoredTable& /*table*/, TableOptions& /*options*/) {
  return {.open_sink = [](const Locale& /*locale*/) { return discard().sink; }, .takes_changes = true};
}

struct NamedConnector {
  const char* name;
  Connector (*make)(const StoredTable&, TableOptions&);
  bool has_metadata = false;
};

constexpr auto connectors = std::to_array<NamedConnector>({{"filesystem", filesystem_connector, true},
                                                           {"site-to-site", site_to_site_connector, true},
                                                           {"kafka", kafka_connector, true},
                                                           {"upsert-kafka", upsert_kafka_connector, true},
                                                           {"jdbc", jdbc_connector},
                                                           {"datagen", datagen_connector},
                                                           {"print", print_connector},
                                                           {"blackhole", blackhole_connector}});

Connector connect(const StoredTable& table) {
  std::vector<std::string> names;
  for (const NamedConnector& connector : connectors) names.emplace_back(connector.name);
  TableOptions options(table);
  const NamedConnector& named = connectors[options.pick(
      "connector", names,
      {"kinesis", "firehose", "dynamodb", "elasticsearch", "opensearch", "mongodb", "hbase", "hive", "pulsar", "paimon",
       "iceberg", "hudi", "mysql-cdc", "postgres-cdc", "faker", "socket"})];
  for (const StoredColumn& column : table.columns) {
    if (column.metadata_key.empty() || named.has_metadata) continue;
    throw_usage("the connector '" + std::string(named.name) + "' has no metadata for the column " + column.name);
  }
  options.accept({"scan.parallelism", "sink.parallelism", "scan.watermark.emit.strategy", "scan.watermark.idle-timeout",
                  "scan.watermark.alignment.group", "scan.watermark.alignment.max-drift",
                  "scan.watermark.alignment.update-interval"});
  Connector connector = named.make(table, options);
  options.refuse_the_rest();
  return connector;
}

}  // namespace

TableTraits check_table(const StoredTable& table) {
  const Connector connector = connect(table);
  return {.is_readable = connector.open_source != nullptr,
          .is_writable = connector.open_sink != nullptr,
          .is_bounded = connector.is_bounded,
          .gives_changes = connector.gives_changes,
          .takes_changes = connector.takes_changes,
          .upserts = connector.upserts};
}

TableSource open_source(const StoredTable& table, const ReadRequest& request) {
  const Connector connector = connect(table);
  if (!connector.open_source) throw_usage("the table " + table.name + " can only be written");
  return connector.open_source(request);
}

std::shared_ptr<const Sink> open_sink(const StoredTable& table, const Locale& locale) {
  const Connector connector = connect(table);
  if (!connector.open_sink) throw_usage("the table " + table.name + " can only be read");
  return connector.open_sink(locale);
}

}  // namespace weir::sql
