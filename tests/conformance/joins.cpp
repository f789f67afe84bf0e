// The `window_join`, `co_group` and `interval_join` operators of the cases.
#include "tests/conformance/case.hpp"

namespace conformance {
namespace {

Row pair_row(const Event& left, const Event& right) {
  return {quoted(left.key), listed({left.ts, left.value, right.ts, right.value})};
}

void groups_row(const std::string& key, const weir::Window& /*window*/, std::span<const Event> left,
                std::span<const Event> right, weir::Collector<Row>& out) {
  out.emit({quoted(key), array_of(values_of(left, true)) + "," + array_of(values_of(right, true))});
}

}  // namespace

Results build_join(const Op& op, const Inputs& inputs) {
  const auto left = inputs.at(0).key_by(&Event::key);
  const auto right = inputs.at(1).key_by(&Event::key);
  if (op.text("type") == "interval_join") {
    const auto pairs = left.interval_join(
        right, {op.millis("lower"), op.millis("upper"), op.flag("lower_exclusive"), op.flag("upper_exclusive")},
        pair_row);
    return {pairs, pairs.late_records().union_with(pairs.late_right_records())};
  }
  const auto windows = with_assigner(op, [&](const auto& assigner) {
                         return left.join(right).window(assigner);
                       }).allowed_lateness(op.millis("lateness"));
  return {op.text("type") == "co_group" ? windows.co_group(groups_row).drop_late_records()
                                        : windows.inner(pair_row).drop_late_records()};
}

}  // namespace conformance
