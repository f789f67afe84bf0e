// The text of single values, which all output formats share.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "weir/core/type.hpp"

namespace weir {

/// Appends a number, a time or a string, without quotes or escapes.
void append_scalar(std::string& out, Kind kind, const void* value);

/// The value inside an optional, or null.
const void* optional_value(const Type& type, const void* optional);

/// Writes values of one type as JSON. Names and punctuation are worked out once, by the constructor.
class JsonWriter {
 public:
  explicit JsonWriter(const Type& type);

  void append(std::string& out, const void* value) const;

 private:
  void append_fields(std::string& out, const void* value) const;
  void append_elements(std::string& out, const void* container) const;

  const Type* type_;
  std::string before_;             // as a field: the bracket or comma, and the name
  std::size_t offset_ = 0;         // as a field
  std::string closing_;            // what follows the last of its own fields
  std::vector<JsonWriter> parts_;  // its fields, or its element
  bool is_object_ = false;
};

}  // namespace weir
