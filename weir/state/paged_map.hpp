// Ordered maps in a Table, one for each key. A small map is one entry; a large one is a root that names its pages, so
// that a change logs and loads only the page that it touches.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "weir/state/table.hpp"

namespace weir {

template <Record K, Record V>
struct MapPage {
  std::vector<std::pair<K, V>> entries;
  /// In the root of a large map: each page's number, with the least key that belongs there. No page is empty.
  std::vector<std::pair<K, std::int64_t>> pages;
  std::int64_t last_page = 0;
  WEIR_RECORD_INSIDE(MapPage, entries, pages, last_page)
};

/// Pointers and references that it returns last until the next call.
template <Record K, Record V>
class PagedMap {
 public:
  using Page = MapPage<K, V>;
  using Entry = std::pair<K, V>;

  explicit PagedMap(Table& table) : table_(&table) {}

  Table& table() const { return *table_; }

  void prefetch(std::span<const Key> owners) const {
    table_->prefetch(owners, [](const void* root) {
      // Searches begin in the middle, erasing at the front, and adding mostly at the back.
      const std::vector<Entry>& entries = static_cast<const Page*>(root)->entries;
      __builtin_prefetch(entries.data());
      __builtin_prefetch(entries.data() + entries.size() / 2);
      __builtin_prefetch(entries.data() + entries.size());
    });
  }

  bool empty(const Key& owner) const { return table_->find(owner) == no_slot; }

  const V* find(const Key& owner, const K& key) const {
    const Slot root = table_->find(owner);
    if (root == no_slot) return nullptr;
    auto& entries = page(leaf(owner, root, page_index(root, key))).entries;
    const auto found = lower_bound(entries, key);
    return found != entries.end() && !(key < found->first) ? &found->second : nullptr;
  }

  /// The value to change; a new one is default-constructed.
  V& change(const Key& owner, const K& key) const {
    Slot root = table_->find(owner);
    if (root == no_slot) root = table_->change(owner);
    const std::size_t index = page_index(root, key);
    const Slot slot = leaf(owner, root, index);
    if (page(slot).entries.size() >= page_entries) {
      split(owner, root, index);
      return change(owner, key);
    }
    table_->touch(slot);
    auto& entries = page(slot).entries;
    const auto found = lower_bound(entries, key);
    return (found != entries.end() && !(key < found->first) ? found : entries.insert(found, Entry{key, V{}}))->second;
  }

  void erase(const Key& owner, const K& key) const {
    const Slot root = table_->find(owner);
    if (root == no_slot) return;
    const std::size_t index = page_index(root, key);
    const Slot slot = leaf(owner, root, index);
    auto& entries = page(slot).entries;
    const auto found = lower_bound(entries, key);
    if (found == entries.end() || key < found->first) return;
    entries.erase(found);
    if (!entries.empty()) return table_->touch(slot);
    table_->erase(slot);
    if (slot == root) return;
    auto& pages = page(root).pages;
    pages.erase(pages.begin() + static_cast<std::ptrdiff_t>(index));
    pages.empty() ? table_->erase(root) : table_->touch(root);
  }

  /// Gives the entry at `from` a key that keeps its place among the others. In a large map, where it might have to
  /// change its page, this does nothing and returns false.
  bool shift(const Key& owner, const K& from, const K& to) const {
    const Slot root = table_->find(owner);
    if (!page(root).pages.empty()) return false;
    lower_bound(page(root).entries, from)->first = to;
    table_->touch(root);
    return true;
  }

  const Entry* first(const Key& owner) const {
    const Slot root = table_->find(owner);
    return root == no_slot ? nullptr : &page(leaf(owner, root, 0)).entries.front();
  }

  /// Visits entries in order while `visit` returns true, from the first that is not below `*from` if that is given.
  /// `visit` must not use this table.
  void scan(const Key& owner, const K* from, FunctionRef<bool(const Entry&)> visit) const {
    const Slot root = table_->find(owner);
    if (root == no_slot) return;
    const std::size_t pages = std::max<std::size_t>(page(root).pages.size(), 1);
    for (std::size_t index = from != nullptr ? page_index(root, *from) : 0; index < pages; ++index) {
      auto& entries = page(leaf(owner, root, index)).entries;
      for (auto next = from != nullptr ? lower_bound(entries, *from) : entries.begin(); next != entries.end(); ++next) {
        if (!visit(*next)) return;
      }
    }
  }

  void clear(const Key& owner) const {
    const Slot root = table_->find(owner);
    if (root == no_slot) return;
    for (std::size_t index = 0; index < page(root).pages.size(); ++index) table_->erase(leaf(owner, root, index));
    table_->erase(root);
  }

 private:
  static constexpr std::size_t page_entries = 64;

  Page& page(Slot slot) const { return table_->value<Page>(slot); }

  static auto lower_bound(std::vector<Entry>& entries, const K& key) {
    return std::partition_point(entries.begin(), entries.end(), [&](const Entry& entry) { return entry.first < key; });
  }

  std::size_t page_index(Slot root, const K& key) const {
    const auto& pages = page(root).pages;
    if (pages.empty()) return 0;
    const auto after = std::partition_point(pages.begin() + 1, pages.end(), [&](auto& p) { return !(key < p.first); });
    return static_cast<std::size_t>(after - pages.begin()) - 1;
  }

  Slot leaf(const Key& owner, Slot root, std::size_t index) const {
    return page(root).pages.empty() ? root : table_->find(owner, page(root).pages[index].second);
  }

  /// Moves the upper half of a full page to a new one, or all entries of a full root.
  void split(const Key& owner, Slot root, std::size_t index) const {
    const Slot full = leaf(owner, root, index);
    const std::int64_t number = ++page(root).last_page;
    const Slot added = table_->change(owner, number);
    auto& from = page(full).entries;
    const auto moved = from.begin() + (full == root ? 0 : page_entries / 2);
    page(added).entries.assign(std::make_move_iterator(moved), std::make_move_iterator(from.end()));
    from.erase(moved, from.end());
    auto& pages = page(root).pages;
    pages.insert(pages.begin() + static_cast<std::ptrdiff_t>(full == root ? 0 : index + 1),
                 {page(added).entries.front().first, number});
    table_->touch(root);
    table_->touch(full);
  }

  Table* table_;
};

}  // namespace weir
