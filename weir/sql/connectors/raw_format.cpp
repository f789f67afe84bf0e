// The format 'raw': each line is the value of a table's one column.
#include "weir/connectors/formats/lines.hpp"
#include "weir/sql/connectors/format.hpp"

namespace weir::sql {
namespace {

class RawDecoder final : public Decoder, CellSource {
 public:
  RawDecoder(FrameBuilder builder, std::size_t max_record_bytes)
      : builder_(std::move(builder)), max_record_bytes_(max_record_bytes) {}

  std::size_t decode(std::string_view bytes, bool is_last, DecoderOutput& out) override {
    LineSplitter lines(bytes, is_last);
    while (!out.is_full() && lines.split(out.limit - out.rows.size())) decode_messages(lines.found(), out);
    return lines.used();
  }

  void decode_messages(std::span<const std::string_view> messages, DecoderOutput& out) override {
    const bool all_valid = builder_.plan().fields[0].type.id != TypeId::string || is_utf8(bytes_of_all(messages));
    lines_ = messages;
    for (const std::string_view line : lines_) {
      if (line.size() > max_record_bytes_) {
        builder_.add_bad(line, oversize_fault(max_record_bytes_, InputFormat::text));
      } else {
        all_valid || is_utf8(line) ? builder_.add(line) : builder_.add_bad(line, encoding_fault());
      }
    }
    builder_.build(*this, out);
  }

 private:
  void cells(std::size_t /*field*/, Rows rows, Cell* out) override {
    for (const std::uint32_t row : rows) *out++ = lines_[row];
  }
  std::optional<Value> parse(const DataType& /*type*/, Cell cell) override { return std::string(cell); }

  FrameBuilder builder_;
  std::size_t max_record_bytes_;
  std::span<const std::string_view> lines_;
};

class RawEncoder final : public Encoder {
 public:
  explicit RawEncoder(std::size_t column) : column_(column) {}

  void append(std::string& out, const Column& rows, std::size_t row) override {
    out += frame_of(rows).columns[column_].values<std::string_view>()[row];
    out += '\n';
  }

 private:
  std::size_t column_;
};

}  // namespace

Format raw_format(const RowType& fields, TableOptions& options) {
  // The bytes of a number could hold a line end.
  if (fields.size() != 1 || (fields[0].type.id != TypeId::string && fields[0].type.id != TypeId::bytes)) {
    throw OptionError("format",
                      "the format 'raw' takes one column of type STRING or BYTES, not (" + describe(fields) + ")");
  }
  options.choice("raw.charset", {"utf-8", "utf8", "us-ascii"});
  options.choice("raw.endianness", {"big-endian", "little-endian"});
  return {.family = InputFormat::text,
          .make_decoder = [](FrameBuilder builder,
                             std::size_t limit) { return std::make_unique<RawDecoder>(std::move(builder), limit); },
          .make_encoder =
              [](const std::vector<WrittenField>& written) { return std::make_unique<RawEncoder>(written[0].column); }};
}

}  // namespace weir::sql
