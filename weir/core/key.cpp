#include "weir/core/key.hpp"

#include <array>

namespace weir {

Key KeyArena::make(std::string_view bytes) {
  if (bytes.size() > Key::max_short) return store(bytes, checksum(bytes));
  std::array<std::uint64_t, 2> words{};
  bytes.copy(reinterpret_cast<char*>(words.data()), bytes.size());
  return {words[0], words[1], bytes.size()};
}

Key KeyArena::store(std::string_view bytes, std::uint64_t hash) {
  constexpr std::size_t smallest_chunk = 256;
  constexpr std::size_t largest_chunk = 64 << 10;
  const std::size_t needed = sizeof hash + bytes.size();
  if (used_ + needed > chunk_size_) {
    chunk_size_ = std::max(needed, std::clamp(allocated_, smallest_chunk, largest_chunk));
    chunks_.push_back(std::make_unique_for_overwrite<char[]>(chunk_size_));
    allocated_ += chunk_size_;
    used_ = 0;
  }
  char* const place = chunks_.back().get() + used_;
  used_ += needed;
  std::memcpy(place, &hash, sizeof hash);
  bytes.copy(place + sizeof hash, bytes.size());
  return {std::bit_cast<std::uint64_t>(place), Key::long_flag | bytes.size(), 0};
}

KeyArena& KeyArena::operator=(KeyArena&& other) noexcept {
  chunks_ = std::move(other.chunks_);
  used_ = std::exchange(other.used_, 0);
  chunk_size_ = std::exchange(other.chunk_size_, 0);
  allocated_ = std::exchange(other.allocated_, 0);
  return *this;
}

void KeyArena::clear() {
  if (allocated_ > 0) *this = KeyArena();
}

void KeyColumn::clear() {
  keys_.clear();
  arena_.clear();
}

void KeyColumn::append(const KeyColumn& from, std::span<const std::uint32_t> indexes) {
  const std::size_t first = keys_.size();
  keys_.resize(first + indexes.size());
  std::ranges::transform(indexes, keys_.data() + first, [keys = from.keys_.data()](auto row) { return keys[row]; });
  if (from.arena_.memory_bytes() > 0) keep_long_keys(first);
}

void KeyColumn::append(const KeyColumn& from, std::size_t first, std::size_t count) {
  const std::span<const Key> added = from.span().subspan(first, count);
  keys_.insert(keys_.end(), added.begin(), added.end());
  if (from.arena_.memory_bytes() > 0) keep_long_keys(keys_.size() - count);
}

void KeyColumn::keep_long_keys(std::size_t first) {
  for (Key& key : std::span(keys_).subspan(first)) key = arena_.keep(key);
}

}  // namespace weir
