// Bytes that are read once from front to back: a file, a pipe or a socket, compressed or not.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weir/core/descriptor.hpp"
#include "weir/operators/source.hpp"

namespace weir {

class ByteStream {
 public:
  virtual ~ByteStream() = default;
  /// The number of bytes read, which is zero at the end. Nothing if none are there yet: the reader is then woken.
  virtual std::optional<std::size_t> read(std::span<char> buffer) = 0;
};

/// Reads a pipe or a socket without blocking. `name` is for errors.
std::unique_ptr<ByteStream> descriptor_stream(Descriptor descriptor, std::string name, const ReaderContext& context);

/// Whether an input that starts with these four bytes is gzip or zstd.
bool is_compressed(std::string_view start);
/// Unpacks gzip and zstd, and passes anything else on. An archive that is damaged or cut short throws.
std::unique_ptr<ByteStream> decompressed(std::unique_ptr<ByteStream> input, std::string name);

}  // namespace weir
