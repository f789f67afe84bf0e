#include "weir/testkit/real_files.hpp"

#include <algorithm>
#include <cerrno>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/testkit/simulated_names.hpp"

namespace weir {
namespace {

class CachedFile final : public ReadableFile {
 public:
  explicit CachedFile(std::string_view bytes) : bytes_(bytes) {}

  std::size_t read_at(std::uint64_t offset, std::span<char> buffer) override {
    return offset < bytes_.size() ? bytes_.copy(buffer.data(), buffer.size(), offset) : 0;
  }

 private:
  std::string_view bytes_;
};

}  // namespace

void RealFiles::hide_unseen(const std::string& folder) { hidden_.push_back(SimulatedNames::inside(folder)); }

std::unique_ptr<ReadableFile> RealFiles::open(const std::string& path) {
  if (!contents_.contains(path)) {
    const std::optional<FileInfo> info = stat(path);
    if (!info) throw_system("open " + path, ENOENT);
    if (info->kind == FileInfo::Kind::pipe) throw_usage(path + " is not a regular file, so it cannot be simulated");
    if (bytes_ + info->size > max_bytes) {
      throw_usage("with " + path + " the input exceeds the " + format_bytes(max_bytes) +
                  " that a simulation reads; give the job a sample of it");
    }
    bytes_ += contents_.emplace(path, local_storage().read_all(path)).first->second.size();
  }
  return std::make_unique<CachedFile>(contents_.at(path));
}

std::optional<FileInfo> RealFiles::stat(const std::string& path) {
  if (const auto known = infos_.find(path); known != infos_.end()) return known->second;
  if (is_hidden(path)) return std::nullopt;
  return infos_.emplace(path, local_storage().stat(path)).first->second;
}

std::vector<FileInfo> RealFiles::list(const std::string& folder) {
  if (const auto known = listings_.find(folder); known != listings_.end()) return known->second;
  if (is_hidden(folder)) return {};
  const std::vector<FileInfo> entries = local_storage().list(folder);
  for (const FileInfo& entry : entries) infos_.emplace(SimulatedNames::inside(folder) + entry.name, entry);
  return listings_[folder] = entries;
}

void RealFiles::refuse(const std::string& path) { throw_system("change " + path + " in a simulation", EROFS); }

bool RealFiles::is_hidden(const std::string& path) const {
  return std::ranges::any_of(hidden_, [&](const std::string& prefix) { return (path + "/").starts_with(prefix); });
}

}  // namespace weir
