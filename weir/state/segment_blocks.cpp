#include "weir/state/segment_blocks.hpp"

namespace weir {

void read_blocks(Storage& storage, const std::string& folder, const SegmentInfo& segment,
                 FunctionRef<void(std::uint64_t table, std::string_view changes)> visit) {
  const std::string path = folder + "/" + segment.file;
  const std::optional<FileInfo> info = storage.stat(path);
  if (!info) throw_damaged(path, "it is missing");
  if (info->size != segment.bytes) {
    throw_damaged(path, "it has " + std::to_string(info->size) + " bytes instead of " + std::to_string(segment.bytes));
  }
  const std::unique_ptr<ReadableFile> file = storage.open(path);
  std::string block;
  std::uint64_t previous_checksum = 0;
  for (std::uint64_t offset = 0; offset < segment.bytes; offset += block.size()) {
    const auto fail = [&] {
      throw_damaged(path, "the checksum of the block at byte " + std::to_string(offset) + " is wrong");
    };
    BlockHeader header{};
    const std::size_t header_size = file->read_at(offset, {reinterpret_cast<char*>(&header), sizeof header});
    if (header_size != sizeof header || header.size > segment.bytes - offset - sizeof header) fail();
    block.resize(sizeof header + header.size);
    file->read_at(offset, block);
    previous_checksum = checksum(std::string_view(block).substr(sizeof header.checksum), previous_checksum);
    if (previous_checksum != header.checksum) fail();
    visit(header.table, std::string_view(block).substr(sizeof header));
  }
  if (previous_checksum != segment.checksum) throw_damaged(path, "it is not the file that the checkpoint names");
}

}  // namespace weir
