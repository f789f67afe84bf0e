#include "weir/state/spilled_entries.hpp"

#include <algorithm>
#include <vector>

namespace weir {
namespace {

// A stored key is the table, 32 bits of the key's hash, the sub-key and the key. Ordering by hash makes a batch cheap
// to sort. A key too long for the store is replaced by 128 bits of hash, and stands in front of the value instead.
constexpr std::size_t max_inline_key = SpillStore::max_key_bytes - 64;
// A transaction keeps the pages that it changes on the heap, about one for each entry.
constexpr std::size_t entries_per_write = 256;
constexpr std::size_t bytes_per_write = std::size_t{1} << 20U;

std::uint32_t order_of(const Address& address) { return static_cast<std::uint32_t>(address.key.hash() >> 32U); }

bool is_oversized(const Address& address) { return address.key.bytes().size() > max_inline_key; }

std::uint64_t sortable(const KeyIndex& index, Slot slot) { return std::uint64_t{order_of(index[slot])} << 32U | slot; }

/// Pieces of one buffer that may still move, as offsets.
class Pieces {
 public:
  ByteWriter& buffer() { return buffer_; }
  void end_piece() { ends_.push_back(buffer_.size()); }
  std::string_view operator[](std::size_t i) const { return buffer_.view().substr(ends_[i], ends_[i + 1] - ends_[i]); }
  void clear() {
    buffer_.clear();
    ends_.resize(1);
  }

 private:
  ByteWriter buffer_;
  std::vector<std::size_t> ends_{0};
};

}  // namespace

std::string SpilledEntries::prefix() const {
  ByteWriter out;
  out.write_varint(table_);
  return out.take();
}

void SpilledEntries::append_stored_key(const Address& address, ByteWriter& out) const {
  out.write_varint(table_);
  out.write_fixed(__builtin_bswap32(order_of(address)));
  out.write_varint(static_cast<std::uint64_t>(address.sub));
  out.write_fixed(is_oversized(address));
  if (!is_oversized(address)) return out.write(address.key.bytes());
  out.write_fixed(address.key.hash());
  out.write_fixed(checksum(address.key.bytes(), 1));
}

void SpilledEntries::write(const KeyIndex& index, const Column& values, std::span<const Slot> slots,
                           FunctionRef<bool(Slot)> is_live) {
  std::vector<std::uint64_t> order(slots.size());
  std::ranges::transform(slots, order.begin(), [&](Slot slot) { return sortable(index, slot); });
  std::ranges::sort(order);
  Pieces pieces;
  std::vector<SpillStore::Change> changes;
  for (std::size_t first = 0; first < order.size(); first += changes.size()) {
    pieces.clear();
    std::size_t count = 0;
    for (; first + count < order.size() && count < entries_per_write && pieces.buffer().size() < bytes_per_write;
         ++count) {
      const auto slot = static_cast<Slot>(order[first + count]);
      append_stored_key(index[slot], pieces.buffer());
      pieces.end_piece();
      if (is_oversized(index[slot])) pieces.buffer().write_sized(index[slot].key.bytes());
      encode(values.type(), values.at(slot), pieces.buffer());
      pieces.end_piece();
    }
    changes.assign(count, {});
    for (std::size_t i = 0; i < count; ++i) {
      changes[i].key = pieces[2 * i];
      if (is_live(static_cast<Slot>(order[first + i]))) changes[i].value = pieces[2 * i + 1];
    }
    size_ += static_cast<std::uint64_t>(store_.apply(changes));
  }
}

void SpilledEntries::read(const KeyIndex& index, Column& values, Slot first, FunctionRef<void(Slot)> found) {
  std::vector<std::uint64_t> order;
  for (Slot slot = first; slot < index.size(); ++slot) order.push_back(sortable(index, slot));
  std::ranges::sort(order);
  Pieces pieces;
  for (const std::uint64_t entry : order) {
    append_stored_key(index[static_cast<Slot>(entry)], pieces.buffer());
    pieces.end_piece();
  }
  std::vector<std::string_view> keys(order.size());
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = pieces[i];
  store_.get(keys, [&](std::size_t i, std::string_view stored) {
    const auto slot = static_cast<Slot>(order[i]);
    ByteReader in(stored);
    if (is_oversized(index[slot])) in.read_sized();
    decode(values.type(), values.at(slot), in);
    found(slot);
  });
}

bool SpilledEntries::scan(std::string& cursor, FunctionRef<bool(const Address&, std::string_view)> visit) {
  const std::string table = prefix();
  KeyArena arena;
  bool more = false;
  store_.scan(cursor.empty() ? table : std::string(cursor), [&](std::string_view stored_key, std::string_view stored) {
    if (!stored_key.starts_with(table)) return false;
    ByteReader key(stored_key.substr(table.size() + sizeof(std::uint32_t)));
    ByteReader value(stored);
    const auto sub = static_cast<std::int64_t>(key.read_varint());
    const Address address{arena.make(key.read_fixed<bool>() ? value.read_sized() : key.rest()), sub};
    more = !visit(address, value.rest());
    if (more) cursor.assign(stored_key).push_back('\0');
    return !more;
  });
  return more;
}

void SpilledEntries::erase_all() {
  const std::string table = prefix();
  while (size_ > 0) {
    std::vector<std::string> keys;
    store_.scan(table, [&](std::string_view key, std::string_view /*value*/) {
      keys.emplace_back(key);
      return keys.size() < std::min<std::uint64_t>(size_, 8 * entries_per_write);
    });
    std::vector<SpillStore::Change> changes(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) changes[i].key = keys[i];
    size_ += static_cast<std::uint64_t>(store_.apply(changes));
  }
}

}  // namespace weir
