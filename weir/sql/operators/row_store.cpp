#include "weir/sql/operators/row_store.hpp"

#include <algorithm>

#include "weir/core/error.hpp"
#include "weir/state/paged_map.hpp"

namespace weir::sql {
namespace {

/// Page 0 of a key holds its newest rows, and says which full pages come before them.
struct RowPage {
  std::string rows;
  std::int32_t expired_pages = 0;
  std::int32_t full_pages = 0;
};
WEIR_RECORD(RowPage, rows, expired_pages, full_pages)

class PackedRows final : public RowStore {
 public:
  PackedRows(bool counts_partners, bool has_ttl) : counts_partners_(counts_partners), has_ttl_(has_ttl) {}

  const Type& page_type() const override { return type_of<RowPage>(); }

  void prefetch(Table& table, std::span<const Key> keys) const override {
    table.prefetch(keys, [](const void* page) {
      const std::string& rows = static_cast<const RowPage*>(page)->rows;
      __builtin_prefetch(rows.data());
      __builtin_prefetch(rows.data() + rows.size());
    });
  }

  void add(Table& table, const Key& key, std::string_view row, const RowNotes& notes) const override {
    constexpr std::size_t page_bytes = 4096;
    thread_local ByteWriter head;
    head.clear();
    if (counts_partners_) head.write_fixed(notes.partners);
    if (has_ttl_) head.write_fixed(notes.written);
    head.write_varint(row.size());
    const Slot slot = table.change(key);
    if (const std::string& rows = table.value<RowPage>(slot).rows;
        !rows.empty() && rows.size() + head.size() + row.size() > page_bytes) {
      const Slot full = table.change(key, ++table.value<RowPage>(slot).full_pages);
      // A copy has no room to spare, and the newest page keeps its own.
      table.value<RowPage>(full).rows = table.value<RowPage>(slot).rows;
      table.value<RowPage>(slot).rows.clear();
    }
    std::string& rows = table.value<RowPage>(slot).rows;
    if (rows.empty()) rows.reserve(head.size() + row.size());
    rows.append(head.view()).append(row);
  }

  bool remove(Table& /*table*/, const Key& /*key*/, std::string_view /*row*/) const override {
    throw_permanent("a row was taken back from a result that only appends, which is a bug in Weir");
  }

  void for_each(Table& table, const Key& key, Visit visit) const override {
    for_each_page(table, key, [&](Slot slot) { for_each_in(table.values().at(slot), visit); });
  }

  void set_partners(Table& table, const Key& key, std::span<const std::int64_t> partners) const override {
    auto next = partners.begin();
    for_each_page(table, key, [&](Slot slot) {
      std::string& rows = table.value<RowPage>(slot).rows;
      for (ByteReader in(rows); !in.at_end(); ++next) {
        char* const stored = rows.data() + (rows.size() - in.rest().size());
        if (read_notes(in).partners != *next) {
          std::memcpy(stored, &*next, sizeof *next);
          table.touch(slot);
        }
        in.read_sized();
      }
    });
  }

  bool expire(Table& table, const Key& key, Timestamp cutoff) const override {
    const Slot head = table.find(key);
    if (head == no_slot) return false;
    while (true) {
      const RowPage& newest = table.value<RowPage>(head);
      const Slot oldest = newest.expired_pages < newest.full_pages ? table.find(key, newest.expired_pages + 1) : head;
      std::string& rows = table.value<RowPage>(oldest).rows;
      ByteReader in(rows);
      for (ByteReader ahead = in; !ahead.at_end() && read_notes(ahead).written <= cutoff; in = ahead)
        ahead.read_sized();
      if (!in.at_end()) {
        if (in.rest().size() < rows.size()) table.touch(oldest);
        rows.erase(0, rows.size() - in.rest().size());
        return true;
      }
      table.erase(oldest);
      if (oldest == head) return false;
      ++table.value<RowPage>(head).expired_pages;
      table.touch(head);
    }
  }

  void for_each_in(const void* page, Visit visit) const override {
    for (ByteReader in(static_cast<const RowPage*>(page)->rows); !in.at_end();) {
      const RowNotes notes = read_notes(in);
      visit(in.read_sized(), notes);
    }
  }

