// The combiner takes only rows whose windows are all open under its own watermark, and forwards the rest, so the window
// operator decides about lateness exactly as it would without it. It flushes before a mark that closes one of its
// windows and before each barrier, so it has no state.
#include <algorithm>

#include "weir/operators/windows/sliced_window.hpp"

namespace weir {
namespace {

class Combiner final : public Operator {
 public:
  Combiner(OperatorContext& context, WindowGrid grid, const AggregationSpec& spec)
      : Operator(context),
        grid_(std::move(grid)),
        aggregation_(spec.make()),
        receivers_(context.state().restored_list(watermark_state_name, type_of<StoredWatermark>(), Scope::all)),
        memory_limit_(std::min(context.state().memory_budget() / 16, std::size_t{4} << 20U)),
        accumulators_(*spec.accumulator_type) {}

  void open() override {
    for (const StoredWatermark& stored : receivers_.as<StoredWatermark>()) advance(stored.time);
  }

  void on_batch(Batch batch) override {
    if (rows_to_bypass_ > 0) {
      flush();
      rows_to_bypass_ -= std::min(rows_to_bypass_, batch.size());
      if (!batch.marks.empty()) advance(batch.marks.back().time);
      return context().emit(std::move(batch));
    }
    std::size_t row = 0;
    for (const Mark& mark : batch.marks) {
      combine(batch, std::exchange(row, mark.row), mark.row);
      if (mark.time >= first_close_) flush();
      advance(mark.time);
      forwarded_.add_mark(mark.time);
    }
    combine(batch, row, batch.size());
    if (is_full()) flush();
    emit_forwarded();
  }

  void on_barrier(const Barrier& /*barrier*/) override { flush(); }
  void on_end() override { flush(); }

  /// The receivers' watermarks now move without this subtask, which can no longer tell what is open.
  void on_idle(bool /*idle*/) override {
    flush();
    if (!grid_.is_global()) rows_to_bypass_ = SIZE_MAX;
  }

 private:
  void advance(Timestamp watermark) {
    if (watermark < next_close_) return;
    first_open_ = grid_.first_open(watermark);
    next_close_ = grid_.window(first_open_).last_time();
  }

  /// Whether a row of this time can be combined. Leaves its slice in `slice_`.
  bool admits(Timestamp time) {
    if (!slice_.contains(time)) slice_ = grid_.slice_at(time);
    return !slice_.is_gap() && slice_.first_window >= first_open_;
  }

  void combine(Batch& batch, std::size_t first, std::size_t end) {
    if (first == end) return;
    const std::span<const Timestamp> times = batch.times;
    // Nearly always, all rows between two marks are in one slice.
    if (admits(times.empty() ? Timestamp() : times[first]) &&
        (grid_.is_global() || all_in_slice(times.subspan(first, end - first)))) {
      slots_.resize(end - first);
      index_.insert(batch.keys.span().subspan(first, end - first), to_millis(slice_.start), slots_.data());
      return add(batch, first, slice_.first_window);
    }
    for (std::size_t row = first; row < end;) {
      const std::size_t run = row;
      std::int64_t first_window = INT64_MAX;
      for (starts_.clear(); row < end && !times.empty() && admits(times[row]); ++row) {
        starts_.push_back(to_millis(slice_.start));
        first_window = std::min(first_window, slice_.first_window);
      }
      if (row == run) {
        forwarded_.take_rows(batch, row++, 1);
        continue;
      }
      slots_.resize(row - run);
      index_.insert(batch.keys.span().subspan(run, row - run), starts_, slots_.data());
      add(batch, run, first_window);
    }
  }

  bool all_in_slice(std::span<const Timestamp> times) const {
    const auto start = static_cast<std::uint64_t>(to_millis(slice_.start));
    const std::uint64_t length = static_cast<std::uint64_t>(to_millis(slice_.end)) - start;
    return std::ranges::all_of(
        times, [=](Timestamp time) { return static_cast<std::uint64_t>(to_millis(time)) - start < length; });
  }

  void add(const Batch& batch, std::size_t first, std::int64_t first_window) {
    accumulators_.resize(index_.size());
    aggregation_->add(accumulators_, slots_, batch.rows, first);
    rows_combined_ += slots_.size();
    first_close_ = std::min(first_close_, grid_.window(first_window).last_time());
  }

  bool is_full() const {
    if (accumulators_.empty()) return false;
    const std::size_t each = accumulators_.type().size + heap_bytes(accumulators_.type(), accumulators_.at(0));
    return index_.memory_bytes() + accumulators_.size() * each > memory_limit_;
  }

  void flush() {
    if (index_.size() == 0) return;
    emit_forwarded();
    Batch partials;
    partials.input = 1;
    partials.rows = std::exchange(accumulators_, Column(accumulators_.type()));
    for (const Address& address : index_.addresses()) {
      partials.keys.add(address.key);
      if (!grid_.is_global()) partials.times.push_back(from_millis(address.sub));
    }
    judge(partials.size());
    index_.clear();
    first_close_ = end_of_time;
    context().emit(std::move(partials));
  }

  /// Stands aside for a while if combining did not halve the rows.
  void judge(std::size_t partials) {
    constexpr std::size_t sample_rows = 8192;
    constexpr std::size_t bypass_factor = 64;
    partials_sent_ += partials;
    if (rows_combined_ < sample_rows) return;
    if (2 * partials_sent_ > rows_combined_)
      rows_to_bypass_ = std::max(rows_to_bypass_, bypass_factor * rows_combined_);
    rows_combined_ = 0;
    partials_sent_ = 0;
  }

  void emit_forwarded() {
    if (!forwarded_.empty()) context().emit(std::exchange(forwarded_, {}));
  }

  WindowGrid grid_;
  std::unique_ptr<Aggregation> aggregation_;
  const Column& receivers_;
  std::size_t memory_limit_;

  KeyIndex index_;  // the sub-key is the slice's start
  Column accumulators_;
  Timestamp first_close_ = end_of_time;  // of any window that the accumulators belong to
  Batch forwarded_;

  std::int64_t first_open_ = INT64_MIN;
  Timestamp next_close_ = start_of_time;
  Slice slice_;
  std::vector<Slot> slots_;
  std::vector<std::int64_t> starts_;

  std::size_t rows_combined_ = 0;
  std::size_t partials_sent_ = 0;
  std::size_t rows_to_bypass_ = 0;
};

}  // namespace

OperatorFactory combiner_operator(WindowGrid grid, AggregationSpec aggregation) {
  return [grid = std::move(grid), aggregation = std::move(aggregation)](OperatorContext& context) {
    return std::make_unique<Combiner>(context, grid, aggregation);
  };
}

}  // namespace weir
