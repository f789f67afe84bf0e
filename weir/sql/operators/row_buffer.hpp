// Rows as the bytes that are stored, and on their way back into a frame.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/sql/data/frame.hpp"
#include "weir/sql/data/row_codec.hpp"

namespace weir::sql {

/// Encodes one row at a time.
class RowEncoder {
 public:
  /// Valid until the next call.
  std::string_view operator()(const Frame& rows, std::size_t row) {
    bytes_.clear();
    write_row(rows.columns, row, bytes_);
    return bytes_.view();
  }

 private:
  ByteWriter bytes_;
};

class RowBuffer {
 public:
  explicit RowBuffer(RowType type) : type_(std::move(type)) {}

  std::uint32_t size() const { return static_cast<std::uint32_t>(bounds_.size() - 1); }
  void add(std::string_view row) {
    bytes_.write(row);
    bounds_.push_back(bytes_.size());
  }
  /// A row whose every column is NULL.
  void add_nulls() {
    std::fill_n(bytes_.extend(type_.size()), type_.size(), '\0');
    bounds_.push_back(bytes_.size());
  }

  /// All of them, or those at `order`. None is left.
  Frame take(std::optional<Rows> order = std::nullopt) {
    views_.resize(order ? order->size() : size());
    for (std::size_t index = 0; index < views_.size(); ++index) {
      const std::size_t row = order ? (*order)[index] : index;
      views_[index] = {bytes_.data() + bounds_[row], bounds_[row + 1] - bounds_[row]};
    }
    Frame frame(type_);
    frame.size = views_.size();
    read_rows(views_, frame.columns);
    bytes_.clear();
    bounds_.resize(1);
    return frame;
  }

 private:
  RowType type_;
  ByteWriter bytes_;
  std::vector<std::size_t> bounds_{0};
  std::vector<std::string_view> views_;
};

}  // namespace weir::sql