 private:
  RowNotes read_notes(ByteReader& in) const {
    RowNotes notes;
    if (counts_partners_) notes.partners = in.read_fixed<std::int64_t>();
    if (has_ttl_) notes.written = in.read_fixed<Timestamp>();
    return notes;
  }

  static void for_each_page(Table& table, const Key& key, FunctionRef<void(Slot)> visit) {
    const Slot head = table.find(key);
    if (head == no_slot) return;
    const std::int32_t last = table.value<RowPage>(head).full_pages;
    for (std::int32_t page = table.value<RowPage>(head).expired_pages + 1; page <= last; ++page)
      visit(table.find(key, page));
    visit(head);
  }

  bool counts_partners_;
  bool has_ttl_;
};

struct CountedRow {
  std::int64_t copies = 0;
  RowNotes notes;
};
WEIR_RECORD(CountedRow, copies, notes)

class SortedRows final : public RowStore {
 public:
  const Type& page_type() const override { return type_of<Map::Page>(); }

  void prefetch(Table& table, std::span<const Key> keys) const override { Map(table).prefetch(keys); }

  void add(Table& table, const Key& key, std::string_view row, const RowNotes& notes) const override {
    CountedRow& stored = Map(table).change(key, std::string(row));
    stored = {stored.copies + 1, notes};
  }

  bool remove(Table& table, const Key& key, std::string_view row) const override {
    const Map map(table);
    const std::string bytes(row);
    const CountedRow* const stored = map.find(key, bytes);
    if (stored == nullptr) return false;
    stored->copies == 1 ? map.erase(key, bytes) : void(--map.change(key, bytes).copies);
    return true;
  }

  bool replace_only(Table& table, const Key& key, std::string_view old_row, std::string_view row,
                    const RowNotes& notes) const override {
    const Slot root = table.find(key);
    if (root == no_slot) return false;
    std::vector<Map::Entry>& entries = table.value<Map::Page>(root).entries;
    if (entries.size() != 1 || entries[0].second.copies != 1 || entries[0].first != old_row) return false;
    entries[0].first = row;
    entries[0].second.notes = notes;
    table.touch(root);
    return true;
  }

  void for_each(Table& table, const Key& key, Visit visit) const override {
    Map(table).scan(key, nullptr, [&](const Map::Entry& entry) { return visit_copies(entry, visit), true; });
  }

  void set_partners(Table& table, const Key& key, std::span<const std::int64_t> partners) const override {
    const Map map(table);
    std::vector<std::pair<std::string, std::int64_t>> changed;
    auto next = partners.begin();
    map.scan(key, nullptr, [&](const Map::Entry& entry) {
      if (entry.second.notes.partners != *next) changed.emplace_back(entry.first, *next);
      next += entry.second.copies;
      return true;
    });
    for (const auto& [row, count] : changed) map.change(key, row).notes.partners = count;
  }

  bool expire(Table& table, const Key& key, Timestamp cutoff) const override {
    const Map map(table);
    std::vector<std::string> expired;
    map.scan(key, nullptr, [&](const Map::Entry& entry) {
      if (entry.second.notes.written <= cutoff) expired.push_back(entry.first);
      return true;
    });
    for (const std::string& row : expired) map.erase(key, row);
    return !map.empty(key);
  }

  void for_each_in(const void* page, Visit visit) const override {
    for (const Map::Entry& entry : static_cast<const Map::Page*>(page)->entries) visit_copies(entry, visit);
  }

 private:
  using Map = PagedMap<std::string, CountedRow>;

  static void visit_copies(const Map::Entry& entry, Visit visit) {
    for (std::int64_t copy = 0; copy < entry.second.copies; ++copy) visit(entry.first, entry.second.notes);
  }
};

}  // namespace

std::unique_ptr<RowStore> make_row_store(bool takes_changes, bool counts_partners, bool has_ttl) {
  if (takes_changes) return std::make_unique<SortedRows>();
  return std::make_unique<PackedRows>(counts_partners, has_ttl);
}

}  // namespace weir::sql
