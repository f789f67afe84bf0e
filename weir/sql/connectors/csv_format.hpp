// The parts of the format 'csv'.
#pragma once

#include <algorithm>

#include "weir/connectors/formats/csv_scanner.hpp"
#include "weir/sql/connectors/format.hpp"

namespace weir::sql {

struct CsvOptions {
  enum class Header : std::uint8_t { if_it_matches, present, absent };

  std::optional<char> delimiter;  // otherwise a comma, or whichever gives a header that matches
  CsvDialect dialect;
  std::string element_delimiter = ";";
  std::optional<std::string> null_literal;
  Header header = Header::if_it_matches;
  bool guards_formulas = false;
};

/// Which cell of a row holds each field. It is stored in checkpoints.
struct CsvLayout {
  char delimiter = ',';
  std::vector<std::uint32_t> positions;
  std::uint32_t width = 0;  // zero until the top of the input has been read
  bool is_padded = false;   // as in CsvHeader
  /// The text of a header that was found by its names, or of a first row that has most of them. No record may equal it.
  std::string names_row;
  bool lacks_names = false;  // that row is of the second kind
};
WEIR_RECORD(CsvLayout, delimiter, positions, width, is_padded, names_row, lacks_names)

struct CsvTop {
  CsvLayout layout;
  std::size_t data_start = 0;
};

/// Looks for a header. Gives nothing if `bytes` is too short to tell.
std::optional<CsvTop> read_csv_top(std::string_view bytes, bool is_last, const RowType& fields,
                                   const CsvOptions& options);
/// Whether the file is named as SQL names its output, which has no header and may have guards.
bool is_sql_output(const std::string& path);
/// Whether text gets a ' in front: a formula, and one that has some already, so that a reader can take exactly one off.
inline bool needs_guard(std::string_view text) {
  return is_formula(text.substr(std::min(text.find_first_not_of('\''), text.size())));
}
/// A blank line or a comment.
bool holds_no_record(const CsvRow& row, const CsvDialect& dialect);
/// The number of cells, without empty ones beyond `width`.
std::size_t filled_width(const CsvRow& row, std::size_t width);

std::unique_ptr<Decoder> make_csv_decoder(FrameBuilder builder, CsvOptions options, std::size_t max_record_bytes);
std::unique_ptr<Encoder> make_csv_encoder(std::vector<WrittenField> fields, CsvOptions options);

}  // namespace weir::sql
