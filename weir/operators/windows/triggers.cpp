#include "weir/operators/windows/triggers.hpp"

#include <algorithm>

#include "weir/core/error.hpp"

namespace weir {
namespace {

class AtWatermark : public Trigger {
 public:
  TriggerResult on_any_record(const void* /*record*/, Timestamp /*time*/, TriggerContext& context) const override {
    if (context.window().last_time() <= context.watermark()) return TriggerResult::fire;
    context.set_timer(context.window().last_time());
    return TriggerResult::wait;
  }
  TriggerResult on_timer(Timestamp time, TimeDomain domain, TriggerContext& context) const override {
    return domain == TimeDomain::event && time == context.window().last_time() ? TriggerResult::fire
                                                                               : TriggerResult::wait;
  }
  void clear(TriggerContext& context) const override { context.delete_timer(context.window().last_time()); }
  std::string describe() const override { return "at watermark"; }
};

class EveryRecords final : public Trigger {
 public:
  explicit EveryRecords(std::int64_t count) : count_(count) {}

  TriggerResult on_any_record(const void* /*record*/, Timestamp /*time*/, TriggerContext& context) const override {
    context.state() = context.state().value_or(0) + 1;
    if (*context.state() < count_) return TriggerResult::wait;
    context.state().reset();
    return TriggerResult::fire;
  }
  std::string describe() const override { return "every " + std::to_string(count_) + " records"; }

 private:
  std::int64_t count_;
};

/// Its state is the time of the next early firing.
class Every final : public AtWatermark {
 public:
  Every(Duration interval, TimeDomain domain) : interval_(interval), domain_(domain) {}

  TriggerResult on_any_record(const void* record, Timestamp time, TriggerContext& context) const override {
    const TriggerResult result = AtWatermark::on_any_record(record, time, context);
    if (result == TriggerResult::wait && !context.state()) {
      const Timestamp base = domain_ == TimeDomain::event ? time : context.now();
      schedule_after(base - base.time_since_epoch() % interval_, context);
    }
    return result;
  }

  TriggerResult on_timer(Timestamp time, TimeDomain domain, TriggerContext& context) const override {
    const TriggerResult result = AtWatermark::on_timer(time, domain, context);
    if (result == TriggerResult::fire || domain != domain_ || context.state() != to_millis(time)) return result;
    // The global window would have intervals left for ever.
    if (context.window().is_global() && context.watermark() == end_of_time) return TriggerResult::wait;
    schedule_after(time, context);
    return TriggerResult::fire;
  }

  std::int64_t merge_states(std::int64_t a, std::int64_t b) const override { return std::min(a, b); }
  void on_merge(TriggerContext& context) const override {
    if (context.state()) context.set_timer(from_millis(*context.state()), domain_);
  }
  void clear(TriggerContext& context) const override {
    AtWatermark::clear(context);
    if (context.state()) context.delete_timer(from_millis(*context.state()), domain_);
  }
  std::string describe() const override {
    return "every " + format_duration(interval_) + (domain_ == TimeDomain::event ? "" : " of processing time");
  }

 private:
  void schedule_after(Timestamp time, TriggerContext& context) const {
    Timestamp next = saturating_add(time, interval_);
    if (domain_ == TimeDomain::event) next = std::min(next, context.window().last_time());
    context.state() = to_millis(next);
    context.set_timer(next, domain_);
  }

  Duration interval_;
  TimeDomain domain_;
};

class Purging final : public Trigger {
 public:
  explicit Purging(SharedTrigger inner) : inner_(std::move(inner)) {}

  TriggerResult on_any_record(const void* record, Timestamp time, TriggerContext& context) const override {
    return with_purge(inner_->on_any_record(record, time, context));
  }
  TriggerResult on_timer(Timestamp time, TimeDomain domain, TriggerContext& context) const override {
    return with_purge(inner_->on_timer(time, domain, context));
  }
  std::int64_t merge_states(std::int64_t a, std::int64_t b) const override { return inner_->merge_states(a, b); }
  void on_merge(TriggerContext& context) const override { inner_->on_merge(context); }
  void clear(TriggerContext& context) const override { inner_->clear(context); }
  std::string describe() const override { return inner_->describe() + ", purging"; }

 private:
  static TriggerResult with_purge(TriggerResult result) {
    return result == TriggerResult::fire ? TriggerResult::fire_and_purge : result;
  }

  SharedTrigger inner_;
};

}  // namespace

SharedTrigger at_watermark() { return std::make_shared<AtWatermark>(); }

SharedTrigger every_records(std::int64_t count) {
  if (count <= 0) throw_usage("a count of records must be positive, not " + std::to_string(count));
  return std::make_shared<EveryRecords>(count);
}

SharedTrigger every(Duration interval, TimeDomain domain) {
  if (interval <= Duration::zero()) throw_usage("a trigger's interval must be positive");
  return std::make_shared<Every>(interval, domain);
}

SharedTrigger purging(SharedTrigger trigger) { return std::make_shared<Purging>(std::move(trigger)); }

}  // namespace weir
