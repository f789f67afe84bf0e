// Checks a schema that was read from a file, before anything walks it.
#pragma once

#include "weir/state/schema.hpp"

namespace weir {

/// It is one whole tree of known kinds, and shallow enough for recursion.
bool is_well_formed(const Schema& schema);

}  // namespace weir
