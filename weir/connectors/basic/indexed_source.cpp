#include "weir/connectors/basic/indexed_source.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace weir::detail {
namespace {

using Layout = IndexedSourceSpec::Layout;

/// Wide enough to count all int64 values.
using Count = __uint128_t;

/// A split's indexes, stored as its `detail`: first, first + step, ... for `steps` steps.
struct Stride {
  std::uint64_t first = 0;
  std::uint64_t step = 1;
  std::uint64_t steps = 0;
};
WEIR_RECORD(Stride, first, step, steps)

class IndexedReader final : public SplitReader {
 public:
  IndexedReader(std::shared_ptr<const IndexedSourceSpec> spec, Stride stride, std::uint64_t done,
                Environment& environment)
      : spec_(std::move(spec)), stride_(stride), environment_(environment), done_(done), done_at_open_(done) {
    if (!is_paced()) return;
    const double nanos_per_index = std::min(1e9 / spec_->per_second, Pace::century);
    pace_ = {.start = environment.steady_now(),
             .phase = static_cast<double>(stride.first) * nanos_per_index,
             .interval = static_cast<double>(stride.step) * nanos_per_index};
  }

  ReadStatus read(SourceOutput& out) override {
    const Instant now = environment_.steady_now();
    if (!is_paced()) pace_.start = now;
    IndexRun run{.first = stride_.first + done_ * stride_.step,
                 .step = stride_.step,
                 .count = static_cast<std::size_t>(std::min<Count>(left(), out.limit())),
                 .pace = pace_,
                 .paced_before = done_ - done_at_open_};
    const auto rows = std::views::iota(std::size_t{0}, run.count);
    run.count = static_cast<std::size_t>(
        std::ranges::partition_point(rows, [&](std::size_t row) { return run.due(row) <= now; }) - rows.begin());
    spec_->fill(out.rows(), run);
    done_ += run.count;

    if (left() == 0) return ReadStatus::finished();
    const Instant next = run.due(run.count);
    return next <= now ? ReadStatus::more() : ReadStatus::caught_up(next);
  }

  std::string position() const override { return to_bytes(done_); }

 private:
  bool is_paced() const { return spec_->per_second > 0; }
  Count left() const {
    // An edited job that resumes may end before its stored split does.
    if (spec_->last < static_cast<std::int64_t>(stride_.first)) return 0;
    const std::uint64_t steps_to_last = (static_cast<std::uint64_t>(spec_->last) - stride_.first) / stride_.step;
    const Count total = Count{std::min(stride_.steps, steps_to_last)} + 1;
    return total - std::min<Count>(total, done_);
  }

  std::shared_ptr<const IndexedSourceSpec> spec_;
  Stride stride_;
  Environment& environment_;
  Pace pace_;
  std::uint64_t done_;
  std::uint64_t done_at_open_;
};

class IndexedSource final : public Source {
 public:
  explicit IndexedSource(IndexedSourceSpec spec) : spec_(std::make_shared<const IndexedSourceSpec>(std::move(spec))) {}

  SourceTraits traits() const override {
    const bool single = spec_->layout == Layout::one_split;
    return {.name = spec_->name,
            .bounded = !spec_->endless && spec_->per_second == 0,
            .parallelism_limit = single ? 1 : max_parallelism,
            .fixed_splits = !single};
  }

  /// Shares are equal, the first ones take one more each until nothing is over, and an empty one is left out.
  std::vector<Split> list_splits(const ListingContext& context) const override {
    const std::uint32_t shares = spec_->layout == Layout::one_split ? 1 : context.parallelism;
    const auto first = static_cast<std::uint64_t>(spec_->first);
    const Count total = spec_->last < spec_->first ? 0 : Count{static_cast<std::uint64_t>(spec_->last) - first} + 1;
    std::vector<Split> splits;
    std::uint64_t offset = 0;
    for (std::uint32_t share = 0; share < shares && share < total; ++share) {
      const auto steps = static_cast<std::uint64_t>(total / shares + (share < total % shares ? 1 : 0) - 1);
      const Stride stride = spec_->layout == Layout::round_robin ? Stride{first + share, shares, steps}
                                                                 : Stride{first + offset, 1, steps};
      splits.push_back({.id = "part " + std::to_string(share),
                        .detail = to_bytes(stride),
                        .version = spec_->version,
                        .order = offset});
      offset += steps + 1;
    }
    return splits;
  }

  std::unique_ptr<SplitReader> open(const Split& split, const std::string& position,
                                    const ReaderContext& context) const override {
    const auto stride = from_bytes<Stride>(split.detail);
    const std::uint64_t done = position.empty() ? 0 : from_bytes<std::uint64_t>(position);
    return std::make_unique<IndexedReader>(spec_, stride, done, context.environment);
  }

 private:
  std::shared_ptr<const IndexedSourceSpec> spec_;
};

}  // namespace

std::shared_ptr<const Source> make_indexed_source(IndexedSourceSpec spec) {
  return std::make_shared<IndexedSource>(std::move(spec));
}

}  // namespace weir::detail
