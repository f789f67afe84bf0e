// Reads JSON objects, bare or in Debezium's envelope, into frames.
#include "weir/connectors/formats/json_decoder.hpp"

#include <algorithm>
#include <unordered_map>

#include "weir/connectors/formats/json_parser.hpp"
#include "weir/sql/connectors/debezium_values.hpp"
#include "weir/sql/connectors/json_format.hpp"

namespace weir::sql {
namespace {

using TokenKind = JsonToken::Kind;

/// The value of a key of an object, or an invalid token.
JsonToken member(const JsonToken& object, std::string_view name) {
  JsonToken found;
  if (object.kind != TokenKind::object) return found;
  object.for_each([&](const JsonToken& key, const JsonToken& value) {
    if (key.kind == TokenKind::string ? key.text == name : key.plain_text() == name) found = value;
  });
  return found;
}

class JsonRows final : CellSource {
 public:
  JsonRows(FrameBuilder builder, JsonOptions options)
      : builder_(std::move(builder)),
        options_(std::move(options)),
        fields_(builder_.plan().fields),
        width_(fields_.size() + 1) {
    for (std::size_t field = 0; field < fields_.size(); ++field) {
      if (options_.needs_all_fields || builder_.needs(field)) field_named_.emplace(fields_[field].name, field);
      if (builder_.needs(field) && is_counted_time(fields_[field].type)) time_fields_.push_back(field);
    }
  }

  void decode(std::span<const std::string_view> records, DecoderOutput& out) {
    const bool has_changes = options_.envelope != JsonOptions::Envelope::none;
    const bool all_valid = is_utf8(bytes_of_all(records));
    tokens_.resize(std::max(tokens_.size(), (has_changes ? 2 : 1) * records.size() * width_));
    changes_.clear();
    time_text_ = {};
    attempts_.resize(records.size());
    if (!has_changes) read_like_last(records, tokens_.data(), attempts_);
    for (std::size_t index = 0; index < records.size(); ++index) {
      const std::string_view record = records[index];
      if (!all_valid && !is_utf8(record)) {
        builder_.add_bad(record, encoding_fault());
      } else if (has_changes) {
        add_changes(record);
      } else {
        attempts_[index].fits && !options_.needs_all_fields ? builder_.add(record) : add_object(record, record);
      }
    }
    if (has_changes) changes_.resize(builder_.size());
    builder_.build(*this, out, changes_);
  }

 private:
  /// What stood before a value of the last record, from the end of the value before it: `,"name":`.
  struct Lead {
    Cell text;
    std::size_t field;  // the last, spare place if no column wants the value
  };

  struct Attempt {
    JsonCursor cursor{{}};
    bool fits = false;
  };

  /// `is_lone_update` is for the row of an update that has no "before".
  void add_object(std::string_view record, std::string_view object, bool is_lone_update = false) {
    JsonToken* const values = &tokens_[builder_.size() * width_];
    Attempt attempt;
    read_like_last({&object, 1}, values, {&attempt, 1});
    if (!attempt.fits) {
      if (JsonCursor cursor(object); !read_any(cursor, values))
        return builder_.add_bad(record, json_syntax_fault(record, cursor));
    }
    for (std::size_t field = 0; options_.needs_all_fields && field < fields_.size(); ++field) {
      if (values[field].kind != TokenKind::invalid) continue;
      return builder_.add_bad(
          record, {fields_[field].name, "the record lacks this key; add it, or remove 'json.fail-on-missing-field'"});
    }
    if (options_.envelope != JsonOptions::Envelope::none) {
      std::optional<Fault> fault = is_lone_update ? find_unavailable(values) : std::nullopt;
      if (!fault) fault = spell_out_times(values);
      if (fault) return builder_.add_bad(record, std::move(*fault));
    }
    builder_.add(record);
  }

  std::optional<Fault> find_unavailable(const JsonToken* values) const {
    for (const auto& [name, field] : field_named_) {
      if (is_unavailable(values[field])) {
        return Fault{fields_[field].name,
                     "the update leaves this value out; in PostgreSQL, set the table's REPLICA IDENTITY to FULL"};
      }
    }
    return std::nullopt;
  }

