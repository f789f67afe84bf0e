// The part of one table that lies in the spill store, and how its entries are laid out there.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "weir/core/column.hpp"
#include "weir/state/key_index.hpp"
#include "weir/state/spill_store.hpp"

namespace weir {

class SpilledEntries {
 public:
  SpilledEntries(SpillStore& store, std::uint64_t table) : store_(store), table_(table) {}

  std::uint64_t size() const { return size_; }

  /// Stores the values in `slots`, and erases those for which `is_live` is false.
  void write(const KeyIndex& index, const Column& values, std::span<const Slot> slots, FunctionRef<bool(Slot)> is_live);
  /// Reads the values of the slots from `first` on, and calls `found` for each that is there.
  void read(const KeyIndex& index, Column& values, Slot first, FunctionRef<void(Slot)> found);
  /// Visits entries from `cursor`, which is empty at first, while `visit` returns true. Returns false at the end.
  bool scan(std::string& cursor, FunctionRef<bool(const Address&, std::string_view value)> visit);
  void erase_all();

 private:
  void append_stored_key(const Address& address, ByteWriter& out) const;
  std::string prefix() const;

  SpillStore& store_;
  std::uint64_t table_;
  std::uint64_t size_ = 0;
};

}  // namespace weir
