// The interval join and the temporal join.
#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "weir/sql/operators/frame_operator.hpp"
#include "weir/sql/operators/time_operators.hpp"

namespace weir::sql {
namespace {

/// Gathers a turn's candidates for the result, so that the condition sees them all at once. A candidate is a pair, or
/// a lone row of an outer side, which counts only if no pair of that row has passed.
class TimeJoin : public FrameOperator {
 protected:
  TimeJoin(OperatorContext& context, const JoinShape& shape, Duration lag)
      : FrameOperator(context, lag),
        held_{declare_rows(context, "left rows", shape.left), declare_rows(context, "right rows", shape.right)},
        shape_(shape),
        halves_{RowBuffer(shape.left), RowBuffer(shape.right)} {}

  struct Half {
    TimePlace place;
    const HeldRow& row;
  };

  const RowsByTime& held(std::size_t side) const { return held_.at(side); }
  bool is_outer(std::size_t side) const {
    return shape_.kind == JoinKind::full || shape_.kind == (side == 0 ? JoinKind::left : JoinKind::right);
  }
  bool can_match(const Batch& batch, std::size_t row) const {
    return std::ranges::none_of(batch.input == 0 ? shape_.left_strict_keys : shape_.right_strict_keys,
                                [&](std::size_t column) { return frame_of(batch.rows).columns[column].is_null(row); });
  }

  void add_pair(const Key& key, const Half& left, const Half& right, Timestamp time, std::uint64_t origin) {
    halves_[0].add(left.row.bytes);
    halves_[1].add(right.row.bytes);
    add({keys_.keep(key), {left.place, right.place}, both}, time, origin);
  }

  void add_lone(const Key& key, std::size_t side, const Half& half) {
    if (!is_outer(side) || half.row.is_marked) return;
    halves_.at(side).add(half.row.bytes);
    halves_.at(1 - side).add_nulls();
    add({keys_.keep(key), {half.place, half.place}, side}, half.place.first, half.row.origin);
  }

 private:
  static constexpr std::size_t both = 2;

  struct Candidate {
    Key key;
    std::array<TimePlace, 2> places;
    std::size_t side;  // of a lone row, or `both`
  };

  void add(const Candidate& candidate, Timestamp time, std::uint64_t origin) {
    candidates_.push_back(candidate);
    stamps().add(time, origin);
    output().spend(1);
  }

  void prefetch(std::span<const Key> keys) final {
    for (const RowsByTime& rows : held_) rows.prefetch(keys);
  }

  void settle() final {
    if (candidates_.empty()) return stamps().emit(context(), output(), {});
    Frame all = halves_[0].take();
    std::ranges::move(halves_[1].take().columns, std::back_inserter(all.columns));
    std::vector<std::uint32_t> kept = passing_pairs(all);
    if (shape_.kind != JoinKind::inner) add_unmatched(kept);
    Frame result;
    result.size = all.size;
    for (const std::size_t column : shape_.output) result.columns.push_back(all.columns[column]);
    stamps().emit(context(), output(), kept.size() == all.size ? std::move(result) : result.gather(kept), kept);
    candidates_.clear();
    keys_.clear();
  }

  std::vector<std::uint32_t> passing_pairs(const Frame& all) {
    std::vector<std::uint32_t> pairs;
    for (std::uint32_t index = 0; index < all.size; ++index) {
      if (candidates_[index].side == both) pairs.push_back(index);
    }
    if (!shape_.condition || pairs.empty()) return pairs;
    std::vector<std::uint32_t> passing;
    shape_.condition->select(pairs.size() == all.size ? all : all.gather(pairs), &context().environment(), passing);
    for (std::uint32_t& index : passing) index = pairs[index];
    return passing;
  }

  /// Marks the rows of the `kept` pairs that are still held, and keeps the lone rows that are in none of them.
  void add_unmatched(std::vector<std::uint32_t>& kept) {
    // After a rescale, rows of different keys may have the same serial number.
    std::set<std::tuple<std::int64_t, std::string_view>> matched;
    for (const std::uint32_t index : kept) {
      const Candidate& pair = candidates_[index];
      for (const std::size_t side : {0, 1}) {
        const TimePlace& place = pair.places.at(side);
        if (!is_outer(side)) continue;
        const HeldRow* const row = held(side).find(pair.key, place);
        if (row == nullptr) {
          matched.emplace(place.second, pair.key.bytes());
        } else if (!row->is_marked) {
          held(side).change(pair.key, place).is_marked = true;
        }
      }
    }
    const auto pairs = std::ssize(kept);
    for (std::uint32_t index = 0; index < candidates_.size(); ++index) {
      const Candidate& lone = candidates_[index];
      if (lone.side != both && !matched.contains({lone.places[0].second, lone.key.bytes()})) kept.push_back(index);
    }
    std::inplace_merge(kept.begin(), kept.begin() + pairs, kept.end());
  }

  std::array<RowsByTime, 2> held_;
  JoinShape shape_;
  std::array<RowBuffer, 2> halves_;
  std::vector<Candidate> candidates_;
  KeyArena keys_;
};

class IntervalJoin final : public TimeJoin {
 public:
  IntervalJoin(OperatorContext& context, const JoinShape& shape, Duration lower, Duration upper)
      : TimeJoin(context, shape, std::max({upper, -lower, Duration{0}}) + Duration{1}),
        earliest_partner_{lower, -upper},
        latest_partner_{upper, -lower} {}

