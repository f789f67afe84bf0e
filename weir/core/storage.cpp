#include "weir/core/storage.hpp"

namespace weir {
namespace {

template <class Consume>
void read_in_blocks(ReadableFile& file, const Consume& consume) {
  std::string block(std::size_t{64} << 10U, '\0');
  for (std::uint64_t offset = 0;; offset += block.size()) {
    const std::size_t count = file.read_at(offset, block);
    if (count > 0) consume(std::string_view(block.data(), count));
    if (count < block.size()) return;
  }
}

}  // namespace

void Storage::clone(const std::string& from, const std::string& to) { copy(from, to); }

void Storage::copy(const std::string& from, const std::string& to, std::uint64_t bytes) {
  const std::unique_ptr<ReadableFile> original = open(from);
  const std::unique_ptr<WritableFile> copied = create(to);
  read_in_blocks(*original, [&](std::string_view block) {
    block = block.substr(0, bytes);
    bytes -= block.size();
    if (!block.empty()) copied->append(block);
  });
  copied->sync();
}

std::string Storage::read_all(const std::string& path) {
  std::string bytes;
  read_in_blocks(*open(path), [&](std::string_view block) { bytes += block; });
  return bytes;
}

void Storage::publish(const std::string& folder, const std::string& name, std::string_view bytes,
                      const std::string& draft_folder) {
  if (object_store(folder) != nullptr) {
    const std::unique_ptr<WritableFile> object = create(folder + "/" + name);
    object->append(bytes);
    return object->sync();
  }
  const std::string draft = (draft_folder.empty() ? folder : draft_folder) + "/." + name + ".draft";
  const std::unique_ptr<WritableFile> file = create(draft);
  file->append(bytes);
  file->sync();
  rename(draft, folder + "/" + name);
  sync_folder(folder);
}

void Storage::remove_all(const std::string& path) {
  if (const auto info = stat(path); info && info->kind == FileInfo::Kind::folder) {
    for (const FileInfo& entry : list(path)) remove_all(path + "/" + entry.name);
  }
  remove(path);
}

}  // namespace weir
