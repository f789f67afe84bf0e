#include "weir/operators/interval_join.hpp"

#include <array>

#include "weir/operators/per_record_operator.hpp"
#include "weir/state/serial_numbers.hpp"

namespace weir {
namespace {

Duration inclusive_lower(const Interval& interval) {
  return interval.lower + Duration{interval.lower_exclusive ? 1 : 0};
}
Duration inclusive_upper(const Interval& interval) {
  return interval.upper - Duration{interval.upper_exclusive ? 1 : 0};
}

class IntervalJoin final : public PerRecordOperator {
 public:
  IntervalJoin(OperatorContext& context, const Interval& interval, JoinSideFactory left, JoinSideFactory right,
               PairFunction pair)
      : PerRecordOperator(context, TimeSource::input),
        sides_{Side{left(context.state(), "left records"), inclusive_lower(interval), inclusive_upper(interval)},
               Side{right(context.state(), "right records"), -inclusive_upper(interval), -inclusive_lower(interval)}},
        pair_(std::move(pair)),
        serials_(context.state()) {}

 private:
  struct Side {
    std::unique_ptr<JoinSide> records;
    Duration earliest_partner;  // relative to a record of this side
    Duration latest_partner;

    Duration lifetime() const { return std::max(latest_partner, Duration::zero()); }

    /// Records are dropped later than they could be, so that one timer serves several. Not so without a lifetime: a
    /// record at the watermark is then alive only if it came after that, which its time does not tell.
    Duration slack() const {
      return lifetime() > Duration::zero() ? lifetime() / 2 + std::chrono::seconds{1} : Duration{};
    }

    Timestamp first_alive(Timestamp watermark) const {
      return lifetime() > Duration::zero() ? saturating_add(watermark, Duration{1} - lifetime()) : start_of_time;
    }
  };

  void prefetch(std::span<const Key> keys) override {
    for (const Side& side : sides_) side.records->prefetch(keys);
  }

  void on_record(Batch& batch, std::size_t row) override {
    if (batch.times[row] < watermark()) return output().late(batch, row);
    const Key& key = batch.keys[row];
    const Timestamp time = batch.times[row];
    const Side& own = sides_.at(batch.input);
    void* const record = batch.rows.at(row);
    const auto emit_pair = [&](Timestamp partner_time, const void* partner) {
      batch.input == 0 ? pair_(record, partner, output().rows()) : pair_(partner, record, output().rows());
      output().stamp(std::max(time, partner_time), batch.origins.empty() ? 0 : batch.origins[row]);
    };
    const Side& other = sides_.at(1 - batch.input);
    other.records->for_each(key, std::max(saturating_add(time, own.earliest_partner), other.first_alive(watermark())),
                            saturating_add(time, own.latest_partner), emit_pair);
    if (own.records->add(key, time, serials_.next(), record)) drop_later(key, batch.input, time);
  }

  void on_timer(TimeDomain /*domain*/, const Key& key, const Timer& timer) override {
    const auto input = static_cast<std::size_t>(timer.tag);
    const Side& side = sides_.at(input);
    const Timestamp last_dead =
        watermark() == end_of_time ? end_of_time : saturating_add(watermark(), -side.lifetime());
    if (const auto earliest = side.records->erase_through(key, last_dead)) drop_later(key, input, *earliest);
  }

  /// Only the earliest of a key's records on one side has a timer.
  void drop_later(const Key& key, std::size_t input, Timestamp earliest) {
    const Side& side = sides_.at(input);
    const Timestamp due = saturating_add(saturating_add(earliest, side.lifetime()), side.slack());
    set_timer(TimeDomain::event, key, {due, static_cast<std::int64_t>(input)});
  }

  std::array<Side, 2> sides_;
  PairFunction pair_;
  SerialNumbers serials_;
};

}  // namespace

OperatorFactory interval_join_operator(Interval interval, JoinSideFactory left, JoinSideFactory right,
                                       PairFunction pair) {
  if (interval.lower > interval.upper) throw_usage("interval_join: the lower bound is above the upper one");
  return [=, pair = std::move(pair)](OperatorContext& context) {
    return std::make_unique<IntervalJoin>(context, interval, left, right, pair);
  };
}

std::string describe(const Interval& interval) {
  return format_duration(inclusive_lower(interval)) + " to " + format_duration(inclusive_upper(interval));
}

}  // namespace weir