  /// An inner join's timers only drop rows, so no output waits for them.
  void add_vitals(OperatorVitals& vitals) const override {
    TimeJoin::add_vitals(vitals);
    if (!is_outer(0) && !is_outer(1)) vitals.due.reset();
  }

 private:
  /// A row at the watermark is on time, so its partners stay until that has moved on.
  Duration lifetime(std::size_t side) const { return std::max(latest_partner_.at(side), Duration{0}) + Duration{1}; }

  /// Unless it may come out unmatched, a row is dropped later than it could be, so that one timer serves several.
  Duration slack(std::size_t side) const {
    constexpr Duration most_for_short_lives = std::chrono::seconds{10};
    if (is_outer(side)) return {};
    return lifetime(side) / 2 + std::min(std::max(lifetime(0), lifetime(1)), most_for_short_lives);
  }

  void on_record(Batch& batch, std::size_t row) override {
    const Timestamp time = batch.times[row];
    const Key key = key_of(batch, row);
    const std::size_t side = batch.input;
    const TimePlace place = new_place(time);
    HeldRow own = held_row(batch, row);
    // It still meets the rows that are kept, as in Flink, but some of its partners may be gone.
    if (time < watermark()) output().late(batch, row);
    if (!can_match(batch, row)) return add_lone(key, side, {place, own});
    const Timestamp first_alive = saturating_add(watermark(), Duration{1} - lifetime(1 - side));
    TimePlace from{std::max(saturating_add(time, earliest_partner_.at(side)), first_alive), 0};
    if (add_pairs(key, side, {place, own}, from)) {
      output().defer(time, 0, [=, this](Column& /*rows*/) mutable { return add_pairs(key, side, {place, own}, from); });
    }
    hold(held(side), key, place, std::move(own), {lifetime(side), slack(side), static_cast<std::int64_t>(side)});
  }

  /// Returns true if the turn was over first. `from` is then the next partner's place.
  bool add_pairs(const Key& key, std::size_t side, const Half& own, TimePlace& from) {
    const Timestamp last = saturating_add(own.place.first, latest_partner_.at(side));
    const TimePlace first = from;
    bool has_more = false;
    held(1 - side).scan(key, &first, [&](const RowsByTime::Entry& entry) {
      from = entry.first;
      if (from.first > last) return false;
      has_more = output().is_full();
      if (has_more) return false;
      const Half partner{from, entry.second};
      add_pair(key, side == 0 ? own : partner, side == 0 ? partner : own, std::max(own.place.first, from.first),
               own.row.origin);
      return true;
    });
    return has_more;
  }

  void on_timer(TimeDomain /*domain*/, const Key& key, const Timer& timer) override {
    const auto side = static_cast<std::size_t>(timer.tag);
    release(held(side), key,
            [&](const TimePlace& place, const HeldRow& row) {
              add_lone(key, side, {place, row});
            },
            {lifetime(side), slack(side), timer.tag});
  }

  std::array<Duration, 2> earliest_partner_;  // relative to a row of each side
  std::array<Duration, 2> latest_partner_;
};

class TemporalJoin final : public TimeJoin {
 public:
  TemporalJoin(OperatorContext& context, const JoinShape& shape) : TimeJoin(context, shape, {}) {}

 private:
  static constexpr std::int64_t version_tag = 1;

  void on_record(Batch& batch, std::size_t row) override {
    const Timestamp time = batch.times[row];
    const Key key = key_of(batch, row);
    if (batch.input == 0) {
      if (time <= watermark()) return output().late(batch, row);
      return hold(held(0), key, new_place(time), held_row(batch, row));
    }
    // A late version still holds for the rows to come, so it is taken as any other.
    const Change change = frame_of(batch.rows).change(row);
    if (change == Change::update_before || !can_match(batch, row)) return;
    held(1).change(key, new_place(time)) = change == Change::remove ? HeldRow{.is_marked = true} : held_row(batch, row);
    set_timer(TimeDomain::event, key, {time, version_tag});
  }

  void on_timer(TimeDomain /*domain*/, const Key& key, const Timer& timer) override {
    if (timer.tag == version_tag) return void(advance_versions(key, timer.time));
    release(held(0), key, [&](const TimePlace& place, const HeldRow& row) {
      if (const RowsByTime::Entry* version = advance_versions(key, place.first)) {
        add_pair(key, {place, row}, {version->first, version->second}, place.first, row.origin);
      }
      add_lone(key, 0, {place, row});
    });
  }

  /// Drops the versions that have ended by `time`, and returns the one that is valid then, if any.
  const RowsByTime::Entry* advance_versions(const Key& key, Timestamp time) {
    for (;;) {
      const RowsByTime::Entry* const first = held(1).first(key);
      if (first == nullptr || first->first.first > time) return nullptr;
      const TimePlace place = first->first;
      bool has_ended = first->second.is_marked;
      held(1).scan(key, nullptr, [&](const RowsByTime::Entry& version) {
        has_ended = has_ended || (version.first != place && version.first.first <= time);
        return version.first == place;
      });
      if (!has_ended) return held(1).first(key);
      held(1).erase(key, place);
    }
  }
};

}  // namespace

OperatorFactory sql_interval_join_operator(JoinShape shape, Duration lower, Duration upper) {
  return [shape = std::move(shape), lower, upper](OperatorContext& context) {
    return std::make_unique<IntervalJoin>(context, shape, lower, upper);
  };
}

OperatorFactory temporal_join_operator(JoinShape shape) {
  return
      [shape = std::move(shape)](OperatorContext& context) { return std::make_unique<TemporalJoin>(context, shape); };
}

}  // namespace weir::sql
