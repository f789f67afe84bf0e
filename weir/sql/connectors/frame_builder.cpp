#include "weir/sql/connectors/frame_builder.hpp"

#include <algorithm>
#include <numeric>

namespace weir::sql {
namespace {

bool contains(std::span<const std::size_t> columns, std::size_t column) {
  return std::ranges::find(columns, column) != columns.end();
}

bool is_used(const ReadRequest& request, std::size_t column) {
  return contains(request.columns, column) || (request.filter && contains(request.filter->columns, column));
}

/// Readies a frame that is used again and again. Its text starts anew, so that it does not pile up.
Frame& emptied(Frame& frame, const ReadPlan& plan, std::span<const std::size_t> columns) {
  frame.size = 0;
  frame.columns.resize(columns.size());
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Layout layout = plan.columns[columns[index]].type.layout();
    if (layout == Layout::text || layout != frame.columns[index].layout()) frame.columns[index] = Vector(layout);
  }
  return frame;
}

}  // namespace

FrameBuilder::FrameBuilder(std::shared_ptr<const ReadPlan> plan, InputOrigin origin)
    : plan_(std::move(plan)),
      origin_(std::move(origin)),
      parser_(plan_->request.locale.zone, plan_->ignores_errors),
      filter_(plan_->request.filter),
      constants_(plan_->columns.size()) {
  for (std::size_t column = 0; column < plan_->columns.size(); ++column) {
    if (plan_->columns[column].is_not_null && !is_used(plan_->request, column)) only_checked_.push_back(column);
  }
}

bool FrameBuilder::needs(std::size_t field) const {
  const auto column = static_cast<std::size_t>(std::ranges::find(plan_->field_of, field) - plan_->field_of.begin());
  return is_used(plan_->request, column) || contains(only_checked_, column);
}

void FrameBuilder::add_bad(std::string_view record, Fault fault) {
  faults_.emplace(records_.size(), std::move(fault));
  add(record);
}

void FrameBuilder::build(CellSource& source, DecoderOutput& out, std::span<const Change> changes) {
  rows_.resize(records_.size());
  cells_.resize(records_.size());
  std::iota(rows_.begin(), rows_.end(), 0U);
  drop_bad_rows();
  if (!only_checked_.empty()) read_columns(source, only_checked_, emptied(checked_, *plan_, only_checked_));
  if (filter_) read_columns(source, filter_->columns, emptied(tested_, *plan_, filter_->columns));
  if (filter_ && !rows_.empty()) {
    tested_.size = rows_.size();
    picked_.clear();
    filter_->select(tested_, picked_);
    for (std::uint32_t& row : picked_) row = rows_[row];
    if (out.filtered != nullptr) *out.filtered += rows_.size() - picked_.size();
    rows_.swap(picked_);
  }
  if (!rows_.empty()) {
    extend_frame(out.rows, [&](Frame& frame) {
      // Growing a step at a time would copy the values again and again.
      if (frame.size == 0 && !filter_) {
        for (Vector& column : frame.columns) column.resize(out.limit);
      }
      read_columns(source, plan_->request.columns, frame);
      if (!changes.empty()) {
        for (const std::uint32_t row : rows_) frame.changes.push_back(changes[row]);
      }
      frame.size += rows_.size();
    });
  }
  if (starts_ != nullptr) {
    for (const std::uint32_t row : rows_) starts_->push_back(records_[row].data());
  }
  for (auto& [row, fault] : std::exchange(faults_, {})) {
    if (!plan_->lenient_option.empty())
      fault.error += ". To go on past such records, set '" + plan_->lenient_option + "' = 'true'";
    out.reject(records_[row], std::move(fault));
  }
  records_.clear();
}

void FrameBuilder::drop_bad_rows() {
  if (!faults_.empty()) std::erase_if(rows_, [&](std::uint32_t row) { return faults_.contains(row); });
}

void FrameBuilder::read_columns(CellSource& source, std::span<const std::size_t> columns, Frame& frame) {
  for (;;) {
    const std::size_t known_faults = faults_.size();
    for (std::size_t index = 0; index < columns.size(); ++index) {
      Vector& values = frame.columns[index];
      values.resize(frame.size);
      values.resize(frame.size + rows_.size());
      if (!rows_.empty()) read_column(source, columns[index], values, frame.size);
    }
    if (faults_.size() == known_faults) return;
    drop_bad_rows();
  }
}

void FrameBuilder::read_column(CellSource& source, std::size_t column, Vector& out, std::size_t first) {
  const StoredColumn& stored = plan_->columns[column];
  const std::size_t field = plan_->field_of[column];
  const std::span<Cell> cells(cells_.data(), rows_.size());
  if (field == ReadPlan::no_field && stored.type.is_nested()) {
    std::fill_n(out.edit<std::string_view>() + first, rows_.size(), out.arena().store(constant(column)));
    return;
  }
  if (field == ReadPlan::no_field) {
    std::ranges::fill(cells, constant(column));
  } else {
    source.cells(field, rows_, cells.data());
  }
  picked_.clear();
  CellParser::parse_common(stored.type, cells, out, first, picked_);
  for (const std::uint32_t index : picked_) {
    const Cell cell = cells[index];
    const std::optional<Value> value =
        field == ReadPlan::no_field ? parser_.parse(stored.type, cell) : source.parse(stored.type, cell);
    out.set(first + index, value.value_or(Value{}));
    if (value || plan_->ignores_errors) continue;
    faults_.emplace(
        rows_[index],
        Fault{stored.name, shown(cell) + " is not a value of type " + stored.type.text() +
                               "; correct it, or declare the column as STRING and convert it in the query"});
  }
  if (!stored.is_not_null || out.nulls() == nullptr) return;
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    if (!out.is_null(first + index)) continue;
    faults_.emplace(rows_[index], Fault{stored.name,
                                        "the value is NULL, but the column is NOT NULL or in the primary key; give it "
                                        "a value, or drop the constraint"});
  }
}

Cell FrameBuilder::constant(std::size_t column) {
  if (!constants_[column]) {
    const std::optional<std::string> text = plan_->constant(origin_, plan_->columns[column]);
    constants_[column] = text ? store_cell(constant_text_, *text) : Cell{};
  }
  return *constants_[column];
}

}  // namespace weir::sql
