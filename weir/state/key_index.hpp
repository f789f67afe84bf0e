// Gives each (key, sub-key) a dense slot number, so that values can live in plain arrays.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weir/core/key.hpp"

namespace weir {

using Slot = std::uint32_t;
inline constexpr Slot no_slot = UINT32_MAX;

/// Calls visit(values[slots[i]], i) for each slot in turn, asking for the values some steps ahead.
template <class T, class Visit>
void for_each_slot(std::span<T> values, std::span<const Slot> slots, Visit&& visit) {
  constexpr std::size_t lead = 16;
  constexpr std::size_t cached_bytes = std::size_t{128} << 10U;
  const std::size_t prefetching = values.size_bytes() > cached_bytes && slots.size() > lead ? slots.size() - lead : 0;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (i < prefetching) {
      const char* const ahead = reinterpret_cast<const char*>(&values[slots[i + lead]]);
      __builtin_prefetch(ahead);
      if constexpr (64 % sizeof(T) != 0) __builtin_prefetch(ahead + sizeof(T) - 1);
    }
    visit(values[slots[i]], i);
  }
}

/// The sub-key tells apart the entries of one key, such as the pages of a list.
struct Address {
  Key key;
  std::int64_t sub = 0;
};

/// Slots count up in the order of insertion, and nothing is ever removed: owners rebuild the index instead.
class KeyIndex {
 public:
  static constexpr std::size_t most_bytes_per_slot = sizeof(Address) + 4 * sizeof(std::uint64_t);  // once it is large

  KeyIndex() { clear(); }

  std::size_t size() const { return addresses_.size(); }
  const Address& operator[](Slot slot) const { return addresses_[slot]; }
  std::span<const Address> addresses() const { return addresses_; }

  Slot find(const Key& key, std::int64_t sub) const;
  /// The address's slot, which is new if it is not below the earlier size().
  Slot insert(const Key& key, std::int64_t sub);
  /// insert() for many at once, which overlaps their cache misses.
  void insert(std::span<const Key> keys, std::int64_t sub, Slot* slots);
  void insert(std::span<const Key> keys, std::span<const std::int64_t> subs, Slot* slots);
  void insert(std::span<const Address> addresses, Slot* slots);
  /// The slots that these keys probably have, or no_slot. It warms the cache for their look-ups.
  void guess(std::span<const Key> keys, Slot* slots) const;
  bool fits_in_cache() const;

  void reserve(std::size_t count);
  /// Forgets everything and frees the memory.
  void clear();
  std::size_t memory_bytes() const;

 private:
  /// Open addressing. The tag is 32 bits of the hash, and its top bits are the bucket's home: growing needs no keys.
  struct Bucket {
    std::uint32_t tag = 0;
    Slot slot = no_slot;
  };

  class View;

  static std::uint32_t tag_of(const Key& key, std::int64_t sub);
  std::size_t probe(const Key& key, std::int64_t sub, std::uint32_t tag) const;
  Slot insert_tagged(const Key& key, std::int64_t sub, std::uint32_t tag);
  template <class KeyAt, class SubAt>
  void insert_each(std::size_t count, KeyAt key_at, SubAt sub_at, Slot* slots);
  void grow_to_hold(std::size_t count);

  Array<Bucket> buckets_;
  unsigned shift_ = 0;
  std::size_t grow_at_ = 0;
  Array<Address> addresses_;
  KeyArena arena_;
};

}  // namespace weir
