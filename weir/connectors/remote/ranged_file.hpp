// A file that is read by asking a server for ranges of it. Small reads in a row share one request.
#pragma once

#include <functional>
#include <memory>

#include "weir/core/storage.hpp"

namespace weir::remote {

/// Fills all of the buffer with the bytes from the offset on, or throws. The range is never empty or past the end.
using FetchRange = std::function<void(std::uint64_t offset, std::span<char> buffer)>;

/// Reads ahead by 64 KiB at first, and by up to 8 MiB while each read starts where the last one ended.
std::unique_ptr<ReadableFile> make_ranged_file(std::uint64_t size, FetchRange fetch);

}  // namespace weir::remote
