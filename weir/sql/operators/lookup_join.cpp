#include "weir/sql/operators/lookup_join.hpp"

#include <algorithm>

#include "weir/sql/operators/lookup_partners.hpp"

namespace weir::sql {
namespace {

class LookupJoin final : public Operator {
 public:
  LookupJoin(OperatorContext& context, LookupSpec spec)
      : Operator(context), spec_(std::move(spec)), source_(make_partner_source(spec_, context)) {
    for (std::size_t column = 0; column < spec_.shape.left.size() + spec_.shape.right.size(); ++column)
      all_columns_.push_back(column);
  }

  void open() override { source_->open(); }

  void on_batch(Batch batch) override {
    if (batch.size() == 0) {
      batch.rows = Column(*context().node().ports[0].type);
      return context().emit(std::move(batch));
    }
    partners_ = &source_->partners_of(batch);
    batch_ = std::move(batch);
    next_row_ = 0;
    next_mark_ = 0;
  }

  bool has_work() const override { return batch_.has_value(); }

  void work() override {
    find_pairs();
    if (spec_.shape.condition) apply_condition();
    Batch out(*context().node().ports[0].type);
    append_frame(out.rows, frame_of_pairs(left_, right_, spec_.shape.output));
    for (const std::uint32_t row : left_) {
      if (!batch_->times.empty()) out.times.push_back(batch_->times[row]);
      if (!batch_->origins.empty()) out.origins.push_back(batch_->origins[row]);
    }
    for (; next_mark_ < batch_->marks.size() && batch_->marks[next_mark_].row <= next_row_; ++next_mark_) {
      const Mark& mark = batch_->marks[next_mark_];
      out.marks.push_back(
          {static_cast<std::size_t>(std::ranges::lower_bound(left_, mark.row) - left_.begin()), mark.time});
    }
    if (next_row_ == batch_->size()) batch_.reset();
    if (!out.empty()) context().emit(std::move(out));
  }

 private:
  /// In a left join, a row is paired with no_row if it has no partner, or after its partners if they may all fail.
  void find_pairs() {
    left_.clear();
    right_.clear();
    const std::size_t limit = std::max<std::size_t>(batch_->size(), context().settings().batch_size);
    const auto add = [&](std::uint32_t partner) {
      left_.push_back(next_row_);
      right_.push_back(partner);
    };
    for (; next_row_ < batch_->size(); ++next_row_) {
      if (next_partner_ == Vector::no_row) next_partner_ = partners_->first[next_row_];
      const bool may_be_alone = next_partner_ == Vector::no_row || spec_.shape.condition;
      for (; next_partner_ != Vector::no_row; next_partner_ = partners_->next[next_partner_]) {
        if (left_.size() >= limit) return;
        add(next_partner_);
      }
      if (may_be_alone && spec_.shape.kind == JoinKind::left) add(Vector::no_row);
    }
  }

  void apply_condition() {
    std::vector<std::uint32_t> left;
    std::vector<std::uint32_t> right;
    for (std::size_t index = 0; index < left_.size(); ++index) {
      if (right_[index] == Vector::no_row) continue;
      left.push_back(left_[index]);
      right.push_back(right_[index]);
    }
    std::vector<std::uint32_t> passing;
    if (!left.empty())
      spec_.shape.condition->select(frame_of_pairs(left, right, all_columns_), &context().environment(), passing);
    std::size_t kept = 0;
    auto next_passing = passing.begin();
    for (std::size_t index = 0, pair = 0; index < left_.size(); ++index) {
      const bool is_pair = right_[index] != Vector::no_row;
      const bool passes = is_pair && next_passing != passing.end() && *next_passing == pair;
      pair += is_pair ? 1 : 0;
      next_passing += passes ? 1 : 0;
      const bool is_kept = is_pair ? passes : !has_matched_;
      has_matched_ = is_pair && (has_matched_ || passes);
      if (!is_kept) continue;
      left_[kept] = left_[index];
      right_[kept++] = right_[index];
    }
    left_.resize(kept);
    right_.resize(kept);
  }

  Frame frame_of_pairs(Rows left, Rows right, std::span<const std::size_t> columns) const {
    const Frame& rows = frame_of(batch_->rows);
    const bool is_one_to_one = left.size() == rows.size && std::ranges::adjacent_find(left) == left.end();
    Frame pairs;
    pairs.size = left.size();
    for (const std::size_t column : columns) {
      pairs.columns.push_back(column >= rows.columns.size()
                                  ? partners_->rows.columns[column - rows.columns.size()].gather(right)
                              : is_one_to_one ? rows.columns[column]
                                              : rows.columns[column].gather(left));
    }
    if (rows.changes.empty()) return pairs;
    for (const std::uint32_t row : left) pairs.changes.push_back(rows.changes[row]);
    return pairs;
  }

  LookupSpec spec_;
  std::vector<std::size_t> all_columns_;
  std::unique_ptr<PartnerSource> source_;

  std::optional<Batch> batch_;
  const Partners* partners_ = nullptr;
  std::uint32_t next_row_ = 0;
  std::uint32_t next_partner_ = Vector::no_row;  // if that row has been joined in part
  bool has_matched_ = false;                     // and one of its pairs has passed
  std::size_t next_mark_ = 0;
  std::vector<std::uint32_t> left_;  // the rows of this turn's pairs
  std::vector<std::uint32_t> right_;
};

}  // namespace

OperatorFactory lookup_join_operator(LookupSpec spec) {
  return [spec = std::move(spec)](OperatorContext& context) { return std::make_unique<LookupJoin>(context, spec); };
}

}  // namespace weir::sql
