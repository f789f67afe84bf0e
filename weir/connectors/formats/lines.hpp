// Finds and counts lines with SIMD. A line ends with LF, CRLF or CR.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace weir {

/// The index of the first CR or LF, or npos.
std::size_t find_line_end(std::string_view bytes);

/// The line ends in a text that arrives in parts.
struct LineCount {
  std::uint64_t lines = 0;
  bool after_cr = false;  // an LF that comes next belongs to the line end before it

  void add(std::string_view bytes);
};

/// Splits a buffer into lines, a group at a time.
class LineSplitter {
 public:
  /// With `is_last`, what follows the last line end is a line too.
  LineSplitter(std::string_view bytes, bool is_last) : bytes_(bytes), is_last_(is_last) {}

  /// Finds up to `limit` more lines. Returns whether there were any.
  bool split(std::size_t limit);
  /// The lines of the last split, without their ends.
  std::span<const std::string_view> found() const { return {lines_.data(), count_}; }
  /// The bytes that the last split covers.
  std::string_view text() const { return bytes_.substr(start_, used_ - start_); }
  std::size_t used() const { return used_; }

 private:
  std::string_view bytes_;
  bool is_last_;
  std::size_t start_ = 0;
  std::size_t used_ = 0;
  std::size_t count_ = 0;
  std::array<std::string_view, 128> lines_;
};

}  // namespace weir
