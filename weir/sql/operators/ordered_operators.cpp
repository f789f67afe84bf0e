// ORDER BY and OVER: the operators that put rows in order by time.
#include "weir/sql/operators/in_time_order.hpp"
#include "weir/sql/operators/over_partitions.hpp"
#include "weir/sql/operators/sorted_operators.hpp"

namespace weir::sql {
namespace {

/// OVER in event time or in the order of arrival.
class TimeOver final : public InTimeOrder {
 public:
  TimeOver(OperatorContext& context, const OverSpec& spec)
      : InTimeOrder(context, spec.input, !spec.lifetime()),
        partitions_(context, spec, output(), stamps()),
        domain_(spec.kind == OverSpec::Order::event_time ? TimeDomain::event : TimeDomain::processing),
        lifetime_(spec.lifetime()) {}

 private:
  void prefetch(std::span<const Key> keys) override { partitions_.prefetch(keys); }

  void on_record(Batch& batch, std::size_t row) override {
    const Timestamp time = batch.times[row];
    if (domain_ == TimeDomain::processing) {
      return push(key_of(batch, row), {bytes_of(batch, row), time, origin_of(batch, row), false},
                  context().environment().now());
    }
    time <= watermark() ? output().late(batch, row) : wait_for_watermark(batch, row);
  }

  void on_due(const Key& key, const DueRow& row) override { push(key, row, row.time); }
  void forget(const Key& key) override { partitions_.forget(key); }

  void on_own_timer(const Key& key, Timestamp time) override {
    if (const auto end = partitions_.expire(key, time, *lifetime_)) look_again(key, *end);
  }

  /// A lifetime later than it must, so that a key that comes back now and then costs fewer timers.
  void look_again(const Key& key, Timestamp end) {
    set_timer(domain_, key, {saturating_add(end, *lifetime_), own_tag});
  }

  void push(const Key& key, const DueRow& row, Timestamp moment) {
    keep_alive(key);
    const bool is_first =
        partitions_.push(key, {row.bytes, row.time, row.origin, {.moment = moment}}, {}, row.awaits_peer);
    if (is_first && lifetime_) look_again(key, saturating_add(moment, *lifetime_));
    if (!partitions_.has_backlog()) return;
    output().defer(row.time, 0, [this](Column& /*rows*/) {
      partitions_.resume();
      return partitions_.has_backlog();
    });
  }

  void settle() override { partitions_.settle(); }

  OverPartitions partitions_;
  TimeDomain domain_;
  std::optional<Duration> lifetime_;
};

/// Keeps only a time for each key, and only a row that is the earliest so far waits for the watermark.
class FirstByTime final : public InTimeOrder {
 public:
  FirstByTime(OperatorContext& context, const RowType& input)
      : InTimeOrder(context, input, true),
        earliest_(context.state().table("earliest", type_of<Timestamp>())),
        first_rows_(input) {}

 private:
  void prefetch(std::span<const Key> keys) override { earliest_.prefetch(keys); }

  void on_record(Batch& batch, std::size_t row) override {
    const Timestamp time = batch.times[row];
    if (time <= watermark()) return output().late(batch, row);
    const Key key = key_of(batch, row);
    keep_alive(key);
    const Slot slot = earliest_.find(key);
    if (slot != no_slot && earliest_.value<Timestamp>(slot) <= time) return;
    earliest_.value<Timestamp>(earliest_.change(key)) = time;
    wait_for_watermark(batch, row);
  }

  void on_due(const Key& key, const DueRow& row) override {
    const Slot slot = earliest_.find(key);
    if (slot != no_slot && earliest_.value<Timestamp>(slot) < row.time) return;
    // The key may have been forgotten while its row waited.
    earliest_.value<Timestamp>(earliest_.change(key)) = saturating_add(row.time, Duration{-1});
    keep_alive(key);
    first_rows_.add(row.bytes);
    stamps().add(row.time, row.origin);
  }

  void forget(const Key& key) override { earliest_.erase(earliest_.find(key)); }

  void settle() override {
    Frame rows = first_rows_.take();
    rows.columns.push_back(Vector::repeated(Layout::integer, std::int64_t{1}, rows.size));
    stamps().emit(context(), output(), std::move(rows));
  }

  Table& earliest_;
  RowBuffer first_rows_;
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
  RowBuffer sorted_;
};

}  // namespace

OperatorFactory over_operator(OverSpec spec) {
  return [spec = std::move(spec)](OperatorContext& context) -> std::unique_ptr<Operator> {
    if (spec.wants_only_first) return std::make_unique<FirstByTime>(context, spec.input);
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
