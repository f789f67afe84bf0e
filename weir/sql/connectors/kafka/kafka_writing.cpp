// Writing to a Kafka table: the sink's options, and how rows and changes become messages.
#include <algorithm>
#include <array>
#include <map>

#include "weir/connectors/kafka/sink/piece.hpp"
#include "weir/connectors/kafka/sink/sink_options.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/connectors/kafka/kafka_table.hpp"

namespace weir::sql {
namespace {

/// A key or a value, in the frames that are written.
struct WrittenPart {
  std::vector<WrittenField> fields;
  Format format;
};

/// Where a row has each part of its message.
struct MessageLayout {
  std::optional<WrittenPart> key;
  WrittenPart value;
  std::optional<WrittenField> headers;
  std::optional<WrittenField> timestamp;
  std::optional<WrittenField> topic;
  std::vector<std::string> topics;
  std::optional<std::int32_t> partition;
  bool is_upsert = false;
  TimeZone zone;
};

class PartEncoder {
 public:
  explicit PartEncoder(const WrittenPart& part)
      : encoder_(part.format.make_encoder(part.fields)),
        raw_column_(part.format.family == InputFormat::text ? std::optional(part.fields[0].column) : std::nullopt) {}

  /// It lasts until the next call.
  std::optional<std::string_view> operator()(const Column& rows, std::size_t row) {
    if (raw_column_ && frame_of(rows).columns[*raw_column_].is_null(row)) return std::nullopt;
    return kafka::encode_part(*encoder_, rows, row, buffer_);
  }

 private:
  std::unique_ptr<Encoder> encoder_;
  std::optional<std::size_t> raw_column_;
  std::string buffer_;
};

class RowPacker final : public kafka::Packer {
 public:
  explicit RowPacker(MessageLayout layout) : layout_(std::move(layout)), value_(layout_.value) {
    if (layout_.key) key_.emplace(*layout_.key);
    message_.partition = layout_.partition;
  }

  void pack(const Column& rows, kafka::PieceWriter& out) override {
    const Frame& frame = frame_of(rows);
    for (std::size_t row = 0; row < frame.size; ++row) {
      const Change change = layout_.is_upsert ? frame.change(row) : Change::insert;
      if (change == Change::update_before && is_replaced_by_next(frame, row)) continue;
      if (key_) message_.key = (*key_)(rows, row);
      if (layout_.topic) message_.topic = topic_in(*layout_.topic, frame, row);
      if (change == Change::update_before) {
        retracted_.insert_or_assign(address(), frame.gather(std::array{static_cast<std::uint32_t>(row)}));
        continue;
      }
      if (!retracted_.empty()) retracted_.erase(address());
      message_.value = retracts(change) ? std::nullopt : value_(rows, row);
      add(frame, row, out);
    }
  }

  void finish(kafka::PieceWriter& out) override {
    for (const auto& [where, row] : retracted_) {
      message_.topic = where.first;
      message_.key = where.second;
      message_.value.reset();
      add(row, 0, out);
    }
    retracted_.clear();
  }

 private:
  using Address = std::pair<std::optional<std::string>, std::optional<std::string>>;  // a topic and a key

  Address address() const { return Address(message_.topic, message_.key); }

  /// The usual case, which is not worth a copy of the row.
  bool is_replaced_by_next(const Frame& frame, std::size_t row) const {
    const auto stays = [&](const WrittenField& field) {
      const Vector& column = frame.columns[field.column];
      // 0.0 and -0.0 are equal, but give different keys.
      if (column.layout() == Layout::real || column.is_null(row) != column.is_null(row + 1)) return false;
      return with_layout(column.layout(),
                         [&]<class T>(T) { return column.values<T>()[row] == column.values<T>()[row + 1]; });
    };
    return row + 1 < frame.size && layout_.key && std::ranges::all_of(layout_.key->fields, stays) &&
           (!layout_.topic || stays(*layout_.topic));
  }

  void add(const Frame& frame, std::size_t row, kafka::PieceWriter& out) {
    if (layout_.timestamp) message_.timestamp = time_in(*layout_.timestamp, frame, row);
    if (layout_.headers) read_headers(*layout_.headers, frame, row);
    out.add(message_);
  }

  std::optional<std::string_view> topic_in(const WrittenField& field, const Frame& frame, std::size_t row) const {
    const std::vector<std::string>& allowed = layout_.topics;
    const Vector& column = frame.columns[field.column];
    if (column.is_null(row) && allowed.size() == 1) return allowed.front();
    const std::string_view topic = column.values<std::string_view>()[row];
    if (std::ranges::find(allowed, topic) != allowed.end()) return topic;
    throw_permanent("a row's topic is " + (column.is_null(row) ? "NULL" : "'" + std::string(topic) + "'") +
                    ", but the table's are " + join(allowed));
  }

