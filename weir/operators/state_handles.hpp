// The state of a process function. Declare a handle as a member, with a name: `ValueState<Event> open{"open"};`.
// It attaches itself to the subtask's store when the runtime copies the function.
#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weir/operators/process_context.hpp"
#include "weir/state/paged_list.hpp"
#include "weir/state/paged_map.hpp"

namespace weir {
namespace detail {

template <Record T>
struct Expiring {
  T value{};
  std::optional<Timestamp> expires;
  WEIR_RECORD_INSIDE(Expiring, value, expires)
};

class StateHandle {
 public:
  StateHandle(std::string name, TimeToLive ttl = {}) : name_(std::move(name)), ttl_(ttl) {}
  StateHandle(const StateHandle& other) : name_(other.name_), ttl_(other.ttl_), scope_(ProcessScope::binding()) {}
  StateHandle& operator=(const StateHandle&) = delete;
  ~StateHandle() = default;

 protected:
  const std::string& name() const { return name_; }
  bool is_attached() const { return scope_ != nullptr; }
  ProcessScope& scope() const {
    if (scope_ == nullptr) throw_detached();
    return *scope_;
  }
  const Key& key() const { return scope().key(); }
  void attach_keyed(const Type& type, const std::string& kind, std::function<void()> purge);
  void attach_broadcast(const Type& type, const std::string& kind);
  Table& table() const {
    if (table_ == nullptr) throw_detached();
    return *table_;
  }

  std::optional<Timestamp> new_expiry() const {
    return ttl_.duration > Duration::zero() ? std::optional(scope().expiry(name_, ttl_)) : std::nullopt;
  }
  bool has_expired(const std::optional<Timestamp>& expires) const {
    return expires && *expires <= scope().expired_through(ttl_);
  }

 private:
  [[noreturn]] void throw_detached() const;

  std::string name_;
  TimeToLive ttl_;
  ProcessScope* scope_ = nullptr;
  Table* table_ = nullptr;
};

/// The kind of a map state includes its key's shape, since a changed key would no longer be in order.
std::string map_kind(const Type& key);

}  // namespace detail

/// One value for each key. A write that is out of order does not shorten its life.
template <Record T>
class ValueState : detail::StateHandle {
 public:
  using StateHandle::StateHandle;
  ValueState(const ValueState& other) : StateHandle(other) {
    attach_keyed(type_of<Stored>(), "value", [this] {
      if (find() == nullptr) clear();
    });
  }

  std::optional<T> get() const {
    const Stored* stored = find();
    return stored != nullptr ? std::optional<T>(stored->value) : std::nullopt;
  }
  void set(T value) {
    update([&](T& current) { current = std::move(value); });
  }
  /// Changes the value in place, starting from T{} if there is none. Returns a copy of what `change` returns.
  template <std::invocable<T&> Change>
  auto update(Change&& change) {
    const std::optional<Timestamp> expires = new_expiry();
    Stored& stored = table().template value<Stored>(table().change(key()));
    if (has_expired(stored.expires)) stored.value = T{};
    stored.expires = std::max(stored.expires, expires);
    return change(stored.value);
  }
  /// get() and clear() in one.
  std::optional<T> take() {
    Stored* stored = find();
    std::optional<T> value = stored != nullptr ? std::optional<T>(std::move(stored->value)) : std::nullopt;
    clear();
    return value;
  }
  void clear() {
    if (const Slot slot = table().find(key()); slot != no_slot) table().erase(slot);
  }

 private:
  using Stored = detail::Expiring<T>;

  Stored* find() const {
    const Slot slot = table().find(key());
    Stored* stored = slot != no_slot ? &table().template value<Stored>(slot) : nullptr;
    return stored != nullptr && !has_expired(stored->expires) ? stored : nullptr;
  }
};

/// A list for each key. Each item expires on its own.
template <Record T>
class ListState : detail::StateHandle {
 public:
  using StateHandle::StateHandle;
  ListState(const ListState& other) : StateHandle(other) {
    attach_keyed(type_of<ListPage<Stored>>(), "list", [this] {
      for (Stored& item : list().take(key(), 0)) {
        if (!has_expired(item.expires)) list().append(key(), 0, std::move(item));
      }
    });
  }

  void add(T item) { list().append(key(), 0, {std::move(item), new_expiry()}); }
  /// Oldest first.
  std::vector<T> get() const {
    std::vector<T> items;
    list().for_each(key(), 0, [&](const Stored& item) {
      if (!has_expired(item.expires)) items.push_back(item.value);
    });
    return items;
  }
  /// get() and clear() in one.
  std::vector<T> take() {
    std::vector<T> items = get();
    clear();
    return items;
  }
  void set(std::vector<T> items) {
    clear();
    for (auto&& item : items) add(std::move(item));
  }
  void clear() { list().clear(key(), 0); }

