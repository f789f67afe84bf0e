// Runs a decoder of records or of SQL rows over any bytes. Its result must not depend on the pieces that they come in.
#pragma once

#include <map>
#include <optional>

#include "tests/fuzz/target.hpp"
#include "weir/core/encoding.hpp"
#include "weir/sql/connectors/format.hpp"
#include "weir/sql/syntax/parser.hpp"

namespace weir::fuzz {

struct Reading {
  std::string s;
  std::optional<std::int32_t> n;
  std::optional<double> f;
  std::optional<bool> b;
  std::optional<Timestamp> t;
  std::optional<Date> day;
};
WEIR_RECORD(Reading, s, n, f, b, t, day)

/// A copy with just the slack that a reader may touch, so that a sanitizer sees a step beyond it.
class Padded {
 public:
  explicit Padded(std::string_view text) : bytes_(text.size() + reader_slack, '"') {
    text.copy(bytes_.data(), text.size());
  }
  std::string_view text() const { return {bytes_.data(), bytes_.size() - reader_slack}; }

 private:
  std::vector<char> bytes_;
};

class Decoding {
 public:
  Decoding(const Type& type, DecoderOptions options) : type_(&type), options_(std::move(options)) {}

  /// For a SQL table with this format and these options, and a column of every kind.
  explicit Decoding(const std::string& format_name, std::map<std::string, std::string> options = {}) {
    options["format"] = format_name;
    sql::StoredTable table{.name = "t", .options = std::move(options)};
    sql::ReadRequest request{};
    for (const auto& [name, type] :
         std::initializer_list<std::pair<const char*, const char*>>{{"s", "STRING"},
                                                                    {"n", "INT"},
                                                                    {"f", "DOUBLE"},
                                                                    {"b", "BOOLEAN"},
                                                                    {"t", "TIMESTAMP(6)"},
                                                                    {"day", "DATE"},
                                                                    {"d", "DECIMAL(30, 2)"},
                                                                    {"x", "BYTES"},
                                                                    {"a", "ARRAY<BIGINT>"},
                                                                    {"r", "ROW<p TIME, q TIMESTAMP_LTZ(3)>"}}) {
      request.columns.push_back(row_.size());
      row_.push_back({name, sql::parse_type(type)});
      table.columns.push_back({name, row_.back().type});
    }
    sql::TableOptions read(table);
    const sql::Format format = sql::read_format(row_, read);
    frame_type_ = sql::make_frame_type(row_, format.has_changes);
    type_ = request.type = frame_type_.get();
    options_ =
        sql::decoder_options(format, std::make_shared<sql::ReadPlan>(sql::read_plan(table, row_, format, request)));
  }

  /// The first byte gives the size of the pieces. Returns whether there was a good row.
  bool check(std::string_view bytes) const {
    const std::size_t piece_size = take_choice(bytes, 64) + 1;
    const std::optional<Outcome> whole = decode(bytes, bytes.size());
    require(whole == decode(bytes, piece_size), "pieces make no difference");
    return whole && !whole->rows.empty();
  }

 private:
  struct Outcome {
    std::string rows;
    std::vector<std::string> rejected;

    bool operator==(const Outcome&) const = default;
  };

  std::optional<Outcome> decode(std::string_view rest, std::size_t piece_size) const {
    Outcome outcome;
    Column rows(*type_);
    const auto reject = [&](std::string_view record, const Fault& /*fault*/) { outcome.rejected.emplace_back(record); };
    DecoderOutput out{rows, 1U << 16U, reject};
    const std::unique_ptr<Decoder> decoder = make_decoder(*type_, options_, 1U << 20U);
    try {
      for (std::size_t size = std::min(piece_size, rest.size()); !rest.empty();) {
        const std::size_t used = decoder->decode(Padded(rest.substr(0, size)).text(), size == rest.size(), out);
        require(used <= size && (used > 0 || size < rest.size()), "a decoder uses its last bytes, and no more");
        rest.remove_prefix(used);
        size = std::min(2 * (size - used) + piece_size, rest.size());
      }
    } catch (const Error&) {
      return std::nullopt;
    }
    ByteWriter encoded;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      frame_type_ ? sql::append_json_row(row_, sql::frame_of(rows), row, outcome.rows)
                  : encode(*type_, rows.at(row), encoded);
    }
    outcome.rows += encoded.view();
    return outcome;
  }

  const Type* type_ = nullptr;
  DecoderOptions options_;
  sql::RowType row_;
  std::shared_ptr<const Type> frame_type_;
};

}  // namespace weir::fuzz
