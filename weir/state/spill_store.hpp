// Where state goes that does not fit in memory: an ordered map of bytes. It is scratch space, rebuilt from the
// checkpoint after a crash, so nothing in it needs to be durable.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weir/core/function_ref.hpp"

namespace weir {

/// One thread at a time, though not always the same one. Callbacks must not call the store, and the bytes that they
/// see last only for the call.
class SpillStore {
 public:
  static constexpr std::size_t max_key_bytes = 511;

  struct Change {
    std::string_view key;
    std::optional<std::string_view> value;  // nothing: erase
  };

  virtual ~SpillStore() = default;

  /// Calls `found` with the index and value of each key that is there.
  virtual void get(std::span<const std::string_view> keys, FunctionRef<void(std::size_t, std::string_view)> found) = 0;
  /// Fastest for changes in key order. Returns how much the number of entries grew.
  virtual std::int64_t apply(std::span<const Change> changes) = 0;
  /// Visits entries in order, from the first at or after `from`, while `visit` returns true.
  virtual void scan(std::string_view from, FunctionRef<bool(std::string_view key, std::string_view value)> visit) = 0;
};

using SpillStoreFactory = std::function<std::unique_ptr<SpillStore>()>;

/// An LMDB database in a nameless file under `folder`, which goes away with the process.
std::unique_ptr<SpillStore> make_lmdb_store(const std::string& folder);

}  // namespace weir
