// Reads CSV into frames.
#include "weir/connectors/formats/csv_decoder.hpp"

#include <algorithm>

#include "weir/core/encoding.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/connectors/csv_format.hpp"

namespace weir::sql {
namespace {

class CsvDecoder final : public Decoder, CellSource {
 public:
  CsvDecoder(FrameBuilder builder, CsvOptions options, std::size_t max_record_bytes)
      : builder_(std::move(builder)),
        options_(std::move(options)),
        scanner_(options_.dialect),
        max_record_bytes_(max_record_bytes) {
    if (is_sql_output(builder_.origin().name)) {
      options_.header = CsvOptions::Header::absent;
    } else {
      options_.guards_formulas = false;  // In other files, a ' is part of the text.
    }
  }

  std::size_t decode(std::string_view bytes, bool is_last, DecoderOutput& out) override {
    std::size_t used = 0;
    if (!is_ready()) {
      std::optional<CsvTop> top = read_csv_top(bytes, is_last, builder_.plan().fields, options_);
      if (!top) return 0;
      layout_ = std::move(top->layout);
      used = top->data_start;
    }
    while (!out.is_full()) {
      const std::string_view rest = bytes.substr(used);
      const std::size_t wanted = std::min(rows_per_scan, out.limit - out.rows.size());
      scanner_.scan(rest, layout_.delimiter, is_last, wanted);
      const std::size_t size = scanner_.bytes_in(scanner_.size());
      add_rows(rest.substr(0, size));
      builder_.build(*this, out);
      used += size;
      if (scanner_.size() < wanted) break;
    }
    return used;
  }

  void decode_messages(std::span<const std::string_view> messages, DecoderOutput& out) override {
    options_.header = CsvOptions::Header::absent;
    if (!is_ready()) layout_ = read_csv_top({}, true, builder_.plan().fields, options_).value().layout;
    decode_csv_messages(*this, options_.dialect, messages, out);
  }

  bool is_ready() const override { return layout_.width > 0; }
  std::string state() const override { return to_bytes(layout_); }
  void restore(std::string_view state) override {
    layout_ = from_bytes<CsvLayout>(state);
    if (is_ready() && layout_.positions.size() != builder_.plan().fields.size()) {
      throw_permanent("the table's columns have changed since its checkpoint; declare them as before, or start anew");
    }
  }
  LineEnds line_ends() const override {
    if (options_.dialect.escape) return LineEnds::mean_nothing;
    return options_.dialect.quote ? LineEnds::end_records_outside_quotes : LineEnds::end_records;
  }
  std::unique_ptr<EndFinder> end_finder(bool in_quotes) const override {
    return make_csv_end_finder(layout_.delimiter, in_quotes, options_.dialect);
  }

 private:
  /// So few that their bytes are still in a near cache when their cells are parsed.
  static constexpr std::size_t rows_per_scan = 256;

  void add_rows(std::string_view bytes) {
    const bool is_sound = bytes.size() <= max_record_bytes_ && is_utf8(bytes);
    const std::size_t usual_width = is_sound && layout_.width > 1 ? layout_.width : 0;
    rows_.resize(scanner_.size());
    for (std::size_t index = 0; index < scanner_.size(); ++index) {
      const CsvRow row = rows_[builder_.size()] = scanner_.row(index);
      if (row.size == usual_width && scanner_.quote_problem(row) == nullptr && row.text() != layout_.names_row)
          [[likely]] {
        builder_.add(row.text());
      } else if (!holds_no_record(row, options_.dialect)) {
        std::optional<Fault> fault = check(row);
        fault ? builder_.add_bad(row.text(), std::move(*fault)) : builder_.add(row.text());
      }
    }
  }

  std::optional<Fault> check(const CsvRow& row) const {
    if (row.text().size() > max_record_bytes_) return oversize_fault(max_record_bytes_, InputFormat::csv);
    if (!is_utf8(row.text())) return encoding_fault();
    if (const char* problem = scanner_.quote_problem(row)) return Fault{.error = problem};
    if (row.text() == layout_.names_row) {
      return Fault{.error =
                       layout_.lacks_names
                           ? "the row looks like a header, but does not name all of the table's columns; correct the "
                             "names, or set 'csv.header' to 'true' to skip it or to 'false' to read it"
                           : "the row repeats the header, as in files that were joined; remove it, or set 'csv.header' "
                             "to 'true' if it is a record"};
    }
    const std::size_t size = filled_width(row, layout_.width);
    if (size == layout_.width || (size < layout_.width && builder_.plan().ignores_errors)) return std::nullopt;
    return Fault{.error = "the row has " + format_count(size, "cell") + " where " + std::to_string(layout_.width) +
                          " are expected; check the table's columns and 'csv.field-delimiter'"};
  }

  void cells(std::size_t field, Rows rows, Cell* out) override {
    const std::size_t position = layout_.positions[field];
    const std::span<Cell> found(out, rows.size());
    for (const std::uint32_t index : rows) {
      const CsvRow& row = rows_[index];
      *out++ = position < row.size ? row.cell(position) : Cell{};
    }
    if (!scanner_.is_plain() || layout_.is_padded) unquote(found, layout_.is_padded && position > 0);
    if (!options_.null_literal && !options_.guards_formulas) return;
    for (Cell& cell : found) {
      if (cell == options_.null_literal) cell = {};
      if (options_.guards_formulas && cell.starts_with('\'') && needs_guard(cell)) cell.remove_prefix(1);
    }
  }

  void unquote(std::span<Cell> found, bool is_padded) {
    unquoted_ = {};
    for (Cell& cell : found) {
      if (is_padded && cell.starts_with(' ')) cell.remove_prefix(1);
      if (cell.empty()) continue;
      const std::string_view value = scanner_.value(cell);
      const bool is_in_place =
          std::less_equal()(cell.data(), value.data()) && std::less_equal()(value.data(), cell.data() + cell.size());
      cell = is_in_place ? value : store_cell(unquoted_, value);
    }
  }

  std::optional<Value> parse(const DataType& type, Cell cell) override {
    if (!type.is_nested()) return builder_.parser().parse(type, cell);
    if (cell.empty()) return type.id == TypeId::array ? Value{pack({})} : Value{};
    std::vector<Value> parts;
    for (std::size_t start = 0; start <= cell.size();) {
      if (type.id == TypeId::row && parts.size() == type.children.size()) return std::nullopt;
      const std::string_view text = cell.substr(start, cell.find(options_.element_delimiter, start) - start);
      start += text.size() + options_.element_delimiter.size();
      std::optional<Value> part =
          text == options_.null_literal ? Value{} : builder_.parser().parse_part(part_type(type, parts.size()), text);
      if (!part) return std::nullopt;
      parts.push_back(std::move(*part));
    }
    if (type.id == TypeId::row && parts.size() < type.children.size()) {
      if (!builder_.plan().ignores_errors) return std::nullopt;
      parts.resize(type.children.size());
    }
    return pack(parts);
  }

  FrameBuilder builder_;
  CsvOptions options_;
  CsvScanner scanner_;
  std::size_t max_record_bytes_;
  CsvLayout layout_;
  std::vector<CsvRow> rows_;
  TextArena unquoted_;
};

}  // namespace

std::unique_ptr<Decoder> make_csv_decoder(FrameBuilder builder, CsvOptions options, std::size_t max_record_bytes) {
  return std::make_unique<CsvDecoder>(std::move(builder), std::move(options), max_record_bytes);
}

}  // namespace weir::sql
