// A priority queue of keys by time that stays small in memory: its later entries move to a scratch table in pages,
// each of which leaves one placeholder behind.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/state/state.hpp"

namespace weir {

class KeyQueue {
 public:
  struct Entry {
    Timestamp time;
    Key key;
    std::int64_t page = 0;  // not 0 in a placeholder
  };

  explicit KeyQueue(StateRegistry& registry);

  bool empty() const { return heap_.empty(); }
  Timestamp earliest() const { return heap_.front().time; }
  void push(Timestamp time, const Key& key);
  /// The entry's key is valid until the next pop().
  Entry pop();

 private:
  std::size_t memory_bytes() const { return heap_.size() * sizeof(Entry) + arena_.memory_bytes(); }
  void push_entry(const Entry& entry);
  void shrink();

  Table& pages_;
  std::size_t memory_limit_;
  std::size_t shrink_at_;
  std::int64_t last_page_ = 0;
  std::vector<Entry> heap_;
  KeyArena arena_;
  KeyArena popped_;
};

}  // namespace weir
