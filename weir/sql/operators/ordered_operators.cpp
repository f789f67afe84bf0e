// ORDER BY and OVER: the operators that put rows in order, by time or at the end of the input.
#include <array>

#include "weir/core/error.hpp"
#include "weir/sql/operators/over_partitions.hpp"
#include "weir/state/sorter.hpp"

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

/// Sorts its whole input by key, then by `order` and then by place in the input, and hands the rows to on_sorted().
class SortAtEnd : public Operator {
 public:
  SortAtEnd(OperatorContext& context, RowType input, std::vector<SortOrder> order)
      : Operator(context),
        input_(std::move(input)),
        order_(std::move(order)),
        sorter_(context.state(), "sorted rows", describe(input_)),
        output_(context) {}

  void open() final { sorter_.open(); }
  void on_barrier(const Barrier& /*barrier*/) final { sorter_.seal(); }
  void on_end() final { is_releasing_ = true; }
  bool is_draining() const final { return is_releasing_; }
  void add_vitals(OperatorVitals& vitals) const final {
    if (!sorter_.empty() && !is_releasing_) vitals.due = Due{Due::Kind::end_of_input};
  }

  void on_batch(Batch batch) final {
    for (std::size_t row = 0; row < batch.size(); ++row) {
      const Key key = key_of(batch, row);
      const Frame& frame = frame_of(batch.rows);
      place_.clear();
      place_.write_sized(key.bytes());
      const std::size_t key_size = place_.size();
      write_order(order_, input_, frame.columns, row, place_);
      payload_.clear();
      payload_.write_fixed(batch.times.empty() ? Timestamp{} : batch.times[row]);
      payload_.write_varint(origin_of(batch, row));
      annotate(key, place_.view().substr(key_size), frame, row, payload_);
      write_row(frame.columns, row, payload_);
      place_.write_fixed(__builtin_bswap64(origin_of(batch, row)));
      sorter_.add(place_.view(), payload_.view(), static_cast<std::uint16_t>(key.group()));
    }
  }

  void drain() final {
    while (is_releasing_ && !has_work() && !output_.is_full()) {
      const std::optional<std::string_view> payload = sorter_.next();
      is_releasing_ = payload.has_value();
      if (!payload) break;
      if (sorter_.other_format() != nullptr) {
        throw_permanent("the checkpoint holds sorted rows of (" + *sorter_.other_format() + "), not of (" +
                        describe(input_) + "); run the job from the start");
      }
      ByteReader in(*payload);
      const auto time = in.read_fixed<Timestamp>();
      const std::uint64_t origin = in.read_varint();
      output_.spend(1);
      on_sorted(time, origin, in);
    }
    end_turn();
  }

 protected:
  /// Writes what on_sorted() will find in front of the row's bytes.
  virtual void annotate(const Key& /*key*/, std::string_view /*order*/, const Frame& /*frame*/, std::size_t /*row*/,
                        ByteWriter& /*out*/) {}
  virtual void on_sorted(Timestamp time, std::uint64_t origin, ByteReader& in) = 0;
  virtual void settle() = 0;

  void end_turn() {
    settle();
    output_.flush();
  }
  Output& output() { return output_; }
  Stamps& stamps() { return stamps_; }

 private:
  RowType input_;
  std::vector<SortOrder> order_;
  Sorter sorter_;
  Output output_;
  Stamps stamps_;
  ByteWriter place_;
  ByteWriter payload_;
  bool is_releasing_ = false;
};

class Sort final : public SortAtEnd {
 public:
  Sort(OperatorContext& context, const SortSpec& spec)
      : SortAtEnd(context, spec.input, spec.order), sorted_(spec.input) {}

 private:
  // The origins are all the same, so that nothing downstream restores the order of the input.
  void on_sorted(Timestamp time, std::uint64_t /*origin*/, ByteReader& in) override {
    sorted_.add(in.rest());
    stamps().add(time, 0);
  }
  void settle() override { stamps().emit(context(), output(), sorted_.take()); }

  RowBytes sorted_;
};

class SortedOver final : public SortAtEnd {
 public:
  SortedOver(OperatorContext& context, const OverSpec& spec)
      : SortAtEnd(context, spec.input, spec.order),
        partitions_(context, spec, output(), stamps()),
        has_range_offset_(spec.is_range && (!is_null(spec.lower.offset) || !is_null(spec.upper.offset))) {}

  bool has_work() const override { return partitions_.has_backlog(); }
  void work() override {
    partitions_.resume();
    end_turn();
  }

 private:
  void annotate(const Key& key, std::string_view order, const Frame& frame, std::size_t row, ByteWriter& out) override {
    partitions_.expect(key);
    out.write_sized(key.bytes());
    out.write_sized(order);
    if (has_range_offset_)
      out.write_sized(pack(std::array{frame.columns[partitions_.spec().order[0].column].value(row)}));
  }

  void on_sorted(Timestamp time, std::uint64_t origin, ByteReader& in) override {
    const Key key = keys_.make(in.read_sized());
    const std::string_view order = in.read_sized();
    OverPlace place{.value = std::string(has_range_offset_ ? in.read_sized() : "")};
    partitions_.push(key, {std::string(in.rest()), time, origin, std::move(place)}, order, false);
  }

  void settle() override {
    partitions_.settle();
    keys_.clear();
  }

  OverPartitions partitions_;
  bool has_range_offset_;
  KeyArena keys_;
};

}  // namespace

OperatorFactory over_operator(OverSpec spec) {
  return [spec = std::move(spec)](OperatorContext& context) -> std::unique_ptr<Operator> {
    if (spec.kind == OverSpec::Order::sorted) return std::make_unique<SortedOver>(context, spec);
    return std::make_unique<TimeOver>(context, spec);
  };
}

OperatorFactory sort_operator(SortSpec spec) {
  return [spec = std::move(spec)](OperatorContext& context) -> std::unique_ptr<Operator> {
    if (spec.follows_time) return std::make_unique<TimeSort>(context, spec);
    return std::make_unique<Sort>(context, spec);
  };
}

}  // namespace weir::sql
