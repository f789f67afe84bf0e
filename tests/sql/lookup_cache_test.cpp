#include "weir/sql/operators/lookup_cache.hpp"

#include <catch2/catch.hpp>

namespace weir::sql {
namespace {

Instant at_millisecond(int count) { return Instant(Duration{count}); }

TEST_CASE("a lookup cache drops the key that was used longest ago") {
  LookupCache cache({.most_rows = 3});
  cache.add("two", {"a", "b"}, {});
  cache.add("missing", {}, {});
  CHECK(*cache.find("two", {}) == LookupCache::StoredRows{"a", "b"});
  cache.add("one", {"c"}, {});
  cache.add("too many", {"a", "b", "c", "d"}, {});
  CHECK(cache.find("missing", {}) == nullptr);
  CHECK(cache.find("too many", {}) == nullptr);
  CHECK(cache.find("two", {}) != nullptr);
}

TEST_CASE("a lookup cache expires after a write and after an access") {
  LookupCache cache(
      {.most_rows = 9, .after_write = Duration{10}, .after_access = Duration{6}, .keeps_missing_keys = false});
  for (const char* key : {"busy", "quiet"}) cache.add(key, {"a"}, {});
  cache.add("missing", {}, {});
  CHECK(cache.find("missing", {}) == nullptr);
  CHECK(cache.find("busy", at_millisecond(5)) != nullptr);
  CHECK(cache.find("quiet", at_millisecond(6)) == nullptr);
  CHECK(cache.find("busy", at_millisecond(9)) != nullptr);
  CHECK(cache.find("busy", at_millisecond(10)) == nullptr);
}

}  // namespace
}  // namespace weir::sql
