// A range of a stored file as a byte stream.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>

#include "weir/connectors/formats/byte_stream.hpp"

namespace weir {

inline constexpr std::uint64_t end_of_file = std::numeric_limits<std::uint64_t>::max();

/// The bytes [first, end) as they are stored. Reading throws if the file no longer reaches `end`.
std::unique_ptr<ByteStream> file_range(Storage& storage, const std::string& path, std::uint64_t first,
                                       std::uint64_t end = end_of_file);

bool is_compressed_file(Storage& storage, const std::string& path);

/// What a file holds after decompression, from `first` on.
std::unique_ptr<ByteStream> file_contents(Storage& storage, const std::string& path, std::uint64_t first);

/// Shows the next `count` bytes of a stream that never waits to `visit`, in parts. Returns how many there were.
std::uint64_t visit_bytes(ByteStream& stream, std::uint64_t count, FunctionRef<void(std::string_view)> visit);

}  // namespace weir
