// Reading a Kafka table: where to start and to end.
#include <charconv>

#include "weir/core/text.hpp"
#include "weir/sql/connectors/kafka/message_rows.hpp"

namespace weir::sql {
namespace {

/// "partition:0,offset:42;partition:1,offset:300".
std::map<std::int32_t, std::int64_t> parse_specific_offsets(const std::string& text) {
  std::map<std::int32_t, std::int64_t> offsets;
  const auto fail = [] {
    throw_usage("one offset for each partition, as in 'partition:0,offset:42;partition:1,offset:7'");
  };
  const auto number_after = [&](std::string_view label, std::string_view part, auto& number) {
    const char* const end = part.data() + part.size();
    if (!part.starts_with(label)) fail();
    const auto [rest, error] = std::from_chars(part.data() + label.size(), end, number);
    if (error != std::errc{} || rest != end) fail();
  };
  for (const std::string& entry : split_list(text, ';')) {
    const std::vector<std::string> parts = split_list(entry, ',');
    if (parts.size() != 2) fail();
    std::int32_t partition = 0;
    number_after("partition:", parts[0], partition);
    if (offsets.contains(partition)) fail();
    number_after("offset:", parts[1], offsets[partition]);
  }
  if (offsets.empty()) fail();
  return offsets;
}

/// Reads the options under "scan.startup." or "scan.bounded.". The first of `modes` is the default.
std::optional<KafkaOffsets> read_offsets(const std::string& prefix, const std::vector<std::string>& modes,
                                         TableOptions& options) {
  const std::string& mode = modes[options.choice(prefix + "mode", modes)];
  options.accept({prefix + "timestamp-millis", prefix + "specific-offsets"});
  if (mode == "earliest-offset") return KafkaOffsets::earliest();
  if (mode == "latest-offset") return KafkaOffsets::latest();
  if (mode == "group-offsets") return KafkaOffsets::committed();
  if (mode == "unbounded") return std::nullopt;
  const std::string key = prefix + (mode == "timestamp" ? "timestamp-millis" : "specific-offsets");
  if (!options.text(key)) throw OptionError(prefix + "mode", "the mode '" + mode + "' needs the option '" + key + "'");
  if (mode == "timestamp") return KafkaOffsets::at(from_millis(options.integer(key, 0).value_or(0)));
  KafkaOffsets offsets;
  options.read(key, [&](const std::string& text) { offsets = KafkaOffsets::specific(parse_specific_offsets(text)); });
  return offsets;
}

KafkaSourceOptions read_source_options(const KafkaTable& kafka, TableOptions& options) {
  KafkaSourceOptions source{
      .topics = kafka.topics, .topic_pattern = kafka.topic_pattern, .properties = kafka.properties};
  if (kafka.is_upsert) {
    options.refuse("scan.startup.mode", "remove it: the rows of an upsert table follow from its whole log");
  } else {
    source.start =
        read_offsets("scan.startup.",
                     {"group-offsets", "earliest-offset", "latest-offset", "timestamp", "specific-offsets"}, options)
            .value_or(source.start);
  }
  source.end = read_offsets("scan.bounded.",
                            {"unbounded", "latest-offset", "group-offsets", "timestamp", "specific-offsets"}, options);
  source.discovery_interval =
      options.duration("scan.topic-partition-discovery.interval").value_or(source.discovery_interval);
  source.idle_timeout = options.duration("scan.watermark.idle-timeout");
  source.skips_missing_offsets = options.choice("scan.missing-offsets", {"fail", "skip"}) == 1;
  return source;
}

}  // namespace

void open_kafka_source(const KafkaTable& kafka, TableOptions& options, Connector& connector) {
  const KafkaSourceOptions source = read_source_options(kafka, options);
  connector.is_bounded = source.end.has_value();
  connector.gives_changes = kafka.is_upsert || kafka.value.format.has_changes;
  connector.open_source = [kafka, source](const ReadRequest& request) {
    RowDecoding rows = row_decoding(kafka, request);
    const bool is_lenient = kafka.value.format.ignores_errors || (kafka.key && kafka.key->format.ignores_errors);
    return TableSource{.source = kafka::make_source(source, std::move(rows.decoding)),
                       .bad_records = is_lenient ? BadRecords::skip : BadRecords::fail,
                       .applies_filter = rows.applies_filter,
                       .deletes_by_key = kafka.is_upsert};
  };
}

}  // namespace weir::sql
