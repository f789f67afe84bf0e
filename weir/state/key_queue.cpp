#include "weir/state/key_queue.hpp"

#include <algorithm>
#include <tuple>

namespace weir {
namespace {

using Page = std::vector<std::tuple<Timestamp, std::string, std::int64_t>>;
constexpr std::size_t page_entries = 64;

}  // namespace

KeyQueue::KeyQueue(Table& pages, std::size_t memory_budget)
    : pages_(pages), memory_limit_(std::min(memory_budget / 16, std::size_t{32} << 20U)), shrink_at_(memory_limit_) {}

const Type& KeyQueue::page_type() { return type_of<Page>(); }

void KeyQueue::push(Timestamp time, const Key& key) {
  heap_.push({time, arena_.keep(key)});
  if (memory_bytes() > shrink_at_) shrink();
}

KeyQueue::Entry KeyQueue::pop(Timestamp horizon, FunctionRef<void(std::span<const Key>)> upcoming) {
  constexpr std::size_t look_ahead = 64;
  if (ready_.empty()) {
    if (popped_.memory_bytes() > 4096) popped_.clear();
    ready_keys_.clear();
    do {
      ready_keys_.push_back(ready_.emplace_back(pop_heap()).key);
    } while (ready_.size() < look_ahead && !heap_.empty() && heap_.earliest() <= horizon);
    std::ranges::reverse(ready_);
    if (ready_.size() > 1) upcoming(ready_keys_);
  }
  if (!is_ready_first()) return pop_heap();
  const Entry entry = ready_.back();
  ready_.pop_back();
  return entry;
}

KeyQueue::Entry KeyQueue::pop_heap() {
  while (true) {
    Entry entry = heap_.pop();
    if (entry.page == 0) {
      entry.key = popped_.keep(entry.key);
      // The keys of the pages that were loaded stay in the arena until it is rebuilt.
      if (memory_bytes() > shrink_at_) shrink();
      return entry;
    }
    const Slot slot = pages_.find({}, entry.page);
    for (const auto& [time, key, page] : pages_.value<Page>(slot)) heap_.push({time, arena_.make(key), page});
    pages_.erase(slot);
  }
}

void KeyQueue::shrink() {
  std::vector<Entry> entries = heap_.take_all();
  const KeyArena old_arena = std::exchange(arena_, {});
  std::ranges::sort(entries, {}, &Entry::time);
  for (std::size_t next = 0; next < entries.size();) {
    const bool stays = memory_bytes() < memory_limit_ / 2;
    if (stays || entries.size() - next < page_entries) {
      heap_.push({entries[next].time, arena_.keep(entries[next].key), entries[next].page});
      ++next;
      continue;
    }
    heap_.push({entries[next].time, {}, ++last_page_});
    Page& page = pages_.value<Page>(pages_.change({}, last_page_));
    for (; page.size() < page_entries; ++next) {
      page.emplace_back(entries[next].time, entries[next].key.bytes(), entries[next].page);
    }
  }
  shrink_at_ = std::max(memory_limit_, memory_bytes() * 3 / 2);
}

}  // namespace weir
