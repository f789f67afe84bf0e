// What SQL's operators that follow time share. They decide row by row, on rows as bytes, and build one frame for each
// turn, however many watermarks lie between its rows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/operators/per_record_operator.hpp"
#include "weir/sql/data/frame.hpp"
#include "weir/sql/data/row_codec.hpp"
#include "weir/sql/operators/row_buffer.hpp"
#include "weir/state/paged_map.hpp"
#include "weir/state/serial_numbers.hpp"

namespace weir::sql {

/// The times and origins of rows that are to be emitted, and the places of the marks among them.
class Stamps {
 public:
  void add(Timestamp time, std::uint64_t origin) {
    times_.push_back(time);
    origins_.push_back(origin);
  }
  /// Goes with each Output::mark().
  void add_mark() { marks_.push_back(times_.size()); }
  /// Puts a frame into the output, which has no rows yet. It has a row for each stamp, or for those at `kept`.
  void emit(OperatorContext& context, Output& output, Frame frame, std::optional<Rows> kept = std::nullopt);

 private:
  std::vector<Timestamp> times_;
  std::vector<std::uint64_t> origins_;
  std::vector<std::size_t> marks_;
};

inline Key key_of(const Batch& batch, std::size_t row) { return batch.keys.empty() ? Key() : batch.keys[row]; }
inline std::uint64_t origin_of(const Batch& batch, std::size_t row) {
  return batch.origins.empty() ? 0 : batch.origins[row];
}

struct HeldRow {
  std::string bytes;
  std::uint64_t origin = 0;
  bool is_marked = false;  // in a join: it has found a partner, or it ends a version
};
WEIR_RECORD(HeldRow, bytes, origin, is_marked)

/// A time, and a number that keeps the rows of that time in their order of arrival.
using TimePlace = std::pair<Timestamp, std::int64_t>;
using RowsByTime = PagedMap<TimePlace, HeldRow>;

/// Rows in state are bytes, so their state's meaning names their columns.
template <class Map = RowsByTime>
Map declare_rows(OperatorContext& context, const std::string& name, const RowType& type) {
  return Map(context.state().table(name, type_of<typename Map::Page>(), Scope::keyed, describe(type)));
}

/// A held row is due `delay` after its time, and its timer fires `slack` after that.
struct Term {
  Duration delay{0};
  Duration slack{0};
  std::int64_t tag = 0;

  Timer timer_for(Timestamp time) const { return {saturating_add(saturating_add(time, delay), slack), tag}; }
};

class FrameOperator : public PerRecordOperator {
 protected:
  /// The watermark that it passes on is `lag` behind its own.
  explicit FrameOperator(OperatorContext& context, Duration lag = {})
      : PerRecordOperator(context, TimeSource::input), lag_(lag), serials_(context.state()) {}

  /// Valid until the next call.
  std::string_view bytes_of(const Batch& batch, std::size_t row) { return encode_(frame_of(batch.rows), row); }
  HeldRow held_row(const Batch& batch, std::size_t row) {
    return {std::string(bytes_of(batch, row)), origin_of(batch, row)};
  }
  TimePlace new_place(Timestamp time) { return {time, serials_.next()}; }
  Stamps& stamps() { return stamps_; }

  /// Stores a row. Only a key's first row has a timer.
  template <class Map, class Place>
  void hold(const Map& rows, const Key& key, const Place& place, HeldRow row, Term term = {}) {
    const auto* const first = rows.first(key);
    if (first == nullptr || place.first < first->first.first)
      set_timer(TimeDomain::event, key, term.timer_for(place.first));
    rows.change(key, place) = std::move(row);
  }

  /// For that timer: takes out rows that are due and shows them to `visit`, until the turn is over.
  template <class Map, class Visit>
  void release(const Map& rows, const Key& key, const Visit& visit, Term term = {}) {
    while (const auto* const first = rows.first(key)) {
      const Timestamp time = first->first.first;
      if (saturating_add(time, term.delay) > watermark() || output().should_yield()) {
        return set_timer(TimeDomain::event, key, term.timer_for(time));
      }
      // The entry is erased at once, so it can be moved from.
      const auto place = first->first;
      HeldRow row = std::move(const_cast<HeldRow&>(first->second));
      rows.erase(key, place);
      output().spend(1);
      visit(place, row);
    }
  }

 private:
  void pass_mark(Timestamp time) final;

  Duration lag_;
  SerialNumbers serials_;
  Stamps stamps_;
  RowEncoder encode_;
};

}  // namespace weir::sql
