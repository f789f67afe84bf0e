// A priority queue of keys by time that stays small in memory: its later entries move to a scratch table in pages,
// each of which leaves one placeholder behind.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/state/radix_heap.hpp"
#include "weir/state/state.hpp"

namespace weir {

class KeyQueue {
 public:
  struct Entry {
    Timestamp time;
    Key key;
    std::int64_t page = 0;  // not 0 in a placeholder
  };

  /// `pages` is an empty scratch table of page_type().
  KeyQueue(Table& pages, std::size_t memory_budget);
  static const Type& page_type();

  bool empty() const { return heap_.empty() && ready_.empty(); }
  Timestamp earliest() const { return is_ready_first() ? ready_.back().time : heap_.earliest(); }
  void push(Timestamp time, const Key& key);
  /// The earliest entry, whose key is valid until the next pop(). Now and then `upcoming` is shown the keys of the next
  /// few entries that are at or before `horizon`, so that their state can be fetched together.
  Entry pop(Timestamp horizon, FunctionRef<void(std::span<const Key>)> upcoming);

 private:
  std::size_t memory_bytes() const { return heap_.size() * sizeof(Entry) + arena_.memory_bytes(); }
  bool is_ready_first() const { return !ready_.empty() && (heap_.empty() || ready_.back().time <= heap_.earliest()); }
  Entry pop_heap();
  void shrink();

  Table& pages_;
  std::size_t memory_limit_;
  std::size_t shrink_at_;
  std::int64_t last_page_ = 0;
  RadixHeap<Entry> heap_;
  std::vector<Entry> ready_;  // taken from the heap ahead of time, latest first
  std::vector<Key> ready_keys_;
  KeyArena arena_;
  KeyArena popped_;
};

}  // namespace weir
