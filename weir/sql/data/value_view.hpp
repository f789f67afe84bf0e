// SQL values whose text is borrowed, with which arrays, maps and rows are taken apart and built without allocating.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "weir/sql/data/vector.hpp"

namespace weir::sql {

/// Its alternatives are in the order of Value's.
using ValueView = std::variant<std::monostate, std::int64_t, double, Int128, std::string_view>;

inline bool is_absent(const ValueView& value) { return value.index() == 0; }

inline ValueView view_at(const Vector& column, std::size_t row) {
  if (column.is_null(row)) return {};
  return with_layout(column.layout(), [&]<class T>(T) -> ValueView { return column.values<T>()[row]; });
}

/// For a value that has not been set yet. Text is not copied, so the column must own or borrow it.
inline void set_view(Vector& column, std::size_t row, const ValueView& value) {
  if (is_absent(value)) return column.set_null(row);
  with_layout(column.layout(), [&]<class T>(T) { column.edit<T>()[row] = std::get<T>(value); });
}

ValueView view_of(const Value& value);
Value copy_of(const ValueView& value);

/// Appends what unpack() gives.
void unpack_views(const DataType& type, std::string_view packed, std::vector<ValueView>& parts);
/// As pack().
std::string_view pack_views(TextArena& arena, std::span<const ValueView> parts);

}  // namespace weir::sql
