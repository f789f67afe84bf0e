// Reads the top of a CSV input: which delimiter it uses, where its header is, and which column holds which field.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/connectors/formats/decoder_options.hpp"
#include "weir/core/record.hpp"

namespace weir {

struct CsvHeader {
  char delimiter = ',';
  std::vector<std::string> names;  // without a header: the cells of the first row
  bool is_padded = false;          // a space follows each delimiter, so such spaces are not data
};
WEIR_RECORD(CsvHeader, delimiter, names, is_padded)

/// A column that the header must have.
struct WantedColumn {
  std::string field;
  std::string name;
};

struct FoundHeader {
  CsvHeader header;
  std::size_t data_start;
  char rival_delimiter = 0;  // splits the row too, if its commas are read as part of numbers
};

/// The header is the first row that has all of `wanted` or, if that is empty, the first below any title. `width` is
/// the number of cells to expect without a header. Gives nothing if `bytes` is too short to tell, or holds no row.
std::optional<FoundHeader> find_csv_header(std::string_view bytes, bool is_last, const DecoderOptions& options,
                                           std::span<const WantedColumn> wanted, std::size_t width);

/// For a first row that is data. Throws if it can be split in two ways, as `1;2,5` can; `option` names a delimiter.
void require_one_reading(const FoundHeader& found, std::string_view option);

/// The index of a column in the header. Throws if it is missing or ambiguous.
std::size_t find_column(const CsvHeader& header, const WantedColumn& wanted);

}  // namespace weir
