// ORDER BY and OVER: the operators that put rows in order by time.
#include "weir/sql/operators/over_partitions.hpp"
#include "weir/sql/operators/sorted_operators.hpp"

namespace weir::sql {
namespace {

/// OVER in event time or in the order of arrival.
class TimeOver final : public FrameOperator {
 public:
  TimeOver(OperatorContext& context, const OverSpec& spec)
      : FrameOperator(context),
        waiting_(declare_rows(context, "waiting rows", spec.input)),
        partitions_(context, spec, output(), stamps()),
        domain_(spec.kind == OverSpec::Order::event_time ? TimeDomain::event : TimeDomain::processing),
        ttl_(context.settings().state_ttl) {
    if (ttl_ > Duration::zero() && !partitions_.lifetime())
      last_written_ = &context.state().table("last written", type_of<Timestamp>());
  }

 private:
  static constexpr std::int64_t expiry_tag = 1;
  static constexpr std::int64_t ttl_tag = 2;

  void prefetch(std::span<const Key> keys) override {
    waiting_.prefetch(keys);
    partitions_.prefetch(keys);
  }

  void on_record(Batch& batch, std::size_t row) override {
    const Timestamp time = batch.times[row];
    const Key key = key_of(batch, row);
    if (domain_ == TimeDomain::processing)
      return push(key, held_row(batch, row), time, context().environment().now(), false);
    if (time <= watermark()) return output().late(batch, row);
    hold(waiting_, key, new_place(time), held_row(batch, row));
  }

  void on_timer(TimeDomain /*domain*/, const Key& key, const Timer& timer) override {
    if (timer.tag == ttl_tag) return forget_if_idle(key, timer.time);
    if (timer.tag == expiry_tag) {
      if (const auto end = partitions_.expire(key, timer.time)) set_timer(domain_, key, {*end, expiry_tag});
      return;
    }
    release(waiting_, key, [&](const TimePlace& place, HeldRow& row) {
      const RowsByTime::Entry* const next = waiting_.first(key);
      push(key, std::move(row), place.first, place.first, next != nullptr && next->first.first == place.first);
    });
  }

  void forget_if_idle(const Key& key, Timestamp now) {
    // The timers fire early once the input has ended, and rows may still be waiting then.
    if (is_draining_clock() || last_written_ == nullptr) return;
    const Slot slot = last_written_->find(key);
    const Timestamp end = saturating_add(last_written_->value<Timestamp>(slot), ttl_);
    if (end > now) return set_timer(TimeDomain::processing, key, {end, ttl_tag});
    last_written_->erase(slot);
    partitions_.forget(key);
  }

  void push(const Key& key, HeldRow row, Timestamp time, Timestamp moment, bool awaits_peer) {
    if (last_written_ != nullptr) {
      const Timestamp now = context().environment().now();
      if (last_written_->find(key) == no_slot)
        set_timer(TimeDomain::processing, key, {saturating_add(now, ttl_), ttl_tag});
      last_written_->value<Timestamp>(last_written_->change(key)) = now;
    }
    if (partitions_.push(key, {std::move(row.bytes), time, row.origin, {.moment = moment}}, {}, awaits_peer)) {
      if (const auto lifetime = partitions_.lifetime())
        set_timer(domain_, key, {saturating_add(moment, *lifetime), expiry_tag});
    }
    if (!partitions_.has_backlog()) return;
    output().defer(time, 0, [this](Column& /*rows*/) {
      partitions_.resume();
      return partitions_.has_backlog();
    });
  }

  void settle() override { partitions_.settle(); }

  RowsByTime waiting_;
  OverPartitions partitions_;
  TimeDomain domain_;
  Duration ttl_;
  Table* last_written_ = nullptr;  // if partitions end only by that
};

class TimeSort final : public FrameOperator {
 public:
  TimeSort(OperatorContext& context, const SortSpec& spec)
      : FrameOperator(context),
        spec_(spec),
        waiting_(declare_rows<Map>(context, "waiting rows", spec.input)),
        sorted_(spec.input) {}

 private:
  using Place = std::pair<Timestamp, std::string>;
  using Map = PagedMap<Place, HeldRow>;

  void prefetch(std::span<const Key> /*keys*/) override {}

  void on_record(Batch& batch, std::size_t row) override {
    const Timestamp time = batch.times[row];
    if (time <= watermark()) return output().late(batch, row);
    ByteWriter order;
    write_order(spec_.order, spec_.input, frame_of(batch.rows).columns, row, order);
    order.write_fixed(__builtin_bswap64(static_cast<std::uint64_t>(new_place(time).second)));
    hold(waiting_, Key(), Place{time, order.take()}, held_row(batch, row));
  }

  void on_timer(TimeDomain /*domain*/, const Key& key, const Timer& /*timer*/) override {
    release(waiting_, key, [&](const Place& place, const HeldRow& row) {
      sorted_.add(row.bytes);
      stamps().add(place.first, row.origin);
    });
  }

  void settle() override { stamps().emit(context(), output(), sorted_.take()); }

  SortSpec spec_;
  Map waiting_;
  RowBytes sorted_;
};

}  // namespace

OperatorFactory over_operator(OverSpec spec) {
  return [spec = std::move(spec)](OperatorContext& context) -> std::unique_ptr<Operator> {
    if (spec.kind == OverSpec::Order::sorted) return make_sorted_over(context, spec);
    return std::make_unique<TimeOver>(context, spec);
  };
}

OperatorFactory sort_operator(SortSpec spec) {
  return [spec = std::move(spec)](OperatorContext& context) -> std::unique_ptr<Operator> {
    if (spec.follows_time) return std::make_unique<TimeSort>(context, spec);
    return make_sort(context, spec);
  };
}

}  // namespace weir::sql
