// A trigger decides when a window emits its result, and when it forgets its contents.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "weir/operators/windows/window.hpp"

namespace weir {

enum class TriggerResult : std::uint8_t { wait, fire, purge, fire_and_purge };

/// A trigger's view of one key's window. In a processing-time window, event time is the wall clock.
class TriggerContext {
 public:
  virtual ~TriggerContext() = default;
  virtual const Window& window() const = 0;
  virtual Timestamp watermark() const = 0;
  virtual Timestamp now() const = 0;
  /// One number that is kept with the window.
  virtual std::optional<std::int64_t>& state() = 0;
  virtual void set_timer(Timestamp time, TimeDomain domain = TimeDomain::event) = 0;
  virtual void delete_timer(Timestamp time, TimeDomain domain = TimeDomain::event) = 0;
};

/// One object serves all subtasks and windows, so it does not change.
class Trigger {
 public:
  virtual ~Trigger() = default;

  virtual TriggerResult on_any_record(const void* record, Timestamp time, TriggerContext& context) const = 0;
  /// Also called when the window expires.
  virtual TriggerResult on_timer(Timestamp /*time*/, TimeDomain /*domain*/, TriggerContext& /*context*/) const {
    return TriggerResult::wait;
  }
  /// The state of two sessions that have become one.
  virtual std::int64_t merge_states(std::int64_t a, std::int64_t b) const { return a + b; }
  /// Sets the timers of a window that others have merged into.
  virtual void on_merge(TriggerContext& /*context*/) const {}
  /// Deletes the timers of a window that is going away.
  virtual void clear(TriggerContext& /*context*/) const {}
  /// With its parameters. State is restored only into a trigger that says the same.
  virtual std::string describe() const = 0;
};

/// The base of a trigger that looks at the records.
template <Record T>
class TriggerOf : public Trigger {
 public:
  using Row = T;

  virtual TriggerResult on_record(const T& record, Timestamp time, TriggerContext& context) const = 0;
  TriggerResult on_any_record(const void* record, Timestamp time, TriggerContext& context) const final {
    return on_record(*static_cast<const T*>(record), time, context);
  }
};

using SharedTrigger = std::shared_ptr<const Trigger>;

/// The default: when the watermark reaches the window's end, and again for each record within the allowed lateness.
SharedTrigger at_watermark();
/// At every `count`-th record, and at no other time.
SharedTrigger every_records(std::int64_t count);
/// As at_watermark(), and early too, each time that another `interval` has passed.
SharedTrigger every(Duration interval, TimeDomain domain = TimeDomain::event);
/// As `trigger`, and the window forgets its contents whenever it fires.
SharedTrigger purging(SharedTrigger trigger);

}  // namespace weir
