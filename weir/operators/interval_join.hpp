// Joins each record with the other input's records of the same key that lie within an interval of its time.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "weir/operators/operator.hpp"
#include "weir/state/paged_map.hpp"

namespace weir {

/// A right record matches if left + lower <= right <= left + upper.
struct Interval {
  Duration lower;
  Duration upper;
  bool lower_exclusive = false;
  bool upper_exclusive = false;
};

/// The buffered records of one input, by key and time.
class JoinSide {
 public:
  virtual ~JoinSide() = default;
  /// Moves from `record`. Returns whether it is earlier than the key's others.
  virtual bool add(const Key& key, Timestamp time, std::int64_t serial, void* record) = 0;
  virtual void for_each(const Key& key, Timestamp from, Timestamp through,
                        FunctionRef<void(Timestamp, const void*)> visit) = 0;
  /// Returns the time of the earliest record that is left.
  virtual std::optional<Timestamp> erase_through(const Key& key, Timestamp time) = 0;
  virtual void prefetch(std::span<const Key> keys) = 0;
};

template <Record T>
class TypedJoinSide final : public JoinSide {
 public:
  static std::unique_ptr<JoinSide> make(StateRegistry& state, const std::string& name) {
    return std::make_unique<TypedJoinSide>(state.table(name, type_of<typename Map::Page>()));
  }
  explicit TypedJoinSide(Table& table) : map_(table) {}

  bool add(const Key& key, Timestamp time, std::int64_t serial, void* record) override {
    const auto* const first = map_.first(key);
    const bool is_earliest = first == nullptr || time < first->first.first;
    map_.change(key, {time, serial}) = std::move(*static_cast<T*>(record));
    return is_earliest;
  }
  void for_each(const Key& key, Timestamp from, Timestamp through,
                FunctionRef<void(Timestamp, const void*)> visit) override {
    const Place first{from, 0};
    map_.scan(key, &first, [&](const typename Map::Entry& entry) {
      if (entry.first.first <= through) visit(entry.first.first, &entry.second);
      return entry.first.first <= through;
    });
  }
  std::optional<Timestamp> erase_through(const Key& key, Timestamp time) override {
    while (const auto* const first = map_.first(key)) {
      if (first->first.first > time) return first->first.first;
      map_.erase(key, Place(first->first));
    }
    return std::nullopt;
  }
  void prefetch(std::span<const Key> keys) override { map_.prefetch(keys); }

 private:
  using Place = std::pair<Timestamp, std::int64_t>;
  using Map = PagedMap<Place, T>;

  Map map_;
};

using JoinSideFactory = std::unique_ptr<JoinSide> (*)(StateRegistry&, const std::string& name);
using PairFunction = std::function<void(const void* left, const void* right, Column& out)>;

OperatorFactory interval_join_operator(Interval interval, JoinSideFactory left, JoinSideFactory right,
                                       PairFunction pair);

/// Such as "-5s to 10s".
std::string describe(const Interval& interval);

}  // namespace weir
