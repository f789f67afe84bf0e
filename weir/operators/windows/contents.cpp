#include "weir/operators/windows/contents.hpp"

#include <algorithm>

namespace weir {
namespace {

class AggregatedContents final : public WindowContents {
 public:
  AggregatedContents(StateRegistry& state, const AggregationSpec& spec)
      : tables_(state.tables("accumulators", *spec.accumulator_type)), aggregation_(spec.make()) {}

  void enter(std::int64_t space) override { table_ = &tables_.at(space); }
  void drop(std::int64_t space) override { tables_.drop(space); }

  void add(const Key& key, std::int64_t window, const Batch& batch, std::size_t row) override {
    const Slot slot = table_->change(key, window);
    aggregation_->add(table_->values(), {&slot, 1}, batch.rows, row);
  }

  void merge(const Key& key, std::int64_t into, std::int64_t from) override {
    const Slot source = table_->find(key, from);
    if (source == no_slot) return;
    const Slot target = table_->change(key, into);
    aggregation_->merge(table_->values(), {&target, 1}, table_->values(), source);
    table_->erase(source);
  }

  void fire(const Key& key, std::int64_t window, const Window& bounds, bool /*is_last*/, Output& output) override {
    const Slot slot = table_->find(key, window);
    const Address address{key};
    if (slot != no_slot) aggregation_->emit(bounds, {{&address, 1}, &table_->values(), slot}, output.rows());
  }

  void clear(const Key& key, std::int64_t window) override {
    if (const Slot slot = table_->find(key, window); slot != no_slot) table_->erase(slot);
  }

  void prefetch(std::span<const Key> keys) override { table_->prefetch(keys); }

 private:
  TableFamily& tables_;
  Table* table_ = nullptr;
  std::unique_ptr<Aggregation> aggregation_;
};

using Pair = std::function<void(const void*, const void*, Column&)>;

/// The pairs of two groups, a slice at a time. An empty side counts as one absent record.
class Pairs {
 public:
  static constexpr std::size_t slice = 1024;

  Pairs(Column left, Column right, const Pair& pair) : left_(std::move(left)), right_(std::move(right)), pair_(&pair) {}

  std::size_t size() const { return rows_of(left_) * rows_of(right_); }

  bool operator()(Column& out) {
    for (const std::size_t end = std::min(size(), next_ + slice); next_ < end; ++next_) {
      (*pair_)(row_of(left_, next_ / rows_of(right_)), row_of(right_, next_ % rows_of(right_)), out);
    }
    return next_ < size();
  }

 private:
  static std::size_t rows_of(const Column& side) { return std::max<std::size_t>(side.size(), 1); }
  static const void* row_of(const Column& side, std::size_t row) { return side.empty() ? nullptr : side.at(row); }

  Column left_;
  Column right_;
  const Pair* pair_;
  std::size_t next_ = 0;
};

}  // namespace

ContentsFactory aggregated_contents(AggregationSpec aggregation) {
  return [aggregation = std::move(aggregation)](StateRegistry& state) {
    return std::make_unique<AggregatedContents>(state, aggregation);
  };
}

ListFunction aggregate_list(AggregationSpec aggregation) {
  return [spec = std::move(aggregation)](const Key& key, const Window& window, Column& records, Output& output) {
    const std::unique_ptr<Aggregation> folder = spec.make();
    Column accumulator(*spec.accumulator_type);
    accumulator.add();
    folder->add(accumulator, std::vector<Slot>(records.size()), records, 0);
    const Address address{key};
    folder->emit(window, {{&address, 1}, &accumulator, 0}, output.rows());
  };
}

GroupsFunction join_groups(JoinKind kind, Pair pair) {
  return [kind, pair = std::move(pair)](const Key& key, const Window& window, Column& left, Column& right,
                                        Output& output) {
    if (left.empty() && kind != JoinKind::right && kind != JoinKind::full) return;
    if (right.empty() && kind != JoinKind::left && kind != JoinKind::full) return;
    Pairs pairs(std::move(left), std::move(right), pair);
    if (pairs.size() <= Pairs::slice && !output.has_deferred()) {
      pairs(output.rows());
    } else {
      output.defer(window.last_time(), key.hash(), std::move(pairs));
    }
  };
}

}  // namespace weir
