// Finds the rows and cells of CSV with SIMD. The grammar is RFC 4180's, widened to what people save: a row ends with
// CR or LF, spaces may surround a quoted cell, and a quote within an unquoted cell is text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/connectors/formats/decoder.hpp"

namespace weir {

/// What input may have besides its delimiter. With an escape or comments, it is scanned byte by byte.
struct CsvDialect {
  std::optional<char> quote = '"';
  std::optional<char> escape;  // takes away the meaning of the next byte
  bool has_comments = false;   // a line that starts with '#' is a row of one cell

  bool operator==(const CsvDialect&) const = default;
};

/// A row that a scanner has found. CRLF gives an empty row between its two bytes.
struct CsvRow {
  const char* bytes;
  const std::uint32_t* starts;  // of each cell, and of the next row
  std::size_t size;

  /// As written, with any quotes.
  std::string_view cell(std::size_t index) const { return span(index, index + 1); }
  std::string_view text() const { return span(0, size); }

 private:
  std::string_view span(std::size_t first, std::size_t end) const {
    return {bytes + starts[first], starts[end] - starts[first] - 1};
  }
};

/// What a scan finds. The arrays are longer than their counts, so that the scan can write without checks.
struct CsvIndex {
  static constexpr std::size_t surplus = 80;  // more than one block of bytes can add

  std::vector<std::uint32_t> starts;  // of cells
  std::vector<std::uint32_t> rows;    // each row's first cell in `starts`
  std::size_t start_count = 0;
  std::size_t row_count = 0;             // of whole rows
  std::vector<std::uint32_t> misquotes;  // the offsets of closing quotes that more text follows
  bool has_quotes = false;               // or escapes
  bool ends_in_quotes = false;
};

class CsvScanner {
 public:
  explicit CsvScanner(CsvDialect dialect = {}) : dialect_(dialect) {}

  /// Finds up to `limit` whole rows. `bytes` starts with a row; with `is_last`, the last one needs no line end.
  void scan(std::string_view bytes, char delimiter, bool is_last, std::size_t limit);

  std::size_t size() const { return index_.row_count; }
  CsvRow row(std::size_t index) const {
    const std::uint32_t first = index_.rows[index];
    return {bytes_.data(), &index_.starts[first], index_.rows[index + 1] - first};
  }
  /// Also those of a row that has not ended.
  std::size_t cells_seen() const { return index_.start_count; }
  /// The number of bytes in the first `count` rows.
  std::size_t bytes_in(std::size_t count) const;
  /// No cell of the last scan has quotes or escapes.
  bool is_plain() const { return !index_.has_quotes; }
  /// What is wrong with the quotes of a row, or null.
  const char* quote_problem(const CsvRow& row) const { return index_.has_quotes ? check_quotes(row) : nullptr; }
  /// A cell of the last scan without its quotes. Valid until the next call.
  std::string_view value(std::string_view cell) {
    const bool is_bare =
        !index_.has_quotes || cell.empty() || (cell[0] != ' ' && cell[0] != dialect_.quote && !dialect_.escape);
    return is_bare ? cell : unquote(cell);
  }

 private:
  const char* check_quotes(const CsvRow& row) const;
  std::string_view unquote(std::string_view cell);
  std::string_view unescape(std::string_view cell, std::optional<char> doubled);

  CsvDialect dialect_;
  std::string_view bytes_;
  CsvIndex index_;
  std::string unquoted_;
};

std::unique_ptr<EndFinder> make_csv_end_finder(char delimiter, bool in_quotes, CsvDialect dialect = {});

}  // namespace weir
