// Feeds any bytes to the CSV decoders of records and of SQL. The first byte chooses the decoder.
//
// Instruments: weir/connectors/formats/csv_scanner.cpp
// Instruments: weir/connectors/formats/csv_[bdh]*.cpp weir/connectors/formats/*e_parser.cpp
// Instruments: weir/sql/connectors/csv_[df]*.cpp weir/sql/connectors/cell_parser.cpp weir/sql/data/*[er]_text.cpp
#include <array>

#include "tests/fuzz/decoding.hpp"

namespace weir::fuzz {
namespace {

bool feed_csv(std::string_view bytes) {
  static const std::array decodings{Decoding(type_of<Reading>(), {.format = InputFormat::csv}),
                                    Decoding(type_of<std::vector<std::string>>(),
                                             {.format = InputFormat::csv, .has_header = false, .delimiter = ','}),
                                    Decoding("csv"),
                                    Decoding("csv", {{"csv.field-delimiter", "|"},
                                                     {"csv.escape-character", "^"},
                                                     {"csv.allow-comments", "true"},
                                                     {"csv.null-literal", "-"},
                                                     {"csv.ignore-parse-errors", "true"}})};
  return decodings[take_choice(bytes, decodings.size())].check(bytes);
}

}  // namespace

const Target csv_target{"csv", feed_csv};

}  // namespace weir::fuzz