  std::optional<Timestamp> time_in(const WrittenField& field, const Frame& frame, std::size_t row) const {
    const Vector& column = frame.columns[field.column];
    if (column.is_null(row)) return std::nullopt;
    const std::int64_t ticks = column.values<std::int64_t>()[row];
    const std::int64_t per_milli = field.type.ticks_per_second() / 1000;
    const Timestamp time = from_millis((ticks - floor_mod(ticks, per_milli)) / per_milli);
    return field.type.id == TypeId::timestamp ? layout_.zone.to_instant(time) : time;
  }

  void read_headers(const WrittenField& field, const Frame& frame, std::size_t row) {
    message_.headers.clear();
    const Vector& column = frame.columns[field.column];
    if (column.is_null(row)) return;
    header_parts_ = unpack(field.type, column.values<std::string_view>()[row]);
    for (std::size_t at = 0; at < header_parts_.size(); at += 2) {
      if (is_null(header_parts_[at])) continue;
      message_.headers.push_back({std::get<std::string>(header_parts_[at])});
      if (const auto* value = std::get_if<std::string>(&header_parts_[at + 1])) message_.headers.back().value = *value;
    }
  }

  MessageLayout layout_;
  PartEncoder value_;
  std::optional<PartEncoder> key_;
  kafka::MessageView message_;
  std::vector<Value> header_parts_;
  /// The first halves of updates. Each that the barrier finds without its second half gives a tombstone.
  std::map<Address, Frame> retracted_;
};

MessageLayout message_layout(const KafkaTable& kafka, const Locale& locale) {
  MessageLayout layout{.topics = kafka.topics, .is_upsert = kafka.is_upsert, .zone = locale.zone};
  std::vector<std::size_t> place_of;
  std::size_t place = 0;
  for (const StoredColumn& column : kafka.table.columns) {
    place_of.push_back(place);
    if (column.is_virtual) continue;
    const WrittenField field{column.name, column.type, place++};
    if (column.metadata_key == "headers") {
      layout.headers = field;
    } else if (column.metadata_key == "timestamp") {
      layout.timestamp = field;
    } else if (column.metadata_key == "topic") {
      layout.topic = field;
    } else if (!column.metadata_key.empty()) {
      throw_usage("the metadata '" + column.metadata_key + "' cannot be written; declare " + column.name + " VIRTUAL");
    }
  }
  if (kafka.topics.size() > 1 && !layout.topic)
    throw OptionError("topic", "to write to several topics, add a column with METADATA FROM 'topic'");
  const auto written = [&](const MessagePart& part) {
    WrittenPart result{.format = part.format};
    for (const NamedType& field : part.fields)
      result.fields.push_back({field.name, field.type, place_of[part.columns[result.fields.size()]]});
    return result;
  };
  if (kafka.key) layout.key = written(*kafka.key);
  layout.value = written(kafka.value);
  // Without a key, only one partition keeps a row and its retraction in order.
  if (kafka.value.format.has_changes && !kafka.key) layout.partition = 0;
  return layout;
}

kafka::SinkOptions read_sink_options(const KafkaTable& kafka, TableOptions& options) {
  kafka::SinkOptions sink{.topics = kafka.topics, .properties = kafka.properties};
  sink.is_exactly_once = options.choice("sink.delivery-guarantee", {"exactly-once", "at-least-once", "none"}) == 0;
  options.refuse("sink.semantic", "use 'sink.delivery-guarantee'");
  if (!kafka.is_upsert)
    sink.has_fixed_partitions = options.choice("sink.partitioner", {"default", "fixed", "round-robin"}) == 1;
  sink.id_prefix = options.text("sink.transactional-id-prefix").value_or(sink.id_prefix);
  sink.expired_marker =
      static_cast<kafka::ExpiredMarker>(options.choice("sink.expired-marker", {"fail", "send", "drop"}));
  sink.marker_refresh = options.duration("sink.marker-refresh-interval").value_or(sink.marker_refresh);
  sink.drops_messages_over = options.size("sink.drop-messages-over").value_or(sink.drops_messages_over);
  options.accept({"sink.transaction-naming-strategy", "sink.buffer-flush.max-rows", "sink.buffer-flush.interval"});
  return sink;
}

}  // namespace

void open_kafka_sink(const KafkaTable& kafka, TableOptions& options, Connector& connector) {
  connector.takes_changes = kafka.is_upsert || kafka.value.format.has_changes;
  connector.upserts = kafka.is_upsert;
  connector.open_sink = [kafka, sink = read_sink_options(kafka, options)](const Locale& locale) {
    if (kafka.topics.empty())
      throw OptionError("topic-pattern", "a table that is written needs 'topic', not a pattern");
    MessageLayout layout = message_layout(kafka, locale);
    if (sink.has_fixed_partitions) layout.partition.reset();
    return kafka::make_sink(sink, [layout](const Type& /*type*/) { return std::make_unique<RowPacker>(layout); });
  };
}

}  // namespace weir::sql
