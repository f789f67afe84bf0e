// A spill store in memory, so that simulations and tests spill state without touching a disk.
#pragma once

#include <memory>

#include "weir/state/spill_store.hpp"

namespace weir {

/// Orders and limits its keys as the LMDB store does.
std::unique_ptr<SpillStore> make_memory_spill_store();

}  // namespace weir