 private:
  using Stored = detail::Expiring<T>;

  PagedList<Stored> list() const { return PagedList<Stored>(table()); }
};

namespace detail {

/// What MapState and BroadcastState share. The broadcast map belongs to no key.
template <Record K, Record V, bool Broadcast>
  requires std::totally_ordered<K>
class MapHandle : StateHandle {
 public:
  MapHandle(std::string name, TimeToLive ttl = {})
    requires(!Broadcast)
      : StateHandle(std::move(name), ttl) {}
  MapHandle(std::string name)
    requires Broadcast
      : StateHandle(std::move(name)) {}
  MapHandle(const MapHandle& other) : StateHandle(other) {
    if constexpr (Broadcast) {
      attach_broadcast(type_of<MapPage<K, Stored>>(), map_kind(type_of<K>()));
    } else {
      attach_keyed(type_of<MapPage<K, Stored>>(), map_kind(type_of<K>()), [this] { purge(); });
    }
  }

  std::optional<V> get(const K& map_key) const {
    const Stored* stored = find(map_key);
    return stored != nullptr ? std::optional<V>(stored->value) : std::nullopt;
  }
  bool contains(const K& map_key) const { return find(map_key) != nullptr; }
  bool empty() const {
    bool found = false;
    map().scan(owner(), nullptr, [&](const Entry& entry) { return !(found = !has_expired(entry.second.expires)); });
    return !found;
  }
  /// Calls visit(key, value) in key order. It must not change this state: loop over entries() for that.
  template <std::invocable<const K&, const V&> Visit>
  void for_each(Visit&& visit) const {
    ++visits_;
    map().scan(owner(), nullptr, [&](const Entry& entry) {
      if (!has_expired(entry.second.expires)) visit(entry.first, entry.second.value);
      return true;
    });
    --visits_;
  }
  /// A copy, in key order.
  std::vector<std::pair<K, V>> entries() const {
    std::vector<std::pair<K, V>> all;
    for_each([&](const K& map_key, const V& value) { all.emplace_back(map_key, value); });
    return all;
  }

  void put(const K& map_key, V value) {
    update(map_key, [&](V& current) { current = std::move(value); });
  }
  /// Changes a value in place, starting from V{} if there is none. Returns a copy of what `change` returns.
  template <std::invocable<V&> Change>
  auto update(const K& map_key, Change&& change) {
    const std::optional<Timestamp> expires = new_expiry();
    Stored& stored = writable_map().change(owner(), map_key);
    if (has_expired(stored.expires)) stored.value = V{};
    stored.expires = std::max(stored.expires, expires);
    return change(stored.value);
  }
  void erase(const K& map_key) { writable_map().erase(owner(), map_key); }
  void clear() { writable_map().clear(owner()); }

 private:
  using Stored = Expiring<V>;
  using Entry = std::pair<K, Stored>;

  Key owner() const { return Broadcast ? Key() : key(); }
  PagedMap<K, Stored> map() const { return PagedMap<K, Stored>(table()); }
  PagedMap<K, Stored> writable_map() const {
    if (Broadcast) scope().check_broadcast_write(name());
    if (visits_ > 0)
      throw_permanent("the state '" + name() + "' is changed inside for_each; loop over entries() instead");
    return map();
  }
  const Stored* find(const K& map_key) const {
    const Stored* stored = map().find(owner(), map_key);
    return stored != nullptr && !has_expired(stored->expires) ? stored : nullptr;
  }
  void purge() {
    std::vector<K> expired;
    map().scan(owner(), nullptr, [&](const Entry& entry) {
      if (has_expired(entry.second.expires)) expired.push_back(entry.first);
      return true;
    });
    for (const K& map_key : expired) erase(map_key);
  }

  mutable int visits_ = 0;
};

}  // namespace detail

/// An ordered map for each key. Each entry expires on its own.
template <Record K, Record V>
using MapState = detail::MapHandle<K, V, false>;

/// An ordered map that every subtask holds alike. Only on_broadcast() changes it.
template <Record K, Record V>
using BroadcastState = detail::MapHandle<K, V, true>;

/// A few items that belong to the subtask and not to a key. When the parallelism changes, they are dealt out anew.
template <Record T>
class OperatorState : detail::StateHandle {
 public:
  OperatorState(std::string name) : StateHandle(std::move(name)) {}
  OperatorState(const OperatorState& other) : StateHandle(other) {
    if (is_attached()) items_ = &scope().operator_list(name(), type_of<T>());
  }

  std::span<T> items() const { return column().template as<T>(); }
  void add(T item) { column().template emplace<T>(std::move(item)); }
  void clear() { column().clear(); }

 private:
  Column& column() const { return scope(), *items_; }

  Column* items_ = nullptr;
};

}  // namespace weir
