// The rows of one side of a join, by key.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "weir/state/state.hpp"

namespace weir::sql {

/// What is kept with a row. Each part is stored only if the join needs it.
struct RowNotes {
  std::int64_t partners = 0;
  Timestamp written;
};
WEIR_RECORD(RowNotes, partners, written)

/// It keeps nothing but the table, so one serves all windows. Rows are bytes from write_row().
class RowStore {
 public:
  using Visit = FunctionRef<void(std::string_view row, const RowNotes&)>;

  virtual ~RowStore() = default;

  virtual const Type& page_type() const = 0;
  /// Ahead of the calls below for these keys.
  virtual void prefetch(Table& table, std::span<const Key> keys) const = 0;
  virtual void add(Table& table, const Key& key, std::string_view row, const RowNotes& notes) const = 0;
  /// Returns whether it was there.
  virtual bool remove(Table& table, const Key& key, std::string_view row) const = 0;
  /// A quick remove() and add() in one, for a key that has just that row. Otherwise it does nothing and returns false.
  virtual bool replace_only(Table& /*table*/, const Key& /*key*/, std::string_view /*old_row*/,
                            std::string_view /*row*/, const RowNotes& /*notes*/) const {
    return false;
  }
  /// A row that was added twice is visited twice. A view lasts only for its visit.
  virtual void for_each(Table& table, const Key& key, Visit visit) const = 0;
  /// Takes a number for each row that for_each() visits.
  virtual void set_partners(Table& table, const Key& key, std::span<const std::int64_t> partners) const = 0;
  /// Returns whether any row is left.
  virtual bool expire(Table& table, const Key& key, Timestamp cutoff) const = 0;
  /// The rows in one entry of the table.
  virtual void for_each_in(const void* page, Visit visit) const = 0;
};

/// Rows that are never taken back are packed one after the other. The others are sorted, so that one is quickly found.
std::unique_ptr<RowStore> make_row_store(bool takes_changes, bool counts_partners, bool has_ttl);

}  // namespace weir::sql
