// Rows as the bytes that are stored, and on their way back into a frame.
#pragma once

#include <string_view>
#include <vector>

#include "weir/sql/data/frame.hpp"
#include "weir/sql/data/row_codec.hpp"

namespace weir::sql {

inline std::string row_as_bytes(const Frame& rows, std::size_t row) {
  ByteWriter bytes;
  write_row(rows.columns, row, bytes);
  return bytes.take();
}

class RowBuffer {
 public:
  void add(std::string_view row) {
    bytes_.write(row);
    ends_.push_back(bytes_.size());
  }
  std::uint32_t size() const { return static_cast<std::uint32_t>(ends_.size()); }

  Frame take(const RowType& type) {
    views_.clear();
    for (std::size_t begin = 0; const std::size_t end : ends_) {
      views_.push_back(bytes_.view().substr(begin, end - begin));
      begin = end;
    }
    Frame frame(type);
    frame.size = views_.size();
    read_rows(views_, frame.columns);
    bytes_.clear();
    ends_.clear();
    return frame;
  }

 private:
  ByteWriter bytes_;
  std::vector<std::size_t> ends_;
  std::vector<std::string_view> views_;
};

}  // namespace weir::sql
