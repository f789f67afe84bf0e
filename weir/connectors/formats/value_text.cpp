#include "weir/connectors/formats/value_text.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include <fmt/compile.h>

#include "weir/core/text.hpp"
#include "weir/core/time.hpp"

namespace weir {
namespace {

/// Copies the bytes, since the object may be an enum or another integer type of the same width.
template <class T>
T load(const void* value) {
  T loaded;
  std::memcpy(&loaded, value, sizeof loaded);
  return loaded;
}

template <class T>
void append_number(std::string& out, T number) {
  std::array<char, 32> text;  // NOLINT(*-member-init): filled below
  const char* const end = fmt::format_to(text.data(), FMT_COMPILE("{}"), number);
  out.append(text.data(), static_cast<std::size_t>(end - text.data()));
}

template <class Float>
void append_float(std::string& out, Float number) {
  if (std::isfinite(number)) return append_number(out, number);
  if (std::isnan(number)) {
    out += "NaN";
  } else {
    out += number < 0 ? "-Infinity" : "Infinity";
  }
}

bool is_json_literal(Kind kind, const void* value) {
  if (kind == Kind::float32) return std::isfinite(load<float>(value));
  if (kind == Kind::float64) return std::isfinite(load<double>(value));
  return kind != Kind::timestamp && kind != Kind::date;
}

}  // namespace

void append_scalar(std::string& out, Kind kind, const void* value) {
  switch (kind) {
    case Kind::boolean: out += load<bool>(value) ? "true" : "false"; return;
    case Kind::int8: return append_number<std::int64_t>(out, load<std::int8_t>(value));
    case Kind::int16: return append_number<std::int64_t>(out, load<std::int16_t>(value));
    case Kind::int32: return append_number<std::int64_t>(out, load<std::int32_t>(value));
    case Kind::int64:
    case Kind::duration: return append_number(out, load<std::int64_t>(value));
    case Kind::uint8: return append_number<std::uint64_t>(out, load<std::uint8_t>(value));
    case Kind::uint16: return append_number<std::uint64_t>(out, load<std::uint16_t>(value));
    case Kind::uint32: return append_number<std::uint64_t>(out, load<std::uint32_t>(value));
    case Kind::uint64: return append_number(out, load<std::uint64_t>(value));
    case Kind::float32: return append_float(out, load<float>(value));
    case Kind::float64: return append_float(out, load<double>(value));
    case Kind::timestamp: return append_timestamp(out, *static_cast<const Timestamp*>(value));
    case Kind::date: return append_date(out, *static_cast<const Date*>(value));
    default: out += *static_cast<const std::string*>(value);
  }
}

const void* optional_value(const Type& type, const void* optional) {
  const void* found = nullptr;
  type.container.for_each(optional, [&](const void* value) { found = value; });
  return found;
}

JsonWriter::JsonWriter(const Type& type) : type_(&type) {
  if (is_container(type.kind)) {
    JsonWriter& element = parts_.emplace_back(*type.element);
    is_object_ = type.kind == Kind::map && type.element->fields[0].type->kind == Kind::string;
    if (is_object_) {  // its entries are "key":value, not ["key",value]
      element.parts_[0].before_ = "";
      element.parts_[1].before_ = ":";
      element.closing_ = "";
    }
  } else if (has_fields(type.kind)) {
    is_object_ = type.kind == Kind::record;
    const std::string opening = is_object_ ? "{" : "[";
    for (const Field& field : type.fields) {
      JsonWriter& part = parts_.emplace_back(*field.type);
      part.offset_ = field.offset;
      part.before_ = parts_.size() == 1 ? opening : ",";
      if (!is_object_) continue;
      append_json_string(part.before_, field.name);
      part.before_ += ':';
    }
    closing_ = (parts_.empty() ? opening : "") + (is_object_ ? '}' : ']');
  }
}

void JsonWriter::append(std::string& out, const void* value) const {
  const Kind kind = type_->kind;
  if (kind == Kind::string) return append_json_string(out, *static_cast<const std::string*>(value));
  if (has_fields(kind)) return append_fields(out, value);
  if (kind == Kind::optional) {
    if (const void* present = optional_value(*type_, value)) return parts_[0].append(out, present);
    out += "null";
    return;
  }
  if (is_container(kind)) return append_elements(out, value);
  if (is_json_literal(kind, value)) return append_scalar(out, kind, value);
  out += '"';
  append_scalar(out, kind, value);
  out += '"';
}

void JsonWriter::append_fields(std::string& out, const void* value) const {
  for (const JsonWriter& field : parts_) {
    out += field.before_;
    field.append(out, static_cast<const std::byte*>(value) + field.offset_);
  }
  out += closing_;
}

void JsonWriter::append_elements(std::string& out, const void* container) const {
  out += is_object_ ? '{' : '[';
  const std::size_t start = out.size();
  type_->container.for_each(container, [&](const void* element) {
    if (out.size() > start) out += ',';
    parts_[0].append(out, element);
  });
  out += is_object_ ? '}' : ']';
}

}  // namespace weir
