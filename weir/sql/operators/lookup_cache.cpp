#include "weir/sql/operators/lookup_cache.hpp"

#include <algorithm>

namespace weir::sql {
namespace {

std::size_t cache_weight(const LookupCache::StoredRows& rows) { return std::max<std::size_t>(rows.size(), 1); }

}  // namespace

const LookupCache::StoredRows* LookupCache::find(std::string_view key, Instant now) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  const auto entry = found->second;
  const auto since = [&](Instant then) { return std::chrono::floor<Duration>(now - then); };
  if (since(entry->written) >= options_.after_write || since(entry->accessed) >= options_.after_access) {
    erase(entry);
    return nullptr;
  }
  entry->accessed = now;
  entries_.splice(entries_.begin(), entries_, entry);
  return &entry->rows;
}

void LookupCache::add(std::string_view key, StoredRows rows, Instant now) {
  if ((rows.empty() && !options_.keeps_missing_keys) || cache_weight(rows) > options_.most_rows) return;
  rows_ += cache_weight(rows);
  entries_.push_front({std::string(key), std::move(rows), now, now});
  by_key_.emplace(entries_.front().key, entries_.begin());
  while (rows_ > options_.most_rows) erase(std::prev(entries_.end()));
}

void LookupCache::erase(std::list<Entry>::iterator entry) {
  rows_ -= cache_weight(entry->rows);
  by_key_.erase(entry->key);
  entries_.erase(entry);
}

}  // namespace weir::sql
