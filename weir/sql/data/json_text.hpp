// SQL's values as JSON, spelt as Flink's JSON format spells them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "weir/core/function_ref.hpp"
#include "weir/sql/data/vector.hpp"

namespace weir::sql {

struct JsonStyle {
  enum class NullKeys : std::uint8_t { fail, drop, literal };

  char time_separator = ' ';  // 'T' for ISO 8601
  bool omits_null_fields = false;
  NullKeys null_keys = NullKeys::fail;
  std::string null_key = "null";
};

/// A DECIMAL has all digits of its scale and no exponent. Throws for a map with a NULL key.
void append_json(std::string& out, const DataType& type, const Value& value);
void append_json(std::string& out, const DataType& type, const Value& value, const JsonStyle& style);
void append_json(std::string& out, const DataType& type, const Vector& column, std::size_t row, const JsonStyle& style);

/// A scalar that is not NULL as files hold it, without quotes or escapes: BYTES in Base64, a TIMESTAMP_LTZ in UTC.
void append_file_text(std::string& out, const DataType& type, const Value& value, char time_separator = ' ');

/// Puts the object that `append_row` appends into the envelope of Debezium's JSON.
void append_debezium(std::string& out, bool is_removed, FunctionRef<void()> append_row);

}  // namespace weir::sql
