// Booleans are the only values for which some bits are invalid, so whatever copies bytes into them checks them.
#pragma once

#include "weir/core/type.hpp"

namespace weir {

bool holds_booleans(const Type& type);
/// Throws a permanent error if one within the object is neither true nor false.
void check_booleans(const Type& type, const void* object);

}  // namespace weir
