#include "weir/operators/windows/grid_window.hpp"

#include <algorithm>

namespace weir {
namespace {

class GridWindow final : public TimedOperator {
 public:
  GridWindow(OperatorContext& context, WindowGrid grid, const ContentsFactory& contents, TimeSource source)
      : TimedOperator(context, source),
        grid_(std::move(grid)),
        keys_(context.state().tables("keys", type_of<bool>())),
        contents_(contents(context.state())) {}

 private:
  static constexpr std::size_t fetched_together = 128;

  std::size_t on_rows(Batch& batch, std::size_t first, std::size_t end) override {
    if (!slice_.contains(batch.times[first])) slice_ = grid_.slice_at(batch.times[first]);
    const std::int64_t first_open = std::max(slice_.first_window, next_window());
    const auto windows = static_cast<std::size_t>(std::max<std::int64_t>(slice_.last_window - first_open + 1, 0));
    // With many windows for each row, fewer rows make a step.
    end = std::min(
        end, first + std::clamp<std::size_t>(context().settings().batch_size / (windows + 1), 1, fetched_together));
    std::size_t run_end = first + 1;
    while (run_end < end && slice_.contains(batch.times[run_end])) ++run_end;

    for (std::int64_t index = first_open; index <= slice_.last_window; ++index) add(index, batch, first, run_end);
    for (std::size_t row = first; windows == 0 && row < run_end; ++row) {
      if (batch.times[row] <= watermark()) output().late(batch, row);
    }
    output().spend(windows * (run_end - first));
    return run_end;
  }

  /// The first that is open. The global window takes rows for as long as they come.
  std::int64_t next_window() {
    if (grid_.is_global()) return 0;
    if (std::exchange(seen_watermark_, watermark()) != watermark()) next_window_ = grid_.first_open(watermark());
    return next_window_;
  }

  void add(std::int64_t index, const Batch& batch, std::size_t first, std::size_t end) {
    const std::span<const Key> keys = batch.keys.span().subspan(first, end - first);
    std::array<Slot, fetched_together> slots;  // NOLINT(*-member-init): never read
    keys_.at(index).change(keys, slots.data());
    contents_->enter(index);
    contents_->prefetch(keys);
    for (std::size_t row = first; row < end; ++row) contents_->add(batch.keys[row], 0, batch, row);
  }

  bool on_time(TimeDomain domain, Timestamp time) override {
    for (auto due = deadline(domain); due && *due <= time; due = deadline(domain)) {
      const std::int64_t index = keys_.tables().begin()->first;
      if (!fire_some(index)) return false;
      keys_.drop(index);
      contents_->drop(index);
    }
    return true;
  }

  /// Returns whether all keys have fired.
  bool fire_some(std::int64_t index) {
    const Window window = grid_.window(index);
    if (!scan_) scan_.emplace(keys_.at(index));
    contents_->enter(index);
    while (!output().should_yield()) {
      if (next_to_fire_ == to_fire_.size() && !fetch_keys()) return scan_.reset(), true;
      const Key& key = to_fire_[next_to_fire_++];
      contents_->fire(key, 0, window, true, output());
      output().stamp(window.last_time(), key.hash());
      output().spend(1);
    }
    return false;
  }

  bool fetch_keys() {
    const Table::Chunk chunk = scan_->next(fetched_together);
    to_fire_.resize(chunk.addresses.size());
    std::ranges::transform(chunk.addresses, to_fire_.begin(), &Address::key);
    next_to_fire_ = 0;
    contents_->prefetch(to_fire_);
    return !to_fire_.empty();
  }

  std::optional<Timestamp> deadline(TimeDomain domain) const override {
    if (domain != TimeDomain::event || keys_.tables().empty()) return std::nullopt;
    return grid_.window(keys_.tables().begin()->first).last_time();
  }

  bool has_windows() const override { return true; }

  WindowGrid grid_;
  TableFamily& keys_;  // of each open window, by its index
  std::unique_ptr<WindowContents> contents_;

  Slice slice_;  // the last one used
  Timestamp seen_watermark_ = start_of_time;
  std::int64_t next_window_ = grid_.first_open(seen_watermark_);

  std::optional<Table::Scan> scan_;
  std::vector<Key> to_fire_;
  std::size_t next_to_fire_ = 0;
};

}  // namespace

bool suits_grid_window(const WindowGrid& grid) {
  constexpr std::int64_t most_windows = 256;
  const Slice slice = grid.slice_at(grid.window(0).start);
  return slice.last_window - slice.first_window < most_windows;
}

OperatorFactory grid_window_operator(WindowGrid grid, ContentsFactory contents, TimeSource source) {
  return [grid = std::move(grid), contents = std::move(contents), source](OperatorContext& context) {
    return std::make_unique<GridWindow>(context, grid, contents, source);
  };
}

}  // namespace weir
