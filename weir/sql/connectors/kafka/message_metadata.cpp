#include "weir/sql/connectors/kafka/message_metadata.hpp"

#include <algorithm>
#include <array>

#include "weir/core/text.hpp"

namespace weir::sql {
namespace {

bool is_text_type(const DataType& type) { return type.id == TypeId::string; }
bool is_whole_number(const DataType& type) { return type.id == TypeId::integer || type.id == TypeId::bigint; }
bool is_header_map(const DataType& type) {
  return type.id == TypeId::map && is_text_type(type.children[0]) &&
         (is_text_type(type.children[1]) || type.children[1].id == TypeId::bytes);
}

struct MessageMetadata {
  std::string key;
  const char* type;
  bool (*fits)(const DataType&);
};

std::int64_t ticks_of(std::int64_t millis, const DataType& type, const TimeZone& zone) {
  constexpr std::array<std::int64_t, 3> steps{1000, 100, 10};
  if (type.id == TypeId::timestamp) millis = to_millis(zone.to_local(from_millis(millis)));
  if (type.precision < 3) millis -= floor_mod(millis, steps.at(static_cast<std::size_t>(type.precision)));
  std::int64_t ticks = 0;
  if (__builtin_mul_overflow(millis, type.ticks_per_second() / 1000, &ticks))
    throw_permanent("a message's timestamp is beyond the range of " + type.text() + "; declare it with precision 3");
  return ticks;
}

/// Of headers with the same name, the last wins.
std::string packed_headers(const kafka::Messages& messages, std::size_t index, const DataType& type) {
  std::map<std::string_view, std::size_t> places;
  std::vector<Value> parts;
  for (const auto& [name, value] : messages.headers[index]) {
    if (!is_utf8(name) || (value && is_text_type(type.children[1]) && !is_utf8(*value))) {
      throw_permanent(messages.place_of(index) + ": the header " + shown(name) +
                      " is not UTF-8; declare the headers as MAP<STRING, BYTES>");
    }
    const auto [place, is_new] = places.emplace(name, parts.size());
    if (is_new) parts.insert(parts.end(), {name, Value{}});
    parts[place->second + 1] = value ? Value{*value} : Value{};
  }
  return pack(parts);
}

std::string_view timestamp_type_of(const kafka::Envelope& envelope) {
  if (envelope.timestamp < 0) return "NoTimestampType";
  return envelope.is_stamped_by_broker ? "LogAppendTime" : "CreateTime";
}

}  // namespace

void check_message_metadata(const StoredColumn& column) {
  const auto all = std::to_array<MessageMetadata>({
      {"topic", "STRING", is_text_type},
      {"partition", "INT", is_whole_number},
      {"headers", "MAP<STRING, BYTES>", is_header_map},
      {"leader-epoch", "INT", is_whole_number},
      {"offset", "BIGINT", [](const DataType& type) { return type.id == TypeId::bigint; }},
      {"timestamp", "TIMESTAMP_LTZ(3)", [](const DataType& type) { return type.is_timestamp(); }},
      {"timestamp-type", "STRING", is_text_type},
  });
  const auto* found = std::ranges::find(all, column.metadata_key, &MessageMetadata::key);
  if (found == all.end()) {
    std::vector<std::string> keys;
    for (const MessageMetadata& metadata : all) keys.push_back(metadata.key);
    throw_usage("a Kafka message has no metadata '" + column.metadata_key + "', only " + join(keys));
  }
  if (!found->fits(column.type))
    throw_usage("the metadata '" + found->key + "' is " + found->type + ", and not " + column.type.text());
}

Vector read_message_metadata(const StoredColumn& column, const kafka::Messages& messages, Rows indexes,
                             const TimeZone& zone) {
  const std::string& key = column.metadata_key;
  const Layout layout = column.type.layout();
  if (key == "topic") return Vector::repeated(layout, messages.partition.topic, indexes.size());
  if (key == "partition") return Vector::repeated(layout, std::int64_t{messages.partition.number}, indexes.size());
  if (key == "leader-epoch") return Vector::repeated(layout, {}, indexes.size());  // librdkafka 2.0 does not tell it
  Vector values(layout, indexes.size());
  const auto each = [&](auto* out, const auto& value_of) {
    for (const std::uint32_t index : indexes) *out++ = value_of(messages.envelopes[index]);
  };
  if (key == "offset") {
    each(values.edit<std::int64_t>(), [](const kafka::Envelope& envelope) { return envelope.offset; });
  } else if (key == "timestamp-type") {
    each(values.edit<std::string_view>(), timestamp_type_of);
  } else if (key == "timestamp") {
    each(values.edit<std::int64_t>(),
         [&](const kafka::Envelope& envelope) { return ticks_of(envelope.timestamp, column.type, zone); });
    for (std::size_t row = 0; row < indexes.size(); ++row) {
      if (messages.envelopes[indexes[row]].timestamp < 0) values.set_null(row);
    }
  } else {
    for (std::size_t row = 0; row < indexes.size(); ++row)
      values.set(row, packed_headers(messages, indexes[row], column.type));
  }
  return values;
}

}  // namespace weir::sql
