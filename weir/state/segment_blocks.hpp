// A segment file as a chain of checksummed blocks, whatever changes they hold.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weir/core/function_ref.hpp"
#include "weir/core/storage.hpp"
#include "weir/state/manifest.hpp"

namespace weir {

/// Followed by `size` bytes of changes. The checksum covers the rest of the header and those bytes, and is seeded with
/// the checksum before it, so blocks cannot be swapped or left out.
struct BlockHeader {
  std::uint64_t checksum;
  std::uint64_t table;
  std::uint64_t size;
};

/// Passes on each block once it is checked. Throws if the file is damaged or missing.
void read_blocks(Storage& storage, const std::string& folder, const SegmentInfo& segment,
                 FunctionRef<void(std::uint64_t table, std::string_view changes)> visit);

}  // namespace weir
