// The `window` operator of the cases.
#include "tests/conformance/case.hpp"

namespace conformance {
namespace {

std::string key_text(const std::string& key) { return quoted(key); }
std::string key_text(weir::Unit /*key*/) { return "null"; }

template <class K>
Row window_row(const K& key, const weir::Window& window, const std::string& result) {
  const std::string bounds =
      window.is_global() ? "null,null" : listed({weir::to_millis(window.start), weir::to_millis(window.end)});
  return {key_text(key), bounds + "," + result};
}

weir::SharedTrigger trigger_of(const Op& op) {
  const std::string type = op.text("trigger.type");
  if (type == "event_time") return weir::at_watermark();
  if (type == "count") return weir::every_records(op.number("trigger.count"));
  if (type == "continuous") return weir::every(op.millis("trigger.interval"));
  op.unknown("trigger.type");
}

template <class K, bool Evicts>
Results apply_function(const Op& op, const weir::WindowedStream<Event, K, Evicts>& plain) {
  const auto late_allowed = plain.allowed_lateness(op.millis("lateness"));
  const auto windows = !op.has("trigger.type")      ? late_allowed
                       : op.flag("trigger.purging") ? late_allowed.trigger(weir::purging(trigger_of(op)))
                                                    : late_allowed.trigger(trigger_of(op));
  const std::string function = op.text("function");
  if (function == "sum") {
    const auto sums = windows.reduce([](Event total, const Event& next) {
      total.value += next.value;
      return total;
    });
    const auto to_row = [](const weir::Windowed<K, Event>& sum) {
      return window_row(sum.key, {sum.start, sum.end}, std::to_string(sum.value.value));
    };
    return {sums.map(to_row), sums.late_records()};
  }
  if (function == "stats") {
    const auto stats =
        windows.aggregate(weir::count(), weir::sum(&Event::value), weir::min(&Event::value), weir::max(&Event::value));
    const auto to_row = [](const auto& result) {
      const auto [count, sum, min, max] = result.value;
      return window_row(result.key, {result.start, result.end}, array_of({count, sum, min, max}));
    };
    return {stats.map(to_row), stats.late_records()};
  }
  if (function != "list" && function != "sorted_list") op.unknown("function");
  const auto lists =
      windows.process([sorted = function == "sorted_list"](const K& key, const weir::Window& window,
                                                           std::span<const Event> events, weir::Collector<Row>& out) {
        out.emit(window_row(key, window, array_of(values_of(events, sorted))));
      });
  return {lists, lists.late_records()};
}

template <class K, bool Evicts>
Results apply_evictor(const Op& op, const weir::WindowedStream<Event, K, Evicts>& windows) {
  if (!op.has("evictor.count")) return apply_function(op, windows);
  const auto evictor = weir::keep_last(static_cast<std::size_t>(op.number("evictor.count")));
  // The case's evictor takes the place of the one that a sliding count window has.
  return apply_function(
      op, op.flag("evictor.after") ? windows.evictor({}).evictor_after(evictor) : windows.evictor(evictor));
}

}  // namespace

Results build_window(const Op& op, const Inputs& inputs) {
  const weir::Stream<Event> events = united(inputs);
  const auto keyed = events.key_by(&Event::key);
  const bool all = op.flag("all");
  if (op.text("assigner.type") != "count") {
    return with_assigner(op, [&](const auto& assigner) {
      return all ? apply_evictor(op, events.window_all(assigner)) : apply_evictor(op, keyed.window(assigner));
    });
  }
  const std::int64_t size = op.number("assigner.size");
  const std::int64_t slide = op.number("assigner.slide");
  if (slide == 0)
    return all ? apply_evictor(op, events.count_window_all(size)) : apply_evictor(op, keyed.count_window(size));
  return all ? apply_evictor(op, events.count_window_all(size, slide))
             : apply_evictor(op, keyed.count_window(size, slide));
}

}  // namespace conformance
