#include "weir/sql/connectors/kafka/message_rows.hpp"

#include <algorithm>

#include "weir/operators/source_operator.hpp"
#include "weir/sql/connectors/kafka/message_metadata.hpp"

namespace weir::sql {
namespace {

using kafka::Envelope;
using kafka::Messages;

/// How the keys or the values become frames of their own.
struct PartPlan {
  Format format;
  std::shared_ptr<const Type> type;
  std::shared_ptr<const ReadPlan> plan;
};

/// Where a column of the result comes from.
struct ColumnOrigin {
  enum class Kind : std::uint8_t { value, key, metadata };

  Kind kind;
  std::size_t place;  // in the part's frames
  StoredColumn column;
};

struct MessagePlan {
  PartPlan value;
  std::optional<PartPlan> key;
  std::vector<ColumnOrigin> origins;  // for each column that is read
  Locale locale;
  bool has_changes = false;
  bool needs_key = false;           // a message without one has no row
  bool has_tombstone_rows = false;  // a message without a value has one
};

/// Decodes the keys or the values, and knows the message of each row.
class PartDecoder {
 public:
  PartDecoder(const PartPlan& part, const Settings& settings, bool traces) : part_(part) {
    FrameBuilder builder(part.plan, {});
    if (traces) builder.trace_rows(starts_);
    decoder_ = part.format.make_decoder(std::move(builder), settings.max_record_bytes);
  }
  PartDecoder(const PartDecoder&) = delete;
  PartDecoder& operator=(const PartDecoder&) = delete;
  ~PartDecoder() = default;

  void decode(const Messages& messages, std::span<const std::string_view> parts, bool Envelope::*is_there, Column& rows,
              SourceOutput& out) {
    const auto on_fault = [&](std::string_view record, Fault fault) {
      reject(messages.bad_record(parts, record, std::move(fault)), out);
    };
    starts_.clear();
    next_row_ = 0;
    DecoderOutput decoded{rows, messages.size(), on_fault, &out.filtered()};
    messages.decode(parts, is_there, *decoder_, decoded);
  }

  /// The other part's format may be lenient although this one is not.
  void reject(BadRecord record, SourceOutput& out) const {
    if (!part_.format.ignores_errors) throw_bad_record(record, *part_.plan->request.type);
    out.reject(std::move(record));
  }

  /// The next row that has come from `part`, or no_row. Parts must be asked for in their order.
  std::uint32_t take_row_of(std::string_view part) {
    while (next_row_ < starts_.size() && starts_[next_row_] < part.data()) ++next_row_;
    return next_row_ < starts_.size() && starts_[next_row_] <= part.data() + part.size() ? next_row_++ : Vector::no_row;
  }

 private:
  const PartPlan& part_;
  std::vector<const char*> starts_;
  std::uint32_t next_row_ = 0;
  std::unique_ptr<Decoder> decoder_;
};

/// For a query that needs only what the values hold.
class ValueRows final : public kafka::MessageDecoder {
 public:
  ValueRows(const PartPlan& part, const Settings& settings) : values_(part, settings, false) {}

  void decode(const Messages& messages, SourceOutput& out) override {
    values_.decode(messages, messages.values, &Envelope::has_value, out.rows(), out);
  }

 private:
  PartDecoder values_;
};

class JoinedRows final : public kafka::MessageDecoder {
 public:
  JoinedRows(const MessagePlan& plan, const Settings& settings) : plan_(plan), values_(plan.value, settings, true) {
    if (plan.key) keys_.emplace(*plan.key, settings, true);
  }

  void decode(const Messages& messages, SourceOutput& out) override {
    Column values(*plan_.value.type);
    values_.decode(messages, messages.values, &Envelope::has_value, values, out);
    Column keys = plan_.key ? Column(*plan_.key->type) : Column();
    if (keys_) keys_->decode(messages, messages.keys, &Envelope::has_key, keys, out);
    pair_rows(messages, out);
    if (indexes_.empty()) return;

    Frame frame;
    frame.size = indexes_.size();
    for (const auto& [kind, place, column] : plan_.origins) {
      const bool is_value = kind == ColumnOrigin::Kind::value;
      const Column& part = is_value ? values : keys;
      if (kind == ColumnOrigin::Kind::metadata) {
        frame.columns.push_back(read_message_metadata(column, messages, indexes_, plan_.locale.zone));
      } else if (part.empty()) {
        frame.columns.push_back(Vector::repeated(column.type.layout(), {}, frame.size));
      } else {
        frame.columns.push_back(frame_of(part).columns[place].gather(is_value ? value_rows_ : key_rows_));
      }
    }
    for (const std::uint32_t row : plan_.has_changes ? Rows(value_rows_) : Rows())
      frame.changes.push_back(row == Vector::no_row ? Change::remove : frame_of(values).change(row));
    append_frame(out.rows(), std::move(frame));
  }

 private:
  /// Finds the message, the value and the key of each row of the result.
  void pair_rows(const Messages& messages, SourceOutput& out) {
    indexes_.clear();
    value_rows_.clear();
    key_rows_.clear();
    for (std::uint32_t index = 0; index < messages.size(); ++index) {
      const Envelope& envelope = messages.envelopes[index];
      if (!envelope.has_value && !plan_.has_tombstone_rows) continue;
      const std::uint32_t key_row = keys_ ? keys_->take_row_of(messages.keys[index]) : Vector::no_row;
      if (keys_ && plan_.needs_key && key_row == Vector::no_row) {
        // A key that is bad has been rejected already.
        if (!envelope.has_key || messages.keys[index].empty()) keys_->reject(missing_key(messages, index), out);
        continue;
      }
      const auto add = [&](std::uint32_t value_row) {
        indexes_.push_back(index);
        value_rows_.push_back(value_row);
        key_rows_.push_back(key_row);
      };
      if (!envelope.has_value) add(Vector::no_row);
      for (std::uint32_t row = 0; (row = values_.take_row_of(messages.values[index])) != Vector::no_row;) add(row);
    }
  }

