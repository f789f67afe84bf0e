// The options of the formats 'json' and 'debezium-json', and their output.
#include "weir/sql/connectors/json_format.hpp"

#include "weir/core/text.hpp"

namespace weir::sql {
namespace {

using Envelope = JsonOptions::Envelope;

class JsonEncoder final : public Encoder {
 public:
  JsonEncoder(std::vector<WrittenField> fields, JsonOptions options)
      : fields_(std::move(fields)), options_(std::move(options)) {
    for (const WrittenField& field : fields_) {
      append_json_string(keys_.emplace_back(","), field.name);
      keys_.back() += ':';
    }
  }

  void append(std::string& out, const Column& rows, std::size_t row) override {
    const Frame& frame = frame_of(rows);
    const auto object = [&] { append_object(out, frame, row); };
    options_.envelope == Envelope::none ? object() : append_debezium(out, retracts(frame.change(row)), object);
    out += '\n';
  }

 private:
  void append_object(std::string& out, const Frame& frame, std::size_t row) const {
    const std::size_t start = out.size();
    for (std::size_t index = 0; index < fields_.size(); ++index) {
      const Vector& column = frame.columns[fields_[index].column];
      if (options_.style.omits_null_fields && column.is_null(row)) continue;
      out += keys_[index];
      append_json(out, fields_[index].type, column, row, options_.style);
    }
    out.size() > start ? void(out[start] = '{') : out.push_back('{');
    out += '}';
  }

  std::vector<WrittenField> fields_;
  JsonOptions options_;
  std::vector<std::string> keys_;  // as ,"name":
};

Format make_format(const std::string& prefix, JsonOptions json, TableOptions& options) {
  json.style = {
      .time_separator = options.choice(prefix + "timestamp-format.standard", {"sql", "iso-8601"}) == 0 ? ' ' : 'T',
      .omits_null_fields = options.flag(prefix + "encode.ignore-null-fields"),
      .null_keys =
          static_cast<JsonStyle::NullKeys>(options.choice(prefix + "map-null-key.mode", {"fail", "drop", "literal"})),
      .null_key = options.text(prefix + "map-null-key.literal").value_or("null")};
  options.flag(prefix + "encode.decimal-as-plain-number");
  options.flag(prefix + "decode.json-parser.enabled");
  return {.family = InputFormat::json,
          .make_decoder = [json](FrameBuilder builder,
                                 std::size_t limit) { return make_json_decoder(std::move(builder), json, limit); },
          .make_encoder = [json](std::vector<WrittenField> written) -> std::unique_ptr<Encoder> {
            if (json.envelope == Envelope::debezium_with_schema) {
              throw OptionError("debezium-json.schema-include",
                                "'debezium-json.schema-include' is only for reading; remove it");
            }
            return std::make_unique<JsonEncoder>(std::move(written), json);
          },
          .lenient_option = prefix + "ignore-parse-errors",
          .has_changes = json.envelope != Envelope::none};
}

}  // namespace

Format json_format(const RowType& /*fields*/, TableOptions& options) {
  const std::string strict = "json.fail-on-missing-field";
  if (options.flag(strict) && options.flag("json.ignore-parse-errors")) {
    throw OptionError(strict, "'" + strict + "' contradicts 'json.ignore-parse-errors'; remove one");
  }
  return make_format("json.", {.needs_all_fields = options.flag(strict)}, options);
}

Format debezium_format(const RowType& /*fields*/, TableOptions& options) {
  const bool has_schema = options.flag("debezium-json.schema-include");
  return make_format("debezium-json.", {has_schema ? Envelope::debezium_with_schema : Envelope::debezium}, options);
}

}  // namespace weir::sql