  std::optional<Fault> spell_out_times(JsonToken* values) {
    for (const std::size_t field : time_fields_) {
      JsonToken& value = values[field];
      if (value.kind != TokenKind::number) continue;
      const DataType& type = fields_[field].type;
      const std::optional<std::string> text = counted_time_text(type, value.text);
      if (!text && !builder_.plan().ignores_errors)
        return Fault{fields_[field].name, describe_bad_count(type, value.text)};
      value = text ? JsonToken{TokenKind::string, store_cell(time_text_, *text)} : JsonToken{TokenKind::null};
    }
    return std::nullopt;
  }

  /// The fast path, for the same keys as the last record's, in the same order and spacing. Where a value begins depends
  /// on the one before it, so it takes one key of all objects at a time, and the processor works on several at once.
  void read_like_last(std::span<const std::string_view> objects, JsonToken* values, std::span<Attempt> attempts) const {
    for (std::size_t row = 0; row < objects.size(); ++row) attempts[row] = {JsonCursor(objects[row]), !leads_.empty()};
    const std::size_t width = width_;
    for (const auto [text, field] : leads_) {
      for (std::size_t row = 0; row < attempts.size(); ++row) {
        auto& [cursor, fits] = attempts[row];
        const JsonToken value = fits && cursor.take_exactly(text) ? cursor.value(1) : JsonToken{};
        if (value.kind == TokenKind::invalid) [[unlikely]]
          fits = false;
        // Member by member: a copy of the whole would have to wait for its parts to reach the cache.
        values[row * width + field].kind = value.kind;
        values[row * width + field].text = {value.text.data(), value.text.size()};
      }
    }
    for (Attempt& attempt : attempts) {
      attempt.fits = attempt.fits && attempt.cursor.take('}') && attempt.cursor.at_end();
      for (const std::size_t field : missing_) values[field] = {};
      values += width;
    }
  }

  bool read_any(JsonCursor& cursor, JsonToken* values) {
    std::fill_n(values, width_, JsonToken{});
    leads_.clear();
    lead_text_ = {};
    const bool is_valid = read_members(cursor, values);
    if (!is_valid) leads_.clear();
    missing_.clear();
    for (const auto& [name, field] : field_named_) {
      if (values[field].kind == TokenKind::invalid) missing_.push_back(field);
    }
    return is_valid;
  }

  bool read_members(JsonCursor& cursor, JsonToken* values) {
    const char* lead_start = cursor.position();
    if (!cursor.take('{')) return false;
    if (cursor.take('}')) return cursor.at_end();
    do {
      const JsonToken key = cursor.value(1);
      if (!key.is_string() || !cursor.take(':')) return false;
      const auto named =
          key.kind == TokenKind::string ? field_named_.find(key.text) : field_named_.find(key.plain_text());
      const std::size_t field = named == field_named_.end() ? fields_.size() : named->second;
      leads_.push_back({store_cell(lead_text_, {lead_start, cursor.position()}), field});
      values[field] = cursor.value(1);
      if (values[field].kind == TokenKind::invalid) return false;
      lead_start = cursor.position();
    } while (cursor.take(','));
    return cursor.take('}') && cursor.at_end();
  }

  void add_changes(std::string_view record) {
    JsonCursor cursor(record);
    JsonToken event = cursor.value();
    if (event.kind == TokenKind::invalid || !cursor.at_end())
      return builder_.add_bad(record, json_syntax_fault(record, cursor));
    if (options_.envelope == JsonOptions::Envelope::debezium_with_schema && event.kind != TokenKind::null)
      event = member(event, "payload");
    if (event.kind == TokenKind::null) return;  // a tombstone
    const std::string_view op = member(event, "op").text;
    if (op != "c" && op != "r" && op != "u" && op != "d") {
      return builder_.add_bad(
          record,
          {.error =
               R"(the record has no "op" of c, r, u or d; set 'debezium-json.schema-include' if, and only if, records have a "payload")"});
    }
    const bool removes = op == "u" || op == "d";
    const JsonToken before = removes ? member(event, "before") : JsonToken{};
    const JsonToken after = member(event, "after");
    const bool is_lone_update = op == "u" && before.kind <= TokenKind::null && builder_.plan().has_primary_key;
    if (removes && before.kind != TokenKind::object && !is_lone_update) {
      const std::string remedy = op == "u" ? "declare the PRIMARY KEY, or " : "";
      return builder_.add_bad(record, {.error = R"(the change has no "before" row; )" + remedy +
                                                "in PostgreSQL, set the table's REPLICA IDENTITY to FULL"});
    }
    if (op != "d" && after.kind != TokenKind::object)
      return builder_.add_bad(record, {.error = R"(the change has no "after" row)"});
    const auto add = [&](const JsonToken& row, Change change) {
      changes_.resize(builder_.size());
      changes_.push_back(change);
      add_object(record, row.text, is_lone_update);
    };
    if (is_lone_update) return add(after, Change::insert);  // It replaces the row that its key has.
    if (removes) add(before, op == "u" ? Change::update_before : Change::remove);
    if (op != "d") add(after, op == "u" ? Change::update_after : Change::insert);
  }