  static BadRecord missing_key(const Messages& messages, std::size_t index) {
    return {.source = messages.place_of(index),
            .error = "the message has no key, but a column of the key is NOT NULL or in the primary key",
            .raw = std::string(messages.values[index])};
  }

  const MessagePlan& plan_;
  PartDecoder values_;
  std::optional<PartDecoder> keys_;
  std::vector<std::uint32_t> indexes_;
  std::vector<std::uint32_t> value_rows_;
  std::vector<std::uint32_t> key_rows_;
};

bool holds_column(const MessagePart& part, std::size_t column) { return std::ranges::count(part.columns, column) > 0; }

/// A column that both have comes from the value, unless the key says which row the message is about.
ColumnOrigin::Kind origin_of(const KafkaTable& kafka, std::size_t column) {
  const bool is_in_value = holds_column(kafka.value, column);
  if (kafka.key && holds_column(*kafka.key, column) && (kafka.is_upsert || !is_in_value))
    return ColumnOrigin::Kind::key;
  return is_in_value ? ColumnOrigin::Kind::value : ColumnOrigin::Kind::metadata;
}

/// Reads the columns that come from `part`, and notes their places in `origins`.
PartPlan plan_part(const KafkaTable& kafka, const MessagePart& part, ColumnOrigin::Kind kind, const ReadRequest& wanted,
                   std::vector<ColumnOrigin>& origins) {
  StoredTable table{.primary_key = kafka.table.primary_key};
  ReadRequest request{.locale = wanted.locale};
  RowType row;
  for (std::size_t field = 0; field < part.fields.size(); ++field) {
    const std::size_t column = part.columns[field];
    const bool is_from_here = origin_of(kafka, column) == kind;
    table.columns.push_back(
        {part.fields[field].name, part.fields[field].type, is_from_here && kafka.table.columns[column].is_not_null});
    const auto read = std::ranges::find(wanted.columns, column);
    if (!is_from_here || read == wanted.columns.end()) continue;
    origins[static_cast<std::size_t>(read - wanted.columns.begin())].place = row.size();
    request.columns.push_back(field);
    row.push_back(part.fields[field]);
  }
  const std::shared_ptr<const Type> type = make_frame_type(row, part.format.has_changes);
  request.type = type.get();
  return {part.format, type,
          std::make_shared<ReadPlan>(read_plan(table, part.fields, part.format, std::move(request)))};
}

RowDecoding only_values(const KafkaTable& kafka, const ReadRequest& request) {
  StoredTable table = kafka.table;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (!holds_column(kafka.value, column)) table.columns[column].is_not_null = false;
  }
  const auto part = std::make_shared<const PartPlan>(
      PartPlan{.format = kafka.value.format,
               .plan = std::make_shared<ReadPlan>(read_plan(table, kafka.value.fields, kafka.value.format, request))});
  return {{[part](const Settings& settings) { return std::make_unique<ValueRows>(*part, settings); }},
          request.filter.has_value()};
}

}  // namespace

RowDecoding row_decoding(const KafkaTable& kafka, const ReadRequest& request) {
  using Kind = ColumnOrigin::Kind;
  const std::vector<StoredColumn>& columns = kafka.table.columns;
  const auto plan = std::make_shared<MessagePlan>(
      MessagePlan{.locale = request.locale, .has_changes = kafka.is_upsert || kafka.value.format.has_changes});
  // To the format 'raw', a missing value is NULL.
  plan->has_tombstone_rows = kafka.is_upsert || (kafka.value.format.family == InputFormat::text &&
                                                 !columns[kafka.value.columns[0]].is_not_null);
  for (std::size_t column = 0; column < columns.size(); ++column)
    plan->needs_key = plan->needs_key || (origin_of(kafka, column) == Kind::key && columns[column].is_not_null);
  const auto are_values = [&](const std::vector<std::size_t>& some) {
    return std::ranges::all_of(some, [&](std::size_t column) { return origin_of(kafka, column) == Kind::value; });
  };
  if (!plan->has_tombstone_rows && !plan->needs_key && are_values(request.columns) &&
      (!request.filter || are_values(request.filter->columns))) {
    return only_values(kafka, request);
  }

  kafka::Decoding decoding{.needs_keys = plan->needs_key};
  for (const std::size_t column : request.columns) {
    plan->origins.push_back({origin_of(kafka, column), 0, columns[column]});
    decoding.needs_keys = decoding.needs_keys || plan->origins.back().kind == Kind::key;
    decoding.needs_headers = decoding.needs_headers || columns[column].metadata_key == "headers";
  }
  plan->value = plan_part(kafka, kafka.value, Kind::value, request, plan->origins);
  if (kafka.key && decoding.needs_keys) plan->key = plan_part(kafka, *kafka.key, Kind::key, request, plan->origins);
  decoding.make_decoder = [plan](const Settings& settings) { return std::make_unique<JoinedRows>(*plan, settings); };
  return {std::move(decoding)};
}

}  // namespace weir::sql
