// Reads a few live entries of a stored state, in memory that does not grow with the state.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/core/storage.hpp"
#include "weir/state/manifest.hpp"

namespace weir {

struct StoredEntry {
  std::string key;
  std::int64_t space = 0;  // of its table
  std::int64_t sub = 0;
  std::string value;
};

/// Up to `limit` entries from the tables of the task's state with this index. Those of one key are taken together.
std::vector<StoredEntry> sample_entries(Storage& storage, const std::string& folder, const TaskSnapshot& task,
                                        std::uint32_t state, std::uint64_t limit);

/// An entry as the members of a JSON object, such as `"key":"a","value":3`. Empty for one that only indexes others.
/// `is_sorted_page` says that it belongs to a Sorter.
std::string render_entry(const StateDescription& state, const StoredEntry& entry, bool is_sorted_page);

}  // namespace weir
