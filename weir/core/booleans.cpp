#include "weir/core/booleans.hpp"

#include <algorithm>

#include "weir/core/error.hpp"

namespace weir {

bool holds_booleans(const Type& type) {
  if (is_container(type.kind)) return holds_booleans(*type.element);
  return type.kind == Kind::boolean ||
         std::ranges::any_of(type.fields, [](const Field& field) { return holds_booleans(*field.type); });
}

void check_booleans(const Type& type, const void* object) {
  if (type.kind == Kind::boolean && *static_cast<const std::uint8_t*>(object) > 1) {
    throw_permanent("a boolean is neither true nor false");
  }
  if (is_container(type.kind) && holds_booleans(type)) {
    type.container.for_each(object, [&](const void* item) { check_booleans(*type.element, item); });
  }
  for (const Field& field : type.fields) check_booleans(*field.type, field.in(object));
}

}  // namespace weir
