// Fills a row of a described type from the cells of a CSV row. Only the cells that the type uses are looked at.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "weir/connectors/formats/csv_header.hpp"
#include "weir/connectors/formats/csv_scanner.hpp"
#include "weir/connectors/formats/json_parser.hpp"
#include "weir/connectors/formats/value_parser.hpp"

namespace weir {

/// A nested record has a column for each of its fields, named like "from.city". A nested list or map is JSON in a cell.
class CsvBinding {
 public:
  /// Throws a usage error if `options` do not fit `type`.
  CsvBinding(const Type& type, DecoderOptions options);

  std::optional<FoundHeader> find_header(std::string_view bytes, bool is_last) const;
  /// Throws if the header lacks a column.
  void use_header(CsvHeader header);
  const CsvHeader& header() const { return header_; }

  /// A row of empty cells is a gap in the table, unless it is how a row of absent values is written.
  bool is_gap(const CsvRow& row) const {
    for (const char byte : row.text()) {
      if (byte != header_.delimiter && byte != ' ' && byte != '\t') return false;
    }
    return row.size == 1 || !all_optional_ || row.size != cells_.size();
  }
  /// Fills an array of values from rows that `scanner` found. If this returns false, take_fault() says why.
  bool fill(CsvScanner& scanner, std::span<const CsvRow> rows, void* values);
  Fault take_fault() { return std::move(fault_); }

 private:
  /// A value within the row. Those without parts take one cell each.
  struct Part {
    const Type* type;
    std::size_t offset;
    std::size_t first_cell;  // in cells_
    std::size_t end_cell;
    ValueParser parse;  // for a scalar
    std::vector<Part> parts;
  };

  Part describe(const Type& type, std::size_t offset, const std::string& name, bool is_optional);
  bool takes_whole_rows() const { return type_.kind == Kind::list || type_.kind == Kind::map; }
  bool goes_by_name() const { return options_.has_header && type_.kind == Kind::record; }
  void check_header_is_not_data();
  bool check_width(const CsvRow& row);
  std::string_view text_at(const CsvRow& row, std::size_t column) const;
  /// `value` is the part's place for the first row; those for the others follow at the size of the row type.
  bool fill_part(const Part& part, std::span<const CsvRow> rows, void* value);
  template <class Fill>
  bool each_row(std::span<const CsvRow> rows, void* value, const Fill& fill) const;
  bool fill_optional(const Part& part, const CsvRow& row, void* value);
  bool fill_from_json(const Part& part, const CsvRow& row, void* value);
  bool fill_whole_row(const CsvRow& row, void* value);
  bool refuse(std::string field, std::string_view text, Problem problem);

  const Type& type_;
  DecoderOptions options_;
  std::vector<WantedColumn> cells_;
  bool all_optional_ = true;
  Part root_{};
  std::unique_ptr<JsonParser> json_;

  CsvHeader header_;
  std::vector<std::size_t> columns_;  // of each of cells_
  std::size_t least_width_ = 0;
  std::size_t width_ = 0;

  CsvScanner* scanner_ = nullptr;
  Fault fault_;
};

}  // namespace weir
