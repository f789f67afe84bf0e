// The base of operators that take one keyed record, or one timer, at a time. It fetches the state of the next few
// together, so that their cache misses and disk reads overlap.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "weir/operators/timed_operator.hpp"
#include "weir/state/timers.hpp"

namespace weir {

class PerRecordOperator : public TimedOperator {
 public:
  PerRecordOperator(OperatorContext& context, TimeSource source);

  void open() override;

 protected:
  virtual void on_record(Batch& batch, std::size_t row) = 0;
  virtual void on_timer(TimeDomain domain, const Key& key, const Timer& timer) = 0;
  virtual void prefetch(std::span<const Key> keys) = 0;

  bool on_time(TimeDomain domain, Timestamp time) override;
  std::optional<Timestamp> deadline(TimeDomain domain) const override;

  /// Once the input has ended and the processing-time timers are being drained, new ones are ignored.
  void set_timer(TimeDomain domain, const Key& key, const Timer& timer);
  void erase_timer(TimeDomain domain, const Key& key, const Timer& timer) { timers(domain).erase(key, timer); }

 private:
  std::size_t on_rows(Batch& batch, std::size_t first, std::size_t end) final;

  Timers& timers(TimeDomain domain) { return domain == TimeDomain::event ? event_timers_ : processing_timers_; }
  void prefetch_all(std::span<const Key> keys);

  Timers event_timers_;
  Timers processing_timers_;
  std::size_t prefetched_ = 0;  // rows of the current batch
};

}  // namespace weir
