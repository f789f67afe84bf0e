// Lists in a Table, cut into pages so that appending changes, logs and loads only the last few items.
#pragma once

#include <cstdint>
#include <vector>

#include "weir/state/table.hpp"

namespace weir {

/// The sub-keys that one list may take.
inline constexpr std::int64_t pages_per_list = std::int64_t{1} << 28;

template <Record T>
struct ListPage {
  std::vector<T> items;
  std::int64_t full_pages = 0;  // in page 0, which holds the newest items: how many full pages come before them
  WEIR_RECORD_INSIDE(ListPage, items, full_pages)
};

/// A key may have several lists, told apart by a small number.
template <Record T>
class PagedList {
 public:
  using Page = ListPage<T>;

  explicit PagedList(Table& table) : table_(&table) {}

  Table& table() const { return *table_; }

  /// For list 0 of each key.
  void prefetch(std::span<const Key> keys) const {
    table_->prefetch(keys, [](const void* head) {
      __builtin_prefetch(std::to_address(static_cast<const Page*>(head)->items.end()));
    });
  }

  void append(const Key& key, std::int64_t list, T item) const {
    Page& head = table_->value<Page>(table_->change(key, address(list, 0)));
    head.items.push_back(std::move(item));
    if (head.items.size() < page_items) return;
    std::vector<T> full = std::exchange(head.items, {});
    const std::int64_t page = ++head.full_pages;
    table_->value<Page>(table_->change(key, address(list, page))).items = std::move(full);
  }

  /// Visits the items, oldest first. `visit` must not use this table.
  void for_each(const Key& key, std::int64_t list, FunctionRef<void(const T&)> visit) const {
    for_each_page(key, list, [&](Slot slot) {
      for (const T& item : table_->value<Page>(slot).items) visit(item);
    });
  }

  /// Empties the list and returns what it held.
  std::vector<T> take(const Key& key, std::int64_t list) const {
    std::vector<T> all;
    for_each_page(key, list, [&](Slot slot) {
      std::vector<T>& items = table_->value<Page>(slot).items;
      if (all.empty()) all.swap(items);
      for (T& item : items) all.push_back(std::move(item));
      table_->erase(slot);
    });
    return all;
  }

  void clear(const Key& key, std::int64_t list) const {
    for_each_page(key, list, [&](Slot slot) { table_->erase(slot); });
  }

 private:
  static constexpr std::size_t page_items = 64;

  static std::int64_t address(std::int64_t list, std::int64_t page) { return list * pages_per_list + page; }

  void for_each_page(const Key& key, std::int64_t list, FunctionRef<void(Slot)> visit) const {
    const Slot head = table_->find(key, address(list, 0));
    if (head == no_slot) return;
    const std::int64_t pages = table_->value<Page>(head).full_pages;
    for (std::int64_t page = 1; page <= pages; ++page) visit(table_->find(key, address(list, page)));
    visit(head);
  }

  Table* table_;
};

}  // namespace weir
