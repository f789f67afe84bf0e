#include "weir/state/key_index.hpp"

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

/// The arrays' places in local variables, which stay in registers through a loop. An insertion outdates it.
class KeyIndex::View {
 public:
  explicit View(const KeyIndex& index)
      : buckets_(index.buckets_.data()),
        addresses_(index.addresses_.data()),
        mask_(index.buckets_.size() - 1),
        shift_(index.shift_) {}

  void prefetch_bucket(std::uint32_t tag) const { __builtin_prefetch(&buckets_[tag >> shift_]); }

  /// The first slot with this tag, or no_slot. It is nearly always the key's, and takes no look at the key.
  Slot likely_slot(std::uint32_t tag) const {
    std::size_t at = tag >> shift_;
    while (buckets_[at].tag != tag && buckets_[at].slot != no_slot) at = (at + 1) & mask_;
    return buckets_[at].slot;
  }

  void prefetch_address(Slot slot) const {
    __builtin_prefetch(&addresses_[slot].key);
    __builtin_prefetch(&addresses_[slot].sub);
  }

  void prefetch_long_key(Slot slot) const {
    if (!addresses_[slot].key.is_long()) return;
    const std::string_view bytes = addresses_[slot].key.bytes();
    __builtin_prefetch(&bytes.front());
    __builtin_prefetch(&bytes.back());
  }

  bool holds(Slot slot, const Key& key, std::int64_t sub) const {
    return slot != no_slot && addresses_[slot].key == key && addresses_[slot].sub == sub;
  }

 private:
  const Bucket* buckets_;
  const Address* addresses_;
  std::size_t mask_;
  unsigned shift_;
};

bool KeyIndex::fits_in_cache() const { return buckets_.size() <= cached_buckets; }

void KeyIndex::guess(std::span<const Key> keys, Slot* slots) const {
  const View view(*this);
  for (std::size_t i = 0; i < keys.size(); ++i) view.prefetch_bucket(slots[i] = tag_of(keys[i], 0));
  for (Slot& slot : std::span(slots, keys.size())) {
    slot = view.likely_slot(slot);
    if (slot != no_slot) view.prefetch_address(slot);
  }
}

Slot KeyIndex::insert_tagged(const Key& key, std::int64_t sub, std::uint32_t tag) {
  Bucket& bucket = buckets_[probe(key, sub, tag)];
  if (bucket.slot != no_slot) return bucket.slot;
  const auto slot = static_cast<Slot>(addresses_.size());
  const Address address{arena_.keep(key), sub};
  if (slot == addresses_.capacity()) addresses_.reserve(grown_capacity(slot, sizeof(Address)));
  addresses_.push_back(address);
  bucket = {tag, slot};
  if (addresses_.size() >= grow_at_) grow_to_hold(addresses_.size());
  return slot;
}

Slot KeyIndex::insert(const Key& key, std::int64_t sub) { return insert_tagged(key, sub, tag_of(key, sub)); }

template <class KeyAt, class SubAt>
void KeyIndex::insert_each(std::size_t count, KeyAt key_at, SubAt sub_at, Slot* slots) {
  View view(*this);
  const auto insert_slowly = [&](std::size_t i) {
    slots[i] = insert(key_at(i), sub_at(i));
    view = View(*this);
  };
  if (fits_in_cache()) {
    for (std::size_t i = 0; i < count; ++i) {
      const Slot slot = view.likely_slot(tag_of(key_at(i), sub_at(i)));
      if (view.holds(slot, key_at(i), sub_at(i))) [[likely]] {
        slots[i] = slot;
      } else {
        insert_slowly(i);
      }
    }
    return;
  }
  // A pipeline of three stages, some keys apart: ask for the bucket, ask for the address that it names, compare.
  // A long key's bytes are asked for in between.
  constexpr std::size_t lead = 16;
  for (std::size_t i = 0; i < count + 2 * lead; ++i) {
    if (i < count) view.prefetch_bucket(slots[i] = tag_of(key_at(i), sub_at(i)));
    if (const std::size_t second = i - lead; second < count) {
      slots[second] = view.likely_slot(slots[second]);
      if (slots[second] != no_slot) view.prefetch_address(slots[second]);
    }
    if (const std::size_t soon = i - 3 * lead / 2; soon < count && key_at(soon).is_long() && slots[soon] != no_slot) {
      view.prefetch_long_key(slots[soon]);
    }
    if (const std::size_t third = i - 2 * lead;
        third < count && !view.holds(slots[third], key_at(third), sub_at(third))) {
      insert_slowly(third);
    }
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

void KeyIndex::reserve(std::size_t count) {
  addresses_.reserve(count);
  if (count >= grow_at_) grow_to_hold(count);
}

void KeyIndex::grow_to_hold(std::size_t count) {
  std::size_t buckets = buckets_.size();
  while (count >= grow_at_) {
    if (shift_ == 0) throw_permanent("one subtask holds over two billion keys in memory; raise the parallelism");
    --shift_;
    buckets *= 2;
    grow_at_ = buckets / (buckets <= cached_buckets ? 8 : buckets <= 16 * cached_buckets ? 4 : 2);
  }
  const Array<Bucket> old = std::exchange(buckets_, Array<Bucket>(buckets, Bucket()));
  for (const Bucket& bucket : old) {
    if (bucket.slot == no_slot) continue;
    std::size_t at = bucket.tag >> shift_;
    while (buckets_[at].slot != no_slot) at = (at + 1) & (buckets_.size() - 1);
    buckets_[at] = bucket;
  }
}

void KeyIndex::clear() {
  constexpr unsigned initial_bits = 4;
  buckets_ = Array<Bucket>(std::size_t{1} << initial_bits, Bucket());
  shift_ = 32 - initial_bits;
  grow_at_ = buckets_.size() / 4;
  addresses_ = Array<Address>();
  arena_.clear();
}

std::size_t KeyIndex::memory_bytes() const {
  return buckets_.size() * sizeof(Bucket) + addresses_.size() * sizeof(Address) + arena_.memory_bytes();
}

}  // namespace weir
