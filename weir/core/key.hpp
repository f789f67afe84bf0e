// Keys as the runtime sees them: encoded bytes, so that exchanges, tables and timers need not know their type.
// The encoding and the hash are part of the checkpoint format.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/core/encoding.hpp"
#include "weir/core/memory.hpp"

namespace weir {

/// Keys fall into this many groups, the unit in which state moves when a job is rescaled.
inline constexpr std::uint32_t key_groups = 1U << 15U;

/// The key groups [first, end) of one subtask.
struct GroupRange {
  std::uint32_t first = 0;
  std::uint32_t end = key_groups;

  static constexpr GroupRange of_subtask(std::uint32_t subtask, std::uint32_t parallelism) {
    return {(subtask * key_groups + parallelism - 1) / parallelism,
            ((subtask + 1) * key_groups + parallelism - 1) / parallelism};
  }
  constexpr bool contains(std::uint32_t group) const { return group >= first && group < end; }
  constexpr bool empty() const { return first >= end; }
  constexpr std::uint32_t size() const { return empty() ? 0 : end - first; }
  constexpr GroupRange intersection(GroupRange other) const {
    return {std::max(first, other.first), std::min(end, other.end)};
  }
  bool operator==(const GroupRange&) const = default;
};
WEIR_RECORD(GroupRange, first, end)

constexpr std::uint32_t subtask_of_group(std::uint32_t group, std::uint32_t parallelism) {
  return group * parallelism / key_groups;
}

/// Up to 15 bytes lie in the key itself. A longer key points at its hash and bytes in a KeyArena.
class Key {
 public:
  static constexpr std::size_t max_short = 15;

  /// The empty key.
  constexpr Key() = default;
  /// `size` bytes in two words; the bytes beyond must be zero.
  constexpr Key(std::uint64_t low, std::uint64_t high, std::size_t size) : low_(low), high_(high | size << 56U) {}

  bool is_long() const { return static_cast<std::int64_t>(high_) < 0; }
  std::string_view bytes() const {
    if (is_long()) return {stored() + sizeof(std::uint64_t), high_ & ~long_flag};
    return {reinterpret_cast<const char*>(this), high_ >> 56U};
  }
  std::uint64_t hash() const {
    if (!is_long()) [[likely]] {
      return fold(fold(low_ ^ 0x243f6a8885a308d3, 0x9e3779b97f4a7c15) ^ high_, 0xbf58476d1ce4e5b9);
    }
    std::uint64_t hash = 0;
    std::memcpy(&hash, stored(), sizeof hash);
    return hash;
  }
  std::uint32_t group() const { return static_cast<std::uint32_t>(hash() >> 49U); }

  bool operator==(const Key& other) const {
    if (((low_ ^ other.low_) | (high_ ^ other.high_)) == 0) return true;
    return is_long() && high_ == other.high_ && bytes() == other.bytes();
  }

  /// Multiplies to 128 bits and combines the halves.
  static constexpr std::uint64_t fold(std::uint64_t a, std::uint64_t b) {
    const __uint128_t product = static_cast<__uint128_t>(a) * b;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
  }

 private:
  friend class KeyArena;
  static constexpr std::uint64_t long_flag = std::uint64_t{1} << 63U;

  const char* stored() const { return std::bit_cast<const char*>(low_); }

  std::uint64_t low_ = 0;
  std::uint64_t high_ = 0;
};

/// Owns the bytes of long keys. They stay in place until the arena is cleared or destroyed.
class KeyArena {
 public:
  KeyArena() = default;
  KeyArena(KeyArena&& other) noexcept { *this = std::move(other); }
  KeyArena& operator=(KeyArena&& other) noexcept;
  ~KeyArena() = default;

  Key make(std::string_view bytes);
  /// A key equal to `key` that lives as long as this arena's keys.
  Key keep(const Key& key) { return key.is_long() ? store(key.bytes(), key.hash()) : key; }

  void clear();
  std::size_t memory_bytes() const { return allocated_; }