  void cells(std::size_t field, Rows rows, Cell* out) override {
    const bool is_nested = fields_[field].type.is_nested();
    cell_text_ = {};
    for (const std::uint32_t row : rows) {
      const JsonToken& value = tokens_[row * width_ + field];
      if (value.kind <= TokenKind::null) {
        *out++ = {};
      } else if (is_nested) {
        *out++ = value.is_string() ? Cell(value.text.data() - 1, value.text.size() + 2) : value.text;
      } else if (value.kind == TokenKind::escaped_string) {
        *out++ = value.unescape(cell_text_.allocate(value.text.size() + reader_slack));
      } else {
        *out++ = value.kind <= TokenKind::string ? value.text : store_cell(cell_text_, value.plain_text());
      }
    }
  }

  std::optional<Value> parse(const DataType& type, Cell cell) override {
    return type.is_nested() ? convert(type, JsonCursor(cell).value()) : builder_.parser().parse(type, cell);
  }

  std::optional<Value> convert(const DataType& type, const JsonToken& token) const {
    if (token.kind == TokenKind::null) return Value{};
    if (!type.is_nested()) return builder_.parser().parse(type, token.plain_text());
    if (token.kind != (type.id == TypeId::array ? TokenKind::array : TokenKind::object)) return std::nullopt;
    std::vector<Value> parts(type.names.size());
    std::unordered_map<std::string, std::size_t> places;  // by key, of which the last wins
    bool is_valid = true;
    const auto set = [&](std::size_t place, const JsonToken& from) {
      std::optional<Value> part = builder_.parser().or_null(convert(part_type(type, place), from));
      is_valid = is_valid && part;
      parts.resize(std::max(parts.size(), place + 1));
      if (part) parts[place] = std::move(*part);
    };
    token.for_each([&](const JsonToken& key, const JsonToken& value) {
      if (type.id == TypeId::array) return set(parts.size(), value);
      const std::string name = key.plain_text();
      if (type.id == TypeId::map) {
        const std::size_t place = places.emplace(name, parts.size()).first->second;
        set(place, key);
        return set(place + 1, value);
      }
      const auto place = static_cast<std::size_t>(std::ranges::find(type.names, name) - type.names.begin());
      if (place == type.names.size()) return;
      if (options_.needs_all_fields) places.emplace(name, place);
      set(place, value);
    });
    if (!is_valid || (options_.needs_all_fields && places.size() < type.names.size())) return std::nullopt;
    return pack(parts);
  }

  FrameBuilder builder_;
  JsonOptions options_;
  const RowType& fields_;
  std::size_t width_;
  std::unordered_map<std::string_view, std::size_t> field_named_;
  std::vector<std::size_t> time_fields_;

  std::vector<Lead> leads_;
  std::vector<std::size_t> missing_;  // the fields that the last record lacked
  TextArena lead_text_;

  std::vector<JsonToken> tokens_;  // `width_` for each row
  std::vector<Attempt> attempts_;
  std::vector<Change> changes_;
  TextArena time_text_;
  TextArena cell_text_;
};

}  // namespace

Fault json_syntax_fault(std::string_view record, const JsonCursor& cursor) {
  const std::string_view rest(cursor.position(), record.data() + record.size());
  return {.error = "the record is not a JSON object of at most " + std::to_string(max_json_depth) +
                   " levels: " + (rest.empty() ? "it ends too soon" : "the fault is at " + shown(rest))};
}

std::unique_ptr<Decoder> make_json_decoder(FrameBuilder builder, JsonOptions options, std::size_t max_record_bytes) {
  const auto decode = [rows = std::make_shared<JsonRows>(std::move(builder), std::move(options))](
                          std::span<const std::string_view> records, std::string_view /*bytes*/, DecoderOutput& out) {
    rows->decode(records, out);
  };
  return make_json_splitter(decode, 0, max_record_bytes);
}

}  // namespace weir::sql
