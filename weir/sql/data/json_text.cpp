#include "weir/sql/data/json_text.hpp"

#include <cmath>

#include <fmt/format.h>

#include "weir/connectors/formats/base64.hpp"
#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/data/frame.hpp"
#include "weir/sql/data/scalar_text.hpp"

namespace weir::sql {
namespace {

const JsonStyle& default_style() {
  static const JsonStyle style;
  return style;
}

void append_integer(std::string& out, std::int64_t number) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

bool is_quoted(const DataType& type, const Value& value) {
  if (const auto* real = std::get_if<double>(&value)) return !std::isfinite(*real);
  return (type.id >= TypeId::date && type.id <= TypeId::timestamp_ltz) || type.id == TypeId::bytes;
}

/// Appends the name of a map's entry. Returns false if the entry is left out.
bool append_key(std::string& out, const DataType& type, const Value& key, const JsonStyle& style) {
  std::string name;
  if (!is_null(key)) {
    type.is_nested() ? append_json(name, type, key, style) : append_file_text(name, type, key, style.time_separator);
  } else if (style.null_keys == JsonStyle::NullKeys::literal) {
    name = style.null_key;
  } else if (style.null_keys == JsonStyle::NullKeys::drop) {
    return false;
  } else {
    throw_permanent("JSON has no place for a map's NULL key; set 'json.map-null-key.mode' to 'DROP' or 'LITERAL'");
  }
  append_json_string(out, name);
  return true;
}

void append_nested_json(std::string& out, const DataType& type, std::string_view packed, const JsonStyle& style) {
  const std::vector<Value> parts = unpack(type, packed);
  out += type.id == TypeId::array ? '[' : '{';
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (type.id == TypeId::row) {
      if (style.omits_null_fields && is_null(parts[index])) continue;
      append_json_string(out, type.names[index]);
    } else if (type.id == TypeId::map && !append_key(out, type.children[0], parts[index++], style)) {
      continue;
    }
    if (type.id != TypeId::array) out += ':';
    append_json(out, part_type(type, index), parts[index], style);
    out += ',';
  }
  if (out.back() == ',') out.pop_back();
  out += type.id == TypeId::array ? ']' : '}';
}

}  // namespace

void append_file_text(std::string& out, const DataType& type, const Value& value, char time_separator) {
  switch (type.layout()) {
    case Layout::real: return append_real(out, std::get<double>(value), type.id == TypeId::real);
    case Layout::decimal: return append_decimal(out, std::get<Int128>(value), type.scale);
    case Layout::text:
      if (type.id == TypeId::bytes) return append_base64(out, std::get<std::string>(value));
      out += std::get<std::string>(value);
      return;
    case Layout::integer: break;
  }
  const std::int64_t number = std::get<std::int64_t>(value);
  if (type.id == TypeId::boolean) {
    out += number != 0 ? "true" : "false";
  } else if (type.id == TypeId::date) {
    append_date(out, Date{std::chrono::days{number}});
  } else if (type.id == TypeId::time) {
    append_time(out, number, type, Fraction::trimmed);
  } else if (type.is_timestamp()) {
    append_timestamp(out, number, type, Fraction::trimmed, time_separator);
    if (type.id == TypeId::timestamp_ltz) out += 'Z';
  } else {
    append_integer(out, number);
  }
}

void append_json(std::string& out, const DataType& type, const Value& value) {
  append_json(out, type, value, default_style());
}

void append_json(std::string& out, const DataType& type, const Value& value, const JsonStyle& style) {
  if (is_null(value)) {
    out += "null";
  } else if (type.id == TypeId::string) {
    append_json_string(out, std::get<std::string>(value));
  } else if (type.is_nested()) {
    append_nested_json(out, type, std::get<std::string>(value), style);
  } else {
    const bool has_quotes = is_quoted(type, value);
    if (has_quotes) out += '"';
    append_file_text(out, type, value, style.time_separator);
    if (has_quotes) out += '"';
  }
}

void append_json(std::string& out, const DataType& type, const Vector& column, std::size_t row,
                 const JsonStyle& style) {
  if (!column.is_null(row)) {
    if (type.id == TypeId::string) return append_json_string(out, column.values<std::string_view>()[row]);
    if (type.is_integer()) return append_integer(out, column.values<std::int64_t>()[row]);
  }
  append_json(out, type, column.value(row), style);
}

void append_json_row(const RowType& type, const Frame& frame, std::size_t row, std::string& out) {
  out += '{';
  for (std::size_t index = 0; index < type.size(); ++index) {
    if (index > 0) out += ',';
    append_json_string(out, type[index].name);
    out += ':';
    append_json(out, type[index].type, frame.columns[index], row, default_style());
  }
  out += '}';
}

void append_debezium(std::string& out, bool is_removed, FunctionRef<void()> append_row) {
  out += is_removed ? R"({"before":)" : R"({"before":null,"after":)";
  append_row();
  out += is_removed ? R"(,"after":null,"op":"d"})" : R"(,"op":"c"})";
}

}  // namespace weir::sql
