// The timers of one operator in one time domain. They are state: they spill, checkpoint and move with their keys.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "weir/state/state.hpp"

namespace weir {

/// Two timers of a key are the same if all fields are. The tags say whose timer it is, such as which window's.
struct Timer {
  Timestamp time;
  std::int64_t tag = 0;
  std::int64_t second_tag = 0;

  auto operator<=>(const Timer&) const = default;
};
WEIR_RECORD(Timer, time, tag, second_tag)

class Timers {
 public:
  struct Due {
    Key key;  // valid until the next pop()
    Timer timer;
  };

  /// Is shown the keys whose timers are about to fire, to prefetch their state and their timers.
  using Upcoming = FunctionRef<void(std::span<const Key>)>;

  Timers(StateRegistry& registry, const std::string& name);
  ~Timers();

  /// Finds the restored timers. Call it when the operator is opened.
  void open();
  /// Frees what erased timers have left behind, when that is much. Call it now and then, holding no slot.
  void tidy();

  void set(const Key& key, const Timer& timer);
  void erase(const Key& key, const Timer& timer);
  /// No timer is earlier than this; it may be the time of one that has been erased.
  std::optional<Timestamp> earliest() const;
  /// Removes the earliest timer, if it is at or before `time`.
  std::optional<Due> pop(
      Timestamp time, Upcoming upcoming = [](std::span<const Key>) {});
  void prefetch(std::span<const Key> keys);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace weir
