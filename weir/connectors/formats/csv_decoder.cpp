#include "weir/connectors/formats/csv_decoder.hpp"

#include <algorithm>
#include <array>

#include "weir/connectors/formats/csv_binding.hpp"
#include "weir/core/encoding.hpp"

namespace weir {
namespace {

class CsvDecoder final : public Decoder {
 public:
  CsvDecoder(const Type& type, const DecoderOptions& options, std::size_t max_record_bytes)
      : binding_(type, options),
        max_record_bytes_(max_record_bytes),
        message_delimiter_(options.delimiter.value_or(',')) {}

  std::size_t decode(std::string_view bytes, bool is_last, DecoderOutput& out) override {
    std::size_t used = 0;
    if (!is_ready()) {
      used = std::min(bytes.find_first_not_of("\r\n"), bytes.size());
      std::optional<FoundHeader> found = binding_.find_header(bytes.substr(used), is_last);
      if (!found) return is_last ? bytes.size() : used;
      binding_.use_header(std::move(found->header));
      used += found->data_start;
    }
    while (!out.is_full()) {
      const std::string_view rest = bytes.substr(used);
      const std::size_t wanted = std::min(rows_per_scan, out.limit - out.rows.size());
      scanner_.scan(rest, binding_.header().delimiter, is_last, wanted);
      const std::size_t size = scanner_.bytes_in(scanner_.size());
      const bool all_valid = is_utf8(rest.substr(0, size));
      if (!all_valid || !decode_by_column(out.rows)) {
        for (std::size_t i = 0; i < scanner_.size(); ++i) decode_row(scanner_.row(i), all_valid, out);
      }
      used += size;
      if (scanner_.size() < wanted) break;
    }
    return used;
  }

  void decode_messages(std::span<const std::string_view> messages, DecoderOutput& out) override {
    // No message speaks for the others, as the first row of a file does.
    if (!is_ready()) binding_.use_header({.delimiter = message_delimiter_, .names = {""}});
    decode_csv_messages(*this, {}, messages, out);
  }

  bool is_ready() const override { return !binding_.header().names.empty(); }
  std::string state() const override { return to_bytes(binding_.header()); }
  void restore(std::string_view state) override {
    if (auto header = from_bytes<CsvHeader>(state); !header.names.empty()) binding_.use_header(std::move(header));
  }
  LineEnds line_ends() const override { return LineEnds::end_records_outside_quotes; }
  std::unique_ptr<EndFinder> end_finder(bool in_quotes) const override {
    return make_csv_end_finder(binding_.header().delimiter, in_quotes);
  }

 private:
  /// So few that their bytes are still in the first-level cache when their cells are parsed.
  static constexpr std::size_t rows_per_scan = 96;

  /// The fast path, for a scan without a bad record. Otherwise it adds nothing and returns false.
  bool decode_by_column(Column& values) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < scanner_.size(); ++i) {
      const CsvRow row = scanner_.row(i);
      if (row.text().size() > max_record_bytes_ || scanner_.quote_problem(row) != nullptr) return false;
      if (!binding_.is_gap(row)) rows_[count++] = row;
    }
    const std::size_t first = values.size();
    values.resize(first + count);
    if (count == 0 || binding_.fill(scanner_, {rows_.data(), count}, values.at(first))) return true;
    values.resize(first);
    return false;
  }

  void decode_row(const CsvRow& row, bool known_valid, DecoderOutput& out) {
    const std::string_view text = row.text();
    if (text.size() > max_record_bytes_) return out.reject(text, oversize_fault(max_record_bytes_, InputFormat::csv));
    if (!known_valid && !is_utf8(text)) return out.reject(text, encoding_fault());
    if (const char* problem = scanner_.quote_problem(row)) return out.reject(text, {.error = problem});
    if (binding_.is_gap(row)) return;
    if (!binding_.fill(scanner_, {&row, 1}, out.rows.add())) out.reject_last(text, binding_.take_fault());
  }

  CsvBinding binding_;
  CsvScanner scanner_;
  std::array<CsvRow, rows_per_scan> rows_{};
  std::size_t max_record_bytes_;
  char message_delimiter_;
};

}  // namespace

void decode_csv_messages(Decoder& decoder, const CsvDialect& dialect, std::span<const std::string_view> messages,
                         DecoderOutput& out) {
  const auto has_quoting = [&](std::string_view text) {
    return (dialect.quote && text.find(*dialect.quote) != text.npos) ||
           (dialect.escape && text.find(*dialect.escape) != text.npos);
  };
  std::unique_ptr<EndFinder> ends;
  const auto is_closed = [&](std::string_view message) {
    if (!ends) ends = decoder.end_finder(false);
    for (std::string_view rest(message.data(), message.size() + 1); !rest.empty();) {
      const std::size_t size = ends->find(rest);
      if (size == rest.npos) return false;
      rest.remove_prefix(size);
    }
    return true;
  };
  const auto decode_together = [&](std::span<const std::string_view> run) {
    for (std::string_view rest = bytes_of_all(run); !rest.empty();) {
      out.limit = out.rows.size() + run.size();
      rest.remove_prefix(decoder.decode(rest, true, out));
    }
  };
  std::size_t first = 0;
  for (std::size_t at = has_quoting(bytes_of_all(messages)) ? 0 : messages.size(); at < messages.size(); ++at) {
    if (!has_quoting(messages[at]) || is_closed(messages[at])) continue;
    ends.reset();
    decode_together(messages.subspan(first, at + 1 - first));
    first = at + 1;
  }
  if (first < messages.size()) decode_together(messages.subspan(first));
}

std::unique_ptr<Decoder> make_csv_decoder(const Type& type, const DecoderOptions& options,
                                          std::size_t max_record_bytes) {
  return std::make_unique<CsvDecoder>(type, options, max_record_bytes);
}

}  // namespace weir
