#include "weir/operators/windows/sliced_window.hpp"

#include <algorithm>

namespace weir {
namespace {

class SlicedWindow final : public TimedOperator {
 public:
  SlicedWindow(OperatorContext& context, WindowGrid grid, const AggregationSpec& spec, TimeSource source)
      : TimedOperator(context, source),
        grid_(std::move(grid)),
        aggregation_(spec.make()),
        slices_(context.state().tables("slices", *spec.accumulator_type)),
        merged_(context.state().scratch(*spec.accumulator_type)) {}

  void open() override {
    TimedOperator::open();
    close_through(lowest_restored_watermark());
  }

 private:
  struct Firing {
    std::int64_t index;
    Window window;
    std::vector<Table*> unmerged;  // the window's slices, latest first, if it has several
    std::optional<Table::Scan> scan;
  };

  std::size_t on_rows(Batch& batch, std::size_t first, std::size_t end) override {
    for (std::size_t row = first, run_end = first; row < end; row = run_end) {
      if (!slice_.contains(batch.times[row])) enter_slice(batch.times[row]);
      for (++run_end; run_end < end && slice_.contains(batch.times[run_end]);) ++run_end;
      if (slice_.is_gap() || slice_.last_window < next_window_) {
        reject(batch, row, run_end);
      } else {
        add(batch, row, run_end);
      }
    }
    return end;
  }

  void enter_slice(Timestamp time) {
    slice_ = grid_.slice_at(time);
    table_ = nullptr;
  }

  void add(const Batch& batch, std::size_t first, std::size_t end) {
    if (merged_window_ && slice_.start < merged_window_->end) forget_merged();
    if (table_ == nullptr) table_ = &slices_.at(to_millis(slice_.start));
    slots_.resize(end - first);
    table_->change(batch.keys.span().subspan(first, end - first), slots_.data());
    if (batch.input == 0) {
      aggregation_->add(table_->values(), slots_, batch.rows, first);
    } else {
      aggregation_->merge(table_->values(), slots_, batch.rows, first);
    }
  }

  void reject(Batch& batch, std::size_t first, std::size_t end) {
    if (batch.input != 0) throw_permanent("a partial result arrived after its window closed, which is a bug in Weir");
    for (std::size_t row = first; row < end; ++row) {
      if (batch.times[row] <= watermark()) output().late(batch, row);
    }
  }

  bool on_time(TimeDomain domain, Timestamp time) override {
    if (domain != TimeDomain::event || time < next_close_) return true;
    while (firing_ || begin_firing(time)) {
      firing_->unmerged.empty() ? emit_some() : merge_some();
      if (output().should_yield()) return false;
    }
    close_through(time);
    return true;
  }

  std::optional<Timestamp> deadline(TimeDomain domain) const override {
    if (domain != TimeDomain::event || slices_.tables().empty()) return std::nullopt;
    return grid_.window(first_filled_window()).last_time();
  }

  bool has_windows() const override { return true; }

  void close_through(Timestamp time) {
    next_window_ = grid_.first_open(time);
    next_close_ = grid_.window(next_window_).last_time();
  }

  std::int64_t first_filled_window() const {
    return std::max(next_window_, grid_.slice_at(from_millis(slices_.tables().begin()->first)).first_window);
  }

  bool begin_firing(Timestamp time) {
    if (slices_.tables().empty()) return false;
    const std::int64_t index = first_filled_window();
    const Window window = grid_.window(index);
    if (window.last_time() > time) return false;
    std::vector<Table*> parts;
    for (const auto& [start, table] : slices_.tables()) {
      if (from_millis(start) >= window.end) break;
      if (!merged_window_ || from_millis(start) >= merged_window_->end) parts.push_back(table.get());
    }
    std::ranges::reverse(parts);
    firing_ = std::make_unique<Firing>(index, window);
    firing_->scan.emplace(parts.empty() ? merged_.at(0) : *parts.back());
    if (parts.size() > 1 || merged_window_) {
      merged_window_ = window;
      firing_->unmerged = std::move(parts);
    }
    return true;
  }

  Table::Chunk next_chunk() {
    const Table::Chunk chunk = firing_->scan->next(context().settings().batch_size);
    output().spend(1);
    return chunk;
  }

  void merge_some() {
    Table& merged = merged_.at(0);
    if (const Table::Chunk chunk = next_chunk(); !chunk.addresses.empty()) {
      slots_.resize(chunk.addresses.size());
      merged.change(chunk.addresses, slots_.data());
      aggregation_->merge(merged.values(), slots_, *chunk.values, chunk.first_value);
      return output().spend(slots_.size() / 4);
    }
    firing_->unmerged.pop_back();
    firing_->scan.emplace(firing_->unmerged.empty() ? merged : *firing_->unmerged.back());
  }

  void emit_some() {
    const Table::Chunk chunk = next_chunk();
    if (chunk.addresses.empty()) return end_firing();
    if (firing_->window.last_time() > highest_restored_watermark()) return emit(chunk);
    for (std::size_t i = 0; i < chunk.addresses.size(); ++i) {
      if (!was_fired(chunk.addresses[i].key))
        emit({chunk.addresses.subspan(i, 1), chunk.values, chunk.first_value + i});
    }
  }

  /// After a rescale, a key may come from a subtask that had fired this window already.
  bool was_fired(const Key& key) const {
    return std::ranges::any_of(restored_watermarks(), [&](const StoredWatermark& stored) {
      return stored.groups.contains(key.group()) && firing_->window.last_time() <= stored.time;
    });
  }

  void emit(const Table::Chunk& chunk) {
    aggregation_->emit(firing_->window, chunk, output().rows());
    output().stamp(firing_->window.last_time(), chunk.addresses);
  }

  void end_firing() {
    next_window_ = firing_->index + 1;
    firing_.reset();
    table_ = nullptr;
    const Timestamp needed_from = grid_.is_global() ? end_of_time : grid_.window(next_window_).start;
    if (merged_window_ && merged_window_->start != needed_from) forget_merged();
    while (!slices_.tables().empty() && from_millis(slices_.tables().begin()->first) < needed_from) {
      slices_.drop(slices_.tables().begin()->first);
    }
  }

  void forget_merged() {
    merged_window_.reset();
    merged_.drop(0);
  }

  WindowGrid grid_;
  std::unique_ptr<Aggregation> aggregation_;
  TableFamily& slices_;  // by their start
  TableFamily& merged_;
  std::optional<Window> merged_window_;  // A cumulating window begins with the one before it, so that one is kept.

  std::int64_t next_window_ = 0;  // all before it have closed
  Timestamp next_close_;
  std::unique_ptr<Firing> firing_;

  Slice slice_;  // the last one used
  Table* table_ = nullptr;
  std::vector<Slot> slots_;
};

}  // namespace

OperatorFactory sliced_window_operator(WindowGrid grid, AggregationSpec aggregation, TimeSource source) {
  return [grid = std::move(grid), aggregation = std::move(aggregation), source](OperatorContext& context) {
    return std::make_unique<SlicedWindow>(context, grid, aggregation, source);
  };
}

}  // namespace weir
