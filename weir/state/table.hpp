// The one structure that all large state is built from: typed values by (key, sub-key), which spill when memory is
// short and log their changes for checkpoints.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "weir/core/column.hpp"
#include "weir/state/heap_estimate.hpp"
#include "weir/state/key_index.hpp"

namespace weir {

class ChangeLog;
class SpillStore;
class SpilledEntries;
struct LoggedChange;

/// A slot stays valid until the operator returns to the runtime. A reference to a value lasts only until the next
/// look-up in the same table.
class Table {
 public:
  /// `log` is null for a scratch table, which spills but is not checkpointed.
  Table(std::uint64_t id, const Type& type, ChangeLog* log);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  /// The entry's slot, or no_slot.
  Slot find(const Key& key, std::int64_t sub = 0);
  /// The slot of an entry that is about to change; a new one has a default-constructed value.
  Slot change(const Key& key, std::int64_t sub = 0);
  /// change() for many at once. Looking up a batch first and updating afterwards is several times faster.
  void change(std::span<const Key> keys, Slot* slots);
  void change(std::span<const Address> addresses, Slot* slots);
  /// Says that a value from find() is about to change.
  void touch(Slot slot) { flags_[slot] |= changed; }
  void erase(Slot slot);
  /// Brings the entries of these keys into memory and the cache, ahead of look-ups one at a time.
  /// `deeper` is then shown the values, to ask for what they point to.
  void prefetch(std::span<const Key> keys, void (*deeper)(const void* value) = nullptr);

  Column& values() { return values_; }
  template <class T>
  T& value(Slot slot) {
    return values_.as<T>()[slot];
  }

  /// Some of the table's entries: the value of addresses[i] is values[i].
  struct Chunk {
    std::span<const Address> addresses;
    const Column* values = nullptr;
    std::size_t first_value = 0;
  };

  /// Reads all entries in bounded steps, between which the operator may yield. The table must not be used meanwhile.
  class Scan {
   public:
    explicit Scan(Table& table);
    Scan(const Scan&) = delete;
    Scan& operator=(const Scan&) = delete;
    ~Scan() { --table_.scans_; }

    /// At most `limit` entries, valid until the next call; none at the end.
    Chunk next(std::size_t limit);

   private:
    Table& table_;
    Slot next_slot_ = 0;
    bool more_spilled_;
    std::string cursor_;
    std::vector<Address> addresses_;
    KeyArena arena_;
    Column values_;
  };

  // The rest is for the StateStore, which calls it only where no operator holds a slot.

  std::uint64_t id() const { return id_; }
  /// Makes an empty table the one that the log holds under `id`, whose blocks are about to be replayed.
  void continue_from(std::uint64_t id, std::uint64_t entries);
  /// Makes room for `more` entries, if the table's arrays then stay within `byte_limit`.
  void reserve(std::size_t more, std::size_t byte_limit);
  /// The entries that the log holds: all of them, after log_changes().
  std::uint64_t logged_entries() const { return logged_entries_; }
  /// Frees the room of erased entries when there are many, and returns memory_bytes(), which is an estimate.
  std::size_t tidy();
  std::size_t memory_bytes();
  bool can_spill() const { return scans_ == 0 && index_.size() > 0; }
  /// Moves every entry to `store`. Those in use come back one by one, so there is no record of use to keep.
  void spill(SpillStore& store);
  /// Removes the table's entries from the spill store.
  void discard_spilled();

  void log_changes();
  /// A sweep logs every live entry once more, so that older segments can go.
  void begin_sweep();
  /// Goes on until the log has `byte_limit` new bytes. Returns whether this table is done.
  bool sweep(std::uint64_t byte_limit);

  /// Applies a restored block. `in_log` says that this table's log already holds it.
  void replay(std::span<const Address> addresses, std::span<const LoggedChange* const> changes, bool in_log,
              FunctionRef<void(void* value, ByteReader&)> decode_value);

 private:
  enum Flag : std::uint8_t {
    live = 1U << 0U,
    unlogged = 1U << 1U,   // changed since it was last logged
    unspilled = 1U << 2U,  // changed since it was last spilled
    logged = 1U << 3U,     // the log holds it, so erasing it must be logged too
    spilled = 1U << 4U,    // the spill store may hold it
    swept = 1U << 5U,      // logged since the current sweep began
    changed = live | unlogged | unspilled,
  };

  bool is_recent(const Key& key, std::int64_t sub) const;
  void admit_new_slots(bool load);
  void mark_changed(std::span<const Slot> slots);
  bool begin_logging(Slot slot);
  void log_slot(Slot slot);
  void write_out(FunctionRef<bool(std::uint8_t flags)> is_leaving);
  void compact();

  std::uint64_t id_;
  ChangeLog* log_;
  KeyIndex index_;
  Column values_;
  std::vector<std::uint8_t> flags_;
  std::unique_ptr<SpilledEntries> spilled_;
  std::size_t dead_ = 0;  // at most this many slots are not live
  Slot recent_ = 0;       // operators ask for the same entry several times in a row
  int scans_ = 0;
  std::uint64_t logged_entries_ = 0;
  HeapEstimate heap_;

  bool sweeping_memory_ = false;
  bool sweeping_spilled_ = false;
  Slot sweep_slot_ = 0;
  std::string sweep_cursor_;
};

}  // namespace weir
