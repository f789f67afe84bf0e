#include "weir/sql/operators/deletion_times.hpp"

#include "weir/sql/data/frame.hpp"

namespace weir::sql {
namespace {

class DeletionTimes final : public Operator {
 public:
  DeletionTimes(OperatorContext& context, std::size_t time)
      : Operator(context), time_(time), last_times_(context.state().table("times", type_of<std::int64_t>())) {}

  void on_batch(Batch batch) override {
    Batch out(*context().node().ports[0].type);
    std::vector<std::uint32_t> kept;
    if (batch.size() > 0) {
      Frame rows = frame_of(batch.rows);
      Vector times(Layout::integer, rows.size);
      for (std::uint32_t row = 0; row < rows.size; ++row) {
        const bool deletes = rows.change(row) == Change::remove;
        const Value time = note(batch.keys[row], rows.columns[time_].value(row), deletes);
        times.set(row, time);
        if (!deletes || !is_null(time)) kept.push_back(row);
      }
      rows.columns[time_] = std::move(times);
      append_frame(out.rows, std::move(rows));
    }
    if (context().node().ports[0].timed) out.times = std::move(batch.times);
    out.origins = std::move(batch.origins);
    out.marks = std::move(batch.marks);
    if (kept.size() == out.size()) return context().emit(std::move(out));
    Batch rest;
    rest.take_rows_and_marks(out, kept);
    context().emit(std::move(rest));
  }

 private:
  /// Returns the time that the row is to have.
  Value note(const Key& key, Value time, bool deletes) {
    if (!deletes) {
      if (!is_null(time)) last_times_.value<std::int64_t>(last_times_.change(key)) = std::get<std::int64_t>(time);
    } else if (const Slot slot = last_times_.find(key); slot != no_slot) {
      if (is_null(time)) time = last_times_.value<std::int64_t>(slot);
      last_times_.erase(slot);
    }
    return time;
  }

  std::size_t time_;
  Table& last_times_;
};

}  // namespace

OperatorFactory deletion_times_operator(std::size_t time) {
  return [time](OperatorContext& context) { return std::make_unique<DeletionTimes>(context, time); };
}

}  // namespace weir::sql
