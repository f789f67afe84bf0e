#include "weir/sql/operators/sorted_operators.hpp"

#include <algorithm>
#include <array>

#include "weir/core/error.hpp"
#include "weir/sql/operators/over_partitions.hpp"
#include "weir/state/sorter.hpp"

namespace weir::sql {
namespace {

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
      write_order(order_, input_, frame.columns, row, place_);
      payload_.clear();
      payload_.write_varint(batch.times.empty() ? 0 : static_cast<std::uint64_t>(to_millis(batch.times[row])));
      annotate(key, frame, row, payload_);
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
      place_.clear();
      place_.write(sorter_.order());
      payload_.clear();
      payload_.write(*payload);
      ByteReader in(payload_.view());
      output_.spend(1);
      on_sorted(read_place(in), in);
    }
    end_turn();
  }

 protected:
  struct Place {
    std::string_view key;
    std::string_view order;
    Timestamp time;
    std::uint64_t origin;
    bool is_last_of_key;
  };

  /// Writes what on_sorted() will find in front of the row's bytes.
  virtual void annotate(const Key& /*key*/, const Frame& /*frame*/, std::size_t /*row*/, ByteWriter& /*out*/) {}
  virtual void on_sorted(const Place& place, ByteReader& in) = 0;
  virtual void settle() = 0;

  void end_turn() {
    settle();
    output_.flush();
  }
  Output& output() { return output_; }
  Stamps& stamps() { return stamps_; }

 private:
  Place read_place(ByteReader& payload) {
    ByteReader in(place_.view());
    const std::string_view key = in.read_sized();
    const bool is_last = !sorter_.next_starts_with(place_.view().substr(0, place_.size() - in.rest().size()));
    const std::string_view order = in.read(in.rest().size() - sizeof(std::uint64_t));
    return {key, order, from_millis(static_cast<std::int64_t>(payload.read_varint())),
            __builtin_bswap64(in.read_fixed<std::uint64_t>()), is_last};
  }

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
  void on_sorted(const Place& place, ByteReader& in) override {
    sorted_.add(in.rest());
    stamps().add(place.time, 0);
  }
  void settle() override { stamps().emit(context(), output(), sorted_.take()); }

  RowBuffer sorted_;
};

class SortedOver final : public SortAtEnd {
 public:
  SortedOver(OperatorContext& context, const OverSpec& spec)
      : SortAtEnd(context, spec.input, spec.order),
        partitions_(context, spec, output(), stamps()),
        has_range_offset_(spec.is_range && (!is_null(spec.lower.offset) || !is_null(spec.upper.offset))),
        counts_rows_(std::ranges::any_of(spec.calls, needs_total)) {}

  bool has_work() const override { return partitions_.has_backlog(); }
  void work() override {
    partitions_.resume();
    end_turn();
  }

 private:
  static bool needs_total(const OverCall& call) {
    using enum OverCall::Kind;
    return call.kind == percent_rank || call.kind == cume_dist || call.kind == ntile;
  }

  void annotate(const Key& key, const Frame& frame, std::size_t row, ByteWriter& out) override {
    if (counts_rows_) partitions_.expect(key);
    if (has_range_offset_)
      out.write_sized(pack(std::array{frame.columns[partitions_.spec().order[0].column].value(row)}));
  }

  void on_sorted(const Place& sorted, ByteReader& in) override {
    const auto [key_bytes, order, time, origin, is_last_of_key] = sorted;
    const Key key = keys_.make(key_bytes);
    if (is_last_of_key) partitions_.expect_last(key);
    const OverPlace place{.value = has_range_offset_ ? in.read_sized() : ""};
    partitions_.push(key, {in.rest(), time, origin, place}, order, false);
  }

  void settle() override {
    partitions_.settle();
    keys_.clear();
  }

  OverPartitions partitions_;
  bool has_range_offset_;
  bool counts_rows_;  // which costs an entry for every partition until the input ends
  KeyArena keys_;
};

}  // namespace

std::unique_ptr<Operator> make_sort(OperatorContext& context, const SortSpec& spec) {
  return std::make_unique<Sort>(context, spec);
}

std::unique_ptr<Operator> make_sorted_over(OperatorContext& context, const OverSpec& spec) {
  return std::make_unique<SortedOver>(context, spec);
}

}  // namespace weir::sql
