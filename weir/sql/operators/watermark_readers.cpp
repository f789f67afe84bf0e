#include "weir/sql/operators/watermark_readers.hpp"

#include <algorithm>

#include "weir/operators/operator.hpp"
#include "weir/sql/data/frame.hpp"

namespace weir::sql {
namespace {

/// Knows the watermark in front of each row, also after a restore.
class WatermarkReader : public Operator {
 public:
  explicit WatermarkReader(OperatorContext& context)
      : Operator(context), stored_(context.state().list("watermark", type_of<Timestamp>(), Scope::all)) {}

  void open() final {
    if (!stored_.empty()) watermark_ = std::ranges::min(stored_.as<Timestamp>());
  }

  void on_barrier(const Barrier& /*barrier*/) final {
    stored_.clear();
    stored_.emplace<Timestamp>(watermark_);
  }

 protected:
  template <class Visit>
  void walk(const Batch& batch, const Visit& visit) {
    auto mark = batch.marks.begin();
    for (std::uint32_t row = 0; row < batch.size(); ++row) {
      for (; mark != batch.marks.end() && mark->row <= row; ++mark) watermark_ = std::max(watermark_, mark->time);
      visit(row, watermark_);
    }
    if (!batch.marks.empty()) watermark_ = std::max(watermark_, batch.marks.back().time);
  }

 private:
  Column& stored_;
  Timestamp watermark_ = start_of_time;
};

class LateRows final : public WatermarkReader {
 public:
  using WatermarkReader::WatermarkReader;

  void on_batch(Batch batch) override {
    std::vector<std::uint32_t> on_time;
    std::vector<std::uint32_t> late;
    walk(batch, [&](std::uint32_t row, Timestamp watermark) {
      (batch.times[row] <= watermark ? late : on_time).push_back(row);
    });
    if (late.empty()) return context().emit(std::move(batch));
    context().subtask().counters.late_handled += late.size();
    Batch diverted;
    diverted.take_rows(batch, late);
    context().emit(std::move(diverted), 1);
    Batch rest;
    rest.take_rows_and_marks(batch, on_time);
    context().emit(std::move(rest));
  }
};

class CurrentWatermark final : public WatermarkReader {
 public:
  using WatermarkReader::WatermarkReader;

  void on_batch(Batch batch) override {
    Vector watermarks(Layout::integer, batch.size());
    walk(batch, [&](std::uint32_t row, Timestamp watermark) {
      watermarks.set(row, watermark == start_of_time ? Value() : Value(to_millis(watermark)));
    });
    Batch out(*context().node().ports[0].type);
    if (batch.size() > 0) {
      Frame rows = frame_of(batch.rows);
      rows.columns.push_back(std::move(watermarks));
      append_frame(out.rows, std::move(rows));
    }
    if (context().node().ports[0].timed) out.times = std::move(batch.times);
    out.origins = std::move(batch.origins);
    out.marks = std::move(batch.marks);
    context().emit(std::move(out));
  }
};

}  // namespace

OperatorFactory current_watermark_operator() {
  return [](OperatorContext& context) { return std::make_unique<CurrentWatermark>(context); };
}

OperatorFactory late_rows_operator() {
  return [](OperatorContext& context) { return std::make_unique<LateRows>(context); };
}

}  // namespace weir::sql
