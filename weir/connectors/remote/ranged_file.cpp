#include "weir/connectors/remote/ranged_file.hpp"

#include <algorithm>
#include <mutex>

namespace weir::remote {
namespace {

class RangedFile final : public ReadableFile {
 public:
  RangedFile(std::uint64_t size, FetchRange fetch) : size_(size), fetch_(std::move(fetch)) {}

  std::size_t read_at(std::uint64_t offset, std::span<char> buffer) override {
    if (offset >= size_) return 0;
    buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), size_ - offset));
    const std::scoped_lock lock(mutex_);
    const std::size_t count = copy_held(offset, buffer);
    if (count < buffer.size()) fetch(offset + count, buffer.subspan(count));
    return buffer.size();
  }

 private:
  static constexpr std::size_t least_ahead = std::size_t{64} << 10U;
  static constexpr std::size_t most_ahead = std::size_t{8} << 20U;

  std::size_t copy_held(std::uint64_t offset, std::span<char> buffer) const {
    if (offset < held_offset_ || offset - held_offset_ >= held_.size()) return 0;
    return held_.copy(buffer.data(), buffer.size(), offset - held_offset_);
  }

  void fetch(std::uint64_t offset, std::span<char> buffer) {
    ahead_ = offset == fetched_end_ ? std::min(std::max(ahead_, buffer.size()) * 4, most_ahead) : least_ahead;
    const std::size_t count = std::min<std::uint64_t>(std::max(ahead_, buffer.size()), size_ - offset);
    if (count == buffer.size()) {
      fetch_(offset, buffer);
    } else {
      held_ = {};  // in case the fetch throws
      window_.resize(count);
      fetch_(offset, window_);
      held_ = window_;
      held_offset_ = offset;
      copy_held(offset, buffer);
    }
    fetched_end_ = offset + count;
  }

  const std::uint64_t size_;
  const FetchRange fetch_;
  std::mutex mutex_;
  std::string window_;
  std::string_view held_;
  std::uint64_t held_offset_ = 0;
  std::uint64_t fetched_end_ = UINT64_MAX;
  std::size_t ahead_ = least_ahead;
};

}  // namespace

std::unique_ptr<ReadableFile> make_ranged_file(std::uint64_t size, FetchRange fetch) {
  return std::make_unique<RangedFile>(size, std::move(fetch));
}

}  // namespace weir::remote