 private:
  Key store(std::string_view bytes, std::uint64_t hash);

  std::vector<std::unique_ptr<char[]>> chunks_;
  std::size_t used_ = 0;  // of the last chunk
  std::size_t chunk_size_ = 0;
  std::size_t allocated_ = 0;
};

namespace detail {

/// Encodes the usual short keys in registers, with no branch on their length.
class ShortKey {
 public:
  /// Returns false if the value is too long, or of a type that only encode_canonical() knows.
  template <class T>
  bool add(const T& value) {
    if constexpr (Scalar<T> && !std::is_floating_point_v<T> && sizeof(T) <= 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, &value, sizeof value);
      return append(word, sizeof value);
    } else if constexpr (std::same_as<T, std::string>) {
      return append(value.size(), 1) && add_bytes(value);
    } else if constexpr (Optional<T>) {
      return append(value ? 1 : 0, 1) && (!value || add(*value));
    } else if constexpr (TupleLike<T>) {
      return std::apply([&](const auto&... parts) { return (add(parts) && ...); }, value);
    } else {
      return false;
    }
  }

  bool add_bytes(const std::string& text) {
    // A string owns at least 16 bytes, so it is read whole and masked.
    if (text.size() > Key::max_short || text.capacity() < Key::max_short) return false;
    __uint128_t bits = 0;
    std::memcpy(&bits, text.data(), sizeof bits);
    return append(bits & ((__uint128_t{1} << (8 * text.size())) - 1), text.size());
  }

  Key key() const { return {static_cast<std::uint64_t>(bits_), static_cast<std::uint64_t>(bits_ >> 64U), size_}; }

 private:
  bool append(__uint128_t bits, std::size_t size) {
    bits_ |= bits << (8 * size_);
    return (size_ += size) <= Key::max_short;
  }

  __uint128_t bits_ = 0;
  std::size_t size_ = 0;
};

}  // namespace detail

/// The keys of a batch's rows.
class KeyColumn {
 public:
  std::size_t size() const { return keys_.size(); }
  bool empty() const { return keys_.empty(); }
  const Key& operator[](std::size_t row) const { return keys_[row]; }
  std::span<const Key> span() const { return keys_; }

  void add(const Key& key) { keys_.push_back(arena_.keep(key)); }
  void add_bytes(std::string_view bytes) { keys_.push_back(arena_.make(bytes)); }
  void append(const KeyColumn& from, std::span<const std::uint32_t> indexes);
  void append(const KeyColumn& from, std::size_t first, std::size_t count);
  void reserve(std::size_t count) { keys_.reserve(count); }
  void clear();

  /// Replaces the keys with select(0) ... select(count - 1), each of type K.
  template <Record K, class Select>
  void assign(std::size_t count, Select&& select) {
    clear();
    keys_.resize(count);
    Key* const keys = keys_.data();
    ByteWriter scratch;
    for (std::size_t row = 0; row < count; ++row) keys[row] = make<K>(select(row), scratch);
  }

 private:
  template <class K>
  Key make(const K& value, ByteWriter& scratch) {
    detail::ShortKey short_key;
    if constexpr (std::same_as<K, std::string>) {
      return short_key.add_bytes(value) ? short_key.key() : arena_.make(value);
    } else {
      if (short_key.add(value)) return short_key.key();
      scratch.clear();
      encode_canonical(type_of<K>(), &value, scratch);
      return arena_.make(scratch.view());
    }
  }
  void keep_long_keys(std::size_t first);

  Array<Key> keys_;
  KeyArena arena_;
};

/// The value that a key stands for. A lone string is its bytes; every other type has its usual encoding.
template <Record K>
K key_value(const Key& key) {
  if constexpr (std::same_as<K, std::string>) {
    return std::string(key.bytes());
  } else if constexpr (detail::Scalar<K>) {
    K value;
    std::memcpy(static_cast<void*>(&value), &key, sizeof value);
    return value;
  } else {
    return from_bytes<K>(key.bytes());
  }
}

}  // namespace weir
