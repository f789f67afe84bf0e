#include "weir/connectors/files/file_stream.hpp"

#include <algorithm>
#include <array>

#include "weir/core/error.hpp"

namespace weir {
namespace {

[[noreturn]] void throw_shortened(const std::string& path) {
  throw_permanent(path + " became shorter while it was being read; put it back, or start again with --fresh");
}

class FileRange final : public ByteStream {
 public:
  FileRange(Storage& storage, const std::string& path, std::uint64_t first, std::uint64_t end)
      : file_(storage.open(path)), path_(path), offset_(first), end_(end) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    if (offset_ >= end_) return 0;
    const std::size_t count =
        file_->read_at(offset_, buffer.first(std::min<std::uint64_t>(buffer.size(), end_ - offset_)));
    if (count == 0 && end_ != end_of_file) throw_shortened(path_);
    offset_ += count;
    return count;
  }

 private:
  std::unique_ptr<ReadableFile> file_;
  std::string path_;
  std::uint64_t offset_;
  std::uint64_t end_;
};

}  // namespace

std::unique_ptr<ByteStream> file_range(Storage& storage, const std::string& path, std::uint64_t first,
                                       std::uint64_t end) {
  return std::make_unique<FileRange>(storage, path, first, end);
}

bool is_compressed_file(Storage& storage, const std::string& path) {
  std::array<char, 4> start{};
  return is_compressed({start.data(), storage.open(path)->read_at(0, start)});
}

std::unique_ptr<ByteStream> file_contents(Storage& storage, const std::string& path, std::uint64_t first) {
  // A plain file is entered a byte early, to see that it still reaches that far.
  const bool is_packed = is_compressed_file(storage, path);
  const std::uint64_t skipped = is_packed ? first : std::min<std::uint64_t>(first, 1);
  std::unique_ptr<ByteStream> stream = file_range(storage, path, first - skipped);
  if (is_packed) stream = decompressed(std::move(stream), path);
  if (visit_bytes(*stream, skipped, [](std::string_view /*bytes*/) {}) < skipped) throw_shortened(path);
  return stream;
}

std::uint64_t visit_bytes(ByteStream& stream, std::uint64_t count, FunctionRef<void(std::string_view)> visit) {
  std::string buffer(std::min<std::uint64_t>(count, std::size_t{64} << 10U), '\0');
  std::uint64_t visited = 0;
  while (visited < count) {
    const std::size_t size =
        stream.read(std::span(buffer).first(std::min<std::uint64_t>(buffer.size(), count - visited))).value_or(0);
    if (size == 0) break;
    visit({buffer.data(), size});
    visited += size;
  }
  return visited;
}

}  // namespace weir
