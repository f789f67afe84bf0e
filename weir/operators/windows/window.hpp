// Windows, and the interface that assigns records to them.
#pragma once

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "weir/core/record.hpp"

namespace weir {

/// [start, end). The global window spans all time.
struct Window {
  Timestamp start = start_of_time;
  Timestamp end = end_of_time;

  bool is_global() const { return end == end_of_time; }
  /// The timestamp of its results. It closes when the watermark reaches this.
  Timestamp last_time() const { return is_global() ? end_of_time : end - Duration{1}; }

  auto operator<=>(const Window&) const = default;
};
WEIR_RECORD(Window, start, end)

/// A window's result for one key.
template <Record K, Record V>
struct Windowed {
  K key{};
  Timestamp start;
  Timestamp end;
  V value{};

  bool operator==(const Windowed&) const = default;
  WEIR_RECORD_INSIDE(Windowed, key, start, end, value)
};

/// One object serves all subtasks, so it does not change.
class WindowAssigner {
 public:
  virtual ~WindowAssigner() = default;

  /// Appends the windows of a record. They are visited in this order.
  virtual void assign_any(const void* record, Timestamp time, std::vector<Window>& windows) const = 0;
  /// Windows of a key that overlap or touch become one, as sessions do.
  virtual bool merges() const { return false; }
  /// With its parameters, such as "tumbling 1h". State is restored only into an assigner that says the same.
  virtual std::string describe() const = 0;
};

/// The base of an assigner that looks at the records.
template <Record T>
class WindowAssignerOf : public WindowAssigner {
 public:
  using Row = T;

  virtual void assign(const T& record, Timestamp time, std::vector<Window>& windows) const = 0;
  void assign_any(const void* record, Timestamp time, std::vector<Window>& windows) const final {
    assign(*static_cast<const T*>(record), time, windows);
  }
};

}  // namespace weir
