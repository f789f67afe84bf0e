#include "weir/sql/connectors/kafka/kafka_table.hpp"

#include <algorithm>

#include "weir/sql/connectors/kafka/message_metadata.hpp"

namespace weir::sql {
namespace {

std::size_t physical_column(const StoredTable& table, const std::string& name) {
  const auto found = std::ranges::find(table.columns, name, &StoredColumn::name);
  if (found == table.columns.end() || !found->metadata_key.empty())
    throw OptionError("key.fields", "the key's field '" + name + "' is not a physical column of " + table.name);
  return static_cast<std::size_t>(found - table.columns.begin());
}

std::optional<MessagePart> read_key_part(const KafkaTable& kafka, TableOptions& options) {
  const std::vector<std::string> names = kafka.is_upsert ? kafka.table.primary_key : options.list("key.fields", ';');
  const std::string prefix = options.text("key.fields-prefix").value_or("");
  if (names.empty()) {
    if (options.text("key.format")) throw OptionError("key.format", "'key.format' needs the columns in 'key.fields'");
    return std::nullopt;
  }
  MessagePart key;
  for (const std::string& name : names) {
    if (!name.starts_with(prefix))
      throw OptionError("key.fields-prefix", "the key's field '" + name + "' does not start with '" + prefix + "'");
    key.columns.push_back(physical_column(kafka.table, name));
    key.fields.push_back({name.substr(prefix.size()), kafka.table.columns[key.columns.back()].type});
  }
  options.within("key.", [&] { key.format = read_format(key.fields, options); });
  if (key.format.has_changes) throw OptionError("key.format", "the format of a key cannot be one of changes");
  return key;
}

MessagePart read_value_part(const KafkaTable& kafka, TableOptions& options) {
  const bool has_key_fields = options.choice("value.fields-include", {"all", "except_key"}) == 0;
  if (has_key_fields && !options.text("key.fields-prefix").value_or("").empty())
    throw OptionError("key.fields-prefix", "'key.fields-prefix' needs 'value.fields-include' = 'EXCEPT_KEY'");
  MessagePart value;
  for (std::size_t index = 0; index < kafka.table.columns.size(); ++index) {
    const StoredColumn& column = kafka.table.columns[index];
    if (!column.metadata_key.empty()) continue;
    if (!has_key_fields && kafka.key && std::ranges::count(kafka.key->columns, index) > 0) continue;
    value.fields.push_back({column.name, column.type});
    value.columns.push_back(index);
  }
  const bool is_prefixed = kafka.is_upsert || options.text("value.format");
  if (is_prefixed && !kafka.is_upsert && options.text("format"))
    throw OptionError("format", "'format' and 'value.format' mean the same; remove one");
  options.within(is_prefixed ? "value." : "", [&] { value.format = read_format(value.fields, options); });
  return value;
}

void check_primary_key(const KafkaTable& kafka) {
  if (kafka.is_upsert && kafka.value.format.has_changes)
    throw OptionError("value.format", "'upsert-kafka' makes the changes itself; for a change log, use 'kafka'");
  if (!kafka.is_upsert && !kafka.value.format.has_changes && !kafka.table.primary_key.empty()) {
    throw_usage("the table " + kafka.table.name +
                " only appends, so its primary key would not hold; remove the key, or use 'upsert-kafka'");
  }
}

Connector connect_kafka(const StoredTable& table, TableOptions& options, bool is_upsert) {
  if (!table.partition_keys.empty()) throw_usage("Kafka has partitions of its own; remove PARTITIONED BY");
  if (is_upsert && table.primary_key.empty())
    throw_usage("the table " + table.name + " needs a PRIMARY KEY, which becomes the key of its messages");
  KafkaTable kafka{.table = table,
                   .is_upsert = is_upsert,
                   .topics = options.list("topic", ';'),
                   .topic_pattern = options.text("topic-pattern").value_or("")};
  if (kafka.topics.empty() == kafka.topic_pattern.empty())
    throw OptionError("topic", "the table " + table.name + " needs either 'topic' or 'topic-pattern'");
  options.required("properties.bootstrap.servers");
  kafka.properties = options.with_prefix("properties.");
  kafka::translate(kafka.properties, kafka::Role::consumer);
  for (const StoredColumn& column : table.columns) {
    if (!column.metadata_key.empty()) check_message_metadata(column);
  }
  kafka.key = read_key_part(kafka, options);
  kafka.value = read_value_part(kafka, options);
  check_primary_key(kafka);

  Connector connector;
  open_kafka_source(kafka, options, connector);

  open_kafka_sink(kafka, options, connector);
  return connector;
}

}  // namespace

Connector kafka_connector(const StoredTable& table, TableOptions& options) {
  return connect_kafka(table, options, false);
}

Connector upsert_kafka_connector(const StoredTable& table, TableOptions& options) {
  return connect_kafka(table, options, true);
}

}  // namespace weir::sql
