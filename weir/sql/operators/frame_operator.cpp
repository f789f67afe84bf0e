#include "weir/sql/operators/frame_operator.hpp"

#include <algorithm>

namespace weir::sql {
namespace {

template <class T>
std::vector<T> take_some(std::vector<T>& values, std::optional<Rows> rows) {
  if (!rows) return std::exchange(values, {});
  std::vector<T> some(rows->size());
  std::ranges::transform(*rows, some.begin(), [&](std::uint32_t row) { return values[row]; });
  values.clear();
  return some;
}

}  // namespace

void Stamps::emit(OperatorContext& context, Output& output, Frame frame, std::optional<Rows> kept) {
  Batch& batch = output.batch();
  append_frame(batch.rows, std::move(frame));
  if (context.node().ports[0].timed) batch.times = take_some(times_, kept);
  if (context.subtask().tracks_origins) batch.origins = take_some(origins_, kept);
  for (std::size_t index = 0; index < batch.marks.size(); ++index) {
    const std::size_t row = marks_[index];
    batch.marks[index].row =
        kept ? static_cast<std::size_t>(std::ranges::lower_bound(*kept, row) - kept->begin()) : row;
  }
  *this = {};
}

void FrameOperator::pass_mark(Timestamp time) {
  output().mark(saturating_add(time, -lag_));
  stamps_.add_mark();
}

}  // namespace weir::sql
