// The pieces of the sink's shipments. docs/checkpoint-format.md specifies their bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weir/core/record.hpp"

namespace weir::postgres {

/// A piece names its columns, since the job may be edited before it is delivered.
struct RowLayout {
  std::vector<std::string> columns;
  std::vector<std::string> key;

  bool operator==(const RowLayout&) const = default;
};
WEIR_RECORD(RowLayout, columns, key)

/// If there is a key, none comes twice in one piece.
struct Piece {
  RowLayout layout;
  Timestamp begun;
  std::string_view deleted_keys;  // both are lines of COPY's text format
  std::string_view rows;

  /// More rows may be appended to the result.
  std::string bytes() const;
  static Piece parse(std::string_view bytes);
};

}  // namespace weir::postgres
