#include "weir/state/key_index.hpp"

#include <array>

#include "weir/core/error.hpp"

namespace weir {
namespace {

// While the buckets fit in the cache they are kept sparse, so that the first probe nearly always decides.
constexpr std::size_t cached_buckets = std::size_t{1} << 14U;

}  // namespace

inline std::uint32_t KeyIndex::tag_of(const Key& key, std::int64_t sub) {
  // The low half of the hash: the high half picks the subtask, so it varies little here.
  return static_cast<std::uint32_t>(key.hash() + Key::fold(static_cast<std::uint64_t>(sub), 0x94d049bb133111eb));
}

inline std::size_t KeyIndex::probe(const Key& key, std::int64_t sub, std::uint32_t tag) const {
  for (std::size_t at = tag >> shift_;; at = (at + 1) & (buckets_.size() - 1)) {
    const Bucket bucket = buckets_[at];
    if (bucket.slot == no_slot) return at;
    if (bucket.tag == tag && addresses_[bucket.slot].key == key && addresses_[bucket.slot].sub == sub) return at;
  }
}

Slot KeyIndex::find(const Key& key, std::int64_t sub) const { return buckets_[probe(key, sub, tag_of(key, sub))].slot; }

inline Slot KeyIndex::prefetch_address(std::uint32_t tag) const {
  // Looks at two buckets without branching, and settles for slot 0 if neither is the one.
  const std::size_t home = tag >> shift_;
  const Bucket likely = buckets_[(home + (buckets_[home].tag != tag ? 1 : 0)) & (buckets_.size() - 1)];
  const Slot slot = likely.tag == tag && likely.slot != no_slot ? likely.slot : 0;
  __builtin_prefetch(&addresses_[slot].key);
  __builtin_prefetch(&addresses_[slot].sub);
  return slot;
}

void KeyIndex::prefetch(std::span<const Key> keys, FunctionRef<void(Slot)> likely) const {
  if (buckets_.size() <= cached_buckets) return;
  for (const Key& key : keys) __builtin_prefetch(&buckets_[tag_of(key, 0) >> shift_]);
  for (const Key& key : keys) likely(prefetch_address(tag_of(key, 0)));
}

Slot KeyIndex::insert_tagged(const Key& key, std::int64_t sub, std::uint32_t tag) {
  Bucket& bucket = buckets_[probe(key, sub, tag)];
  if (bucket.slot != no_slot) return bucket.slot;
  const auto slot = static_cast<Slot>(addresses_.size());
  addresses_.push_back({arena_.keep(key), sub});
  bucket = {tag, slot};
  if (addresses_.size() >= grow_at_) grow();
  return slot;
}

Slot KeyIndex::insert(const Key& key, std::int64_t sub) { return insert_tagged(key, sub, tag_of(key, sub)); }

template <class KeyAt, class SubAt>
void KeyIndex::insert_each(std::size_t count, KeyAt key_at, SubAt sub_at, Slot* slots) {
  const auto insert_one = [&](std::size_t i, std::uint32_t tag) {
    const Bucket home = buckets_[tag >> shift_];
    const bool hit = home.tag == tag && home.slot != no_slot && addresses_[home.slot].key == key_at(i) &&
                     addresses_[home.slot].sub == sub_at(i);
    slots[i] = hit ? home.slot : insert_tagged(key_at(i), sub_at(i), tag);
  };
  if (buckets_.size() <= cached_buckets) {
    for (std::size_t i = 0; i < count; ++i) insert_one(i, tag_of(key_at(i), sub_at(i)));
    return;
  }
  // Three passes over a run of keys: ask for the buckets, ask for the addresses that they name, then compare.
  constexpr std::size_t run = 128;
  std::array<std::uint32_t, run> tags;  // NOLINT(*-member-init): written before it is read
  for (std::size_t first = 0; first < count; first += run) {
    const std::size_t size = std::min(run, count - first);
    for (std::size_t i = 0; i < size; ++i) {
      tags[i] = tag_of(key_at(first + i), sub_at(first + i));
      __builtin_prefetch(&buckets_[tags[i] >> shift_]);
    }
    for (std::size_t i = 0; i < size; ++i) prefetch_address(tags[i]);
    for (std::size_t i = 0; i < size; ++i) insert_one(first + i, tags[i]);
  }
}

void KeyIndex::insert(std::span<const Key> keys, std::int64_t sub, Slot* slots) {
  insert_each(
      keys.size(), [keys](std::size_t i) -> const Key& { return keys[i]; }, [sub](std::size_t) { return sub; }, slots);
}

void KeyIndex::insert(std::span<const Key> keys, std::span<const std::int64_t> subs, Slot* slots) {
  insert_each(
      keys.size(), [keys](std::size_t i) -> const Key& { return keys[i]; }, [subs](std::size_t i) { return subs[i]; },
      slots);
}

void KeyIndex::insert(std::span<const Address> addresses, Slot* slots) {
  insert_each(
      addresses.size(), [addresses](std::size_t i) -> const Key& { return addresses[i].key; },
      [addresses](std::size_t i) { return addresses[i].sub; }, slots);
}

void KeyIndex::grow() {
  if (shift_ == 0) throw_permanent("one subtask holds over two billion keys in memory; raise the parallelism");
  const std::vector<Bucket> old = std::exchange(buckets_, std::vector<Bucket>(2 * buckets_.size()));
  --shift_;
  grow_at_ = buckets_.size() / (buckets_.size() <= cached_buckets ? 8 : 2);
  for (const Bucket& bucket : old) {
    if (bucket.slot == no_slot) continue;
    std::size_t at = bucket.tag >> shift_;
    while (buckets_[at].slot != no_slot) at = (at + 1) & (buckets_.size() - 1);
    buckets_[at] = bucket;
  }
}

void KeyIndex::clear() {
  constexpr unsigned initial_bits = 4;
  buckets_ = std::vector<Bucket>(std::size_t{1} << initial_bits);
  shift_ = 32 - initial_bits;
  grow_at_ = buckets_.size() / 4;
  addresses_ = std::vector<Address>();
  arena_.clear();
}

std::size_t KeyIndex::memory_bytes() const {
  return buckets_.size() * sizeof(Bucket) + addresses_.size() * sizeof(Address) + arena_.memory_bytes();
}

}  // namespace weir
