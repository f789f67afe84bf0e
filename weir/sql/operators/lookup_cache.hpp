// The rows that a lookup join has lately found for each key. The key that was used longest ago makes room first.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "weir/sql/operators/lookup_join.hpp"

namespace weir::sql {

class LookupCache {
 public:
  using StoredRows = std::vector<std::string>;

  explicit LookupCache(const LookupCacheOptions& options) : options_(options) {}

  /// Null if the table must be asked. The rows last until the next add().
  const StoredRows* find(std::string_view key, Instant now);
  /// For a key that find() has not found.
  void add(std::string_view key, StoredRows rows, Instant now);

 private:
  struct Entry {
    std::string key;
    StoredRows rows;
    Instant written;
    Instant accessed;
  };

  void erase(std::list<Entry>::iterator entry);

  LookupCacheOptions options_;
  std::list<Entry> entries_;  // the latest first
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
  std::size_t rows_ = 0;
};

}  // namespace weir::sql
