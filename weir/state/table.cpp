#include "weir/state/table.hpp"

#include <algorithm>
#include <array>

#include "weir/state/change_log.hpp"
#include "weir/state/spilled_entries.hpp"

namespace weir {

Table::Table(std::uint64_t id, const Type& type, ChangeLog* log) : id_(id), log_(log), values_(type), heap_(type) {}

Table::~Table() = default;

void Table::admit_new_slots(bool load) {
  const auto first = static_cast<Slot>(flags_.size());
  if (first == index_.size()) return;
  values_.resize(index_.size());
  flags_.resize(index_.size());
  if (!load || !spilled_) return;
  dead_ += index_.size() - first;
  spilled_->read(index_, values_, first, [this](Slot slot) {
    flags_[slot] = live | logged | spilled;
    --dead_;
  });
}

inline bool Table::is_recent(const Key& key, std::int64_t sub) const {
  return recent_ < index_.size() && index_[recent_].key == key && index_[recent_].sub == sub;
}

Slot Table::find(const Key& key, std::int64_t sub) {
  if (!is_recent(key, sub)) {
    // A key that is not spilled either keeps a dead slot, so that it is not looked for again.
    recent_ = spilled_ ? index_.insert(key, sub) : index_.find(key, sub);
    if (spilled_) admit_new_slots(true);
  }
  heap_.note_uses(1, recent_);
  return recent_ != no_slot && (flags_[recent_] & live) != 0 ? recent_ : no_slot;
}

Slot Table::change(const Key& key, std::int64_t sub) {
  if (!is_recent(key, sub)) recent_ = index_.insert(key, sub);
  mark_changed({&recent_, 1});
  return recent_;
}

void Table::change(std::span<const Key> keys, Slot* slots) {
  index_.insert(keys, 0, slots);
  mark_changed({slots, keys.size()});
}

void Table::change(std::span<const Address> addresses, Slot* slots) {
  index_.insert(addresses, slots);
  mark_changed({slots, addresses.size()});
}

void Table::mark_changed(std::span<const Slot> slots) {
  if (slots.empty()) return;
  admit_new_slots(true);
  heap_.note_uses(slots.size(), slots.back());
  std::uint8_t* const flags = flags_.data();
  for (const Slot slot : slots) flags[slot] |= changed;
}

void Table::erase(Slot slot) {
  values_.reset(slot);
  heap_.forget(slot);
  flags_[slot] = static_cast<std::uint8_t>((flags_[slot] | changed) & ~live);
  ++dead_;
}

void Table::prefetch(std::span<const Key> keys, void (*deeper)(const void*)) {
  if (!spilled_ && index_.fits_in_cache()) return;
  std::vector<Slot> slots(keys.size());
  spilled_ ? index_.insert(keys, 0, slots.data()) : index_.guess(keys, slots.data());
  admit_new_slots(true);
  std::erase(slots, no_slot);
  for (const Slot slot : slots) {
    __builtin_prefetch(values_.at(slot));
    __builtin_prefetch(static_cast<const char*>(values_.at(slot + 1)) - 1);
    __builtin_prefetch(&flags_[slot]);
    if (const Key& key = index_[slot].key; key.is_long()) __builtin_prefetch(key.bytes().data());
  }
  if (deeper == nullptr) return;
  for (const Slot slot : slots) deeper(values_.at(slot));
}

void Table::reserve(std::size_t more, std::size_t byte_limit) {
  const std::size_t count = index_.size() + more;
  if (std::max(more, count) > byte_limit / (values_.type().size + KeyIndex::most_bytes_per_slot)) return;
  index_.reserve(count);
  values_.reserve(count);
}

Table::Scan::Scan(Table& table) : table_(table), more_spilled_(table.spilled_), values_(table.values_.type()) {
  ++table_.scans_;
}

Table::Chunk Table::Scan::next(std::size_t limit) {
  const std::vector<std::uint8_t>& flags = table_.flags_;
  const auto is_live = [&](Slot slot) { return (flags[slot] & live) != 0; };
  while (next_slot_ < flags.size() && !is_live(next_slot_)) ++next_slot_;
  const Slot first = next_slot_;
  while (next_slot_ < flags.size() && next_slot_ - first < limit && is_live(next_slot_)) ++next_slot_;
  if (next_slot_ > first) return {table_.index_.addresses().subspan(first, next_slot_ - first), &table_.values_, first};

  addresses_.clear();
  arena_.clear();
  values_.clear();
  if (more_spilled_) {
    more_spilled_ = table_.spilled_->scan(cursor_, [&](const Address& address, std::string_view value) {
      if (table_.index_.find(address.key, address.sub) != no_slot) return true;
      addresses_.push_back({arena_.keep(address.key), address.sub});
      ByteReader in(value);
      decode(values_.type(), values_.add(), in);
      return addresses_.size() < limit;
    });
  }
  return {addresses_, &values_, 0};
}

void Table::continue_from(std::uint64_t id, std::uint64_t entries) {
  id_ = id;
  logged_entries_ = entries;
}

std::size_t Table::tidy() {
  constexpr std::size_t few = 64;
  if (dead_ > few && dead_ > index_.size() / 2 && scans_ == 0) compact();
  return memory_bytes();
}

std::size_t Table::memory_bytes() {
  return index_.memory_bytes() + index_.size() * (values_.type().size + 1) + heap_.bytes(values_);
}

/// Marks a slot as logged. Logs it if it was erased; otherwise returns true, and the caller logs its value.
inline bool Table::begin_logging(Slot slot) {
  const std::uint8_t flags = flags_[slot];
  const bool is_live = (flags & live) != 0;
  flags_[slot] = static_cast<std::uint8_t>((flags & ~(logged | unlogged)) | swept | (is_live ? logged : 0));
  if (is_live && (flags & logged) == 0) ++logged_entries_;
  if (!is_live && (flags & logged) != 0) {
    --logged_entries_;
    log_->erase(id_, index_[slot]);
  }
  return is_live;
}

void Table::log_slot(Slot slot) {
  if (begin_logging(slot)) log_->put(id_, index_, values_, {&slot, 1});
}

void Table::write_out(FunctionRef<bool(std::uint8_t)> is_leaving) {
  std::vector<Slot> to_spill;
  for (Slot slot = 0; slot < flags_.size(); ++slot) {
    const std::uint8_t flags = flags_[slot];
    if (!is_leaving(flags)) continue;
    const bool owed_to_sweep = sweeping_memory_ && (flags & (live | swept)) == live;
    if (log_ != nullptr && ((flags & unlogged) != 0 || owed_to_sweep)) log_slot(slot);
    if ((flags & unspilled) != 0 && (flags & (live | spilled)) != 0) to_spill.push_back(slot);
  }
  if (!spilled_) return;
  spilled_->write(index_, values_, to_spill, [this](Slot slot) { return (flags_[slot] & live) != 0; });
  if (spilled_->size() > 0) return;
  spilled_.reset();  // Look-ups need not ask the spill store any longer.
  sweeping_spilled_ = false;
}

void Table::compact() {
  std::vector<Slot> kept;
  for (Slot slot = 0; slot < flags_.size(); ++slot) {
    if ((flags_[slot] & live) != 0) kept.push_back(slot);
  }
  dead_ = flags_.size() - kept.size();
  if (dead_ < flags_.size() / 4) return;  // Many have come back to life.
  write_out([](std::uint8_t flags) { return (flags & live) == 0; });
  // A table that is compacted tends to fill up again, and growing a step at a time would cost as much once more.
  const std::size_t room = 2 * kept.size();
  KeyIndex index;
  index.reserve(room);
  std::vector<Address> addresses;
  std::vector<std::uint8_t> flags;
  addresses.reserve(kept.size());
  for (const Slot slot : kept) {
    addresses.push_back(index_[slot]);
    flags.push_back(flags_[slot]);
  }
  index.insert(addresses, std::vector<Slot>(kept.size()).data());
  Column values(values_.type());
  values.reserve(room);
  values.append_moved(values_, kept);
  index_ = std::move(index);
  values_ = std::move(values);
  flags_ = std::move(flags);
  dead_ = 0;
  heap_.renumber(kept);
  sweep_slot_ = 0;
}

void Table::spill(SpillStore& store) {
  if (!spilled_) spilled_ = std::make_unique<SpilledEntries>(store, id_);
  write_out([](std::uint8_t) { return true; });
  index_.clear();
  values_ = Column(values_.type());
  flags_ = std::vector<std::uint8_t>();
  dead_ = 0;
  heap_.forget_all();
  sweeping_memory_ = false;
}

void Table::discard_spilled() {
  if (spilled_) spilled_->erase_all();
}

void Table::log_changes() {
  // Most of a large table is unchanged, so its flags are skipped a cache line at a time.
  constexpr std::size_t line = 64;
  constexpr std::uint64_t unlogged_in_word = 0x0101010101010101 * unlogged;
  for (std::size_t first = 0; first < flags_.size(); first += line) {
    const std::size_t end = std::min(first + line, flags_.size());
    if (end - first == line) {
      std::array<std::uint64_t, line / 8> words{};
      std::memcpy(words.data(), &flags_[first], line);
      std::uint64_t any = 0;
      for (const std::uint64_t word : words) any |= word;
      if ((any & unlogged_in_word) == 0) continue;
    }
    std::array<Slot, line> slots;  // NOLINT(*-member-init): written before it is read
    std::size_t count = 0;
    for (auto slot = static_cast<Slot>(first); slot < end; ++slot) {
      if ((flags_[slot] & unlogged) != 0 && begin_logging(slot)) slots[count++] = slot;
    }
    log_->put(id_, index_, values_, {slots.data(), count});
  }
}

void Table::begin_sweep() {
  for (std::uint8_t& flags : flags_) flags &= static_cast<std::uint8_t>(~swept);
  sweeping_memory_ = true;
  sweeping_spilled_ = spilled_ != nullptr;
  sweep_slot_ = 0;
  sweep_cursor_.clear();
}

bool Table::sweep(std::uint64_t byte_limit) {
  const auto has_room = [&] { return log_->new_bytes() < byte_limit; };
  for (; sweeping_memory_ && sweep_slot_ < flags_.size(); ++sweep_slot_) {
    if ((flags_[sweep_slot_] & (live | swept)) != live) continue;
    if (!has_room()) return false;
    log_slot(sweep_slot_);
  }
  sweeping_memory_ = false;
  if (sweeping_spilled_ && has_room()) {
    sweeping_spilled_ = spilled_->scan(sweep_cursor_, [&](const Address& address, std::string_view value) {
      // A newer version in memory has been logged already, as a change or by the loop above.
      const Slot slot = index_.find(address.key, address.sub);
      if (slot == no_slot || (flags_[slot] & (unspilled | swept)) == 0) log_->put_encoded(id_, address, value);
      return has_room();
    });
  }
  return !sweeping_spilled_;
}

void Table::replay(std::span<const Address> addresses, std::span<const LoggedChange* const> changes, bool in_log,
                   FunctionRef<void(void*, ByteReader&)> decode_value) {
  std::vector<Slot> slots(addresses.size());
  index_.insert(addresses, slots.data());
  // Entries that are logged anew are counted, which takes knowing whether each has been logged and spilled before.
  admit_new_slots(!in_log);
  heap_.note_uses(slots.size(), no_slot);
  const unsigned history = unspilled | (in_log ? 0 : unlogged) | (in_log && spilled_ ? spilled : 0);
  const unsigned present = live | (in_log ? logged : 0);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    std::uint8_t& flags = flags_[slots[i]];
    if ((flags & live) != 0) values_.reset(slots[i]);
    if (const auto& value = changes[i]->value) {
      ByteReader in(*value);
      decode_value(values_.at(slots[i]), in);
      flags = static_cast<std::uint8_t>(flags | history | present);
    } else {
      flags = static_cast<std::uint8_t>((flags | history) & ~present);
      ++dead_;
    }
  }
}

}  // namespace weir
