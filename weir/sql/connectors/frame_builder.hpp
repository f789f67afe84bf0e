// Makes frames of the records that a format has found: only the wanted columns, only for rows that pass the filter.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/connectors/formats/decoder.hpp"
#include "weir/sql/connectors/cell_parser.hpp"
#include "weir/sql/connectors/connectors.hpp"

namespace weir::sql {

/// What all readers of one source share.
struct ReadPlan {
  /// The text that a column has in all rows of an input, or nothing for NULL. A nested value comes packed.
  using Constant = std::function<std::optional<std::string>(const InputOrigin&, const StoredColumn&)>;
  static constexpr std::size_t no_field = SIZE_MAX;

  std::vector<StoredColumn> columns;
  RowType fields;                     // the columns that records hold
  std::vector<std::size_t> field_of;  // for each column
  Constant constant;                  // for the others
  ReadRequest request;
  std::string lenient_option;  // the one that ignores errors, if the format has one
  bool ignores_errors = false;
  bool has_primary_key = false;  // so a change need not say which row it replaces
};

/// The rows that were added to a builder since its last build().
class CellSource {
 public:
  /// The cells need to last only until the next call.
  virtual void cells(std::size_t field, Rows rows, Cell* out) = 0;
  /// Reads a cell that parse_common() leaves. Gives nothing for a bad value.
  virtual std::optional<Value> parse(const DataType& type, Cell cell) = 0;

 protected:
  ~CellSource() = default;
};

class FrameBuilder {
 public:
  FrameBuilder(std::shared_ptr<const ReadPlan> plan, InputOrigin origin);

  const ReadPlan& plan() const { return *plan_; }
  const InputOrigin& origin() const { return origin_; }
  const CellParser& parser() const { return parser_; }
  /// Whether CellSource::cells() may be asked for the field.
  bool needs(std::size_t field) const;

  /// From now on it appends to `starts` where the record of each row that it builds begins.
  void trace_rows(std::vector<const char*>& starts) { starts_ = &starts; }

  // Records come in their order. The source knows a row by the number of calls of these two before it.
  void add(std::string_view record) { records_.push_back(record); }
  void add_bad(std::string_view record, Fault fault);
  std::size_t size() const { return records_.size(); }

  /// Appends the good rows and rejects the others. `changes` is empty, or has one for each row.
  void build(CellSource& source, DecoderOutput& out, std::span<const Change> changes = {});

 private:
  void read_column(CellSource& source, std::size_t column, Vector& out, std::size_t first);
  /// Fills `frame` from its size on, without adding to that. Rows that turn out to be bad leave rows_.
  void read_columns(CellSource& source, std::span<const std::size_t> columns, Frame& frame);
  void drop_bad_rows();
  Cell constant(std::size_t column);

  std::shared_ptr<const ReadPlan> plan_;
  InputOrigin origin_;
  CellParser parser_;
  std::optional<RowFilter> filter_;
  std::vector<std::size_t> only_checked_;  // NOT NULL columns that the query does not use
  TextArena constant_text_;
  std::vector<std::optional<Cell>> constants_;

  std::vector<const char*>* starts_ = nullptr;
  std::vector<std::string_view> records_;
  std::map<std::uint32_t, Fault> faults_;  // by row
  std::vector<std::uint32_t> rows_;        // those that are still in
  std::vector<std::uint32_t> picked_;
  std::vector<Cell> cells_;
  Frame tested_;
  Frame checked_;
};

}  // namespace weir::sql
