// The SpillStore on an ordered map.
#include "weir/testkit/memory_spill_store.hpp"

#include <map>

#include "weir/core/error.hpp"

namespace weir {
namespace {

class MemorySpillStore final : public SpillStore {
 public:
  void get(std::span<const std::string_view> keys, FunctionRef<void(std::size_t, std::string_view)> found) override {
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (const auto entry = entries_.find(keys[i]); entry != entries_.end()) found(i, entry->second);
    }
  }

  std::int64_t apply(std::span<const Change> changes) override {
    const std::int64_t before = std::ssize(entries_);
    for (const Change& change : changes) {
      if (change.key.empty() || change.key.size() > max_key_bytes) {
        throw_permanent("cannot spill state under a key of " + std::to_string(change.key.size()) + " bytes");
      }
      if (change.value) {
        entries_[std::string(change.key)] = *change.value;
      } else {
        entries_.erase(std::string(change.key));
      }
    }
    return std::ssize(entries_) - before;
  }

  void scan(std::string_view from, FunctionRef<bool(std::string_view, std::string_view)> visit) override {
    auto entry = entries_.lower_bound(from);
    while (entry != entries_.end() && visit(entry->first, entry->second)) ++entry;
  }

 private:
  std::map<std::string, std::string, std::less<>> entries_;
};

}  // namespace

std::unique_ptr<SpillStore> make_memory_spill_store() { return std::make_unique<MemorySpillStore>(); }

}  // namespace weir
