// The `rolling`, `process` and `co_process` operators of the cases.
#include "tests/conformance/case.hpp"

namespace conformance {
namespace {

using weir::from_millis;
using Context = weir::Context<Row>;

const weir::SideOutput<Event> late_events{"late"};

void report(const std::string& key, const char* cause, std::int64_t value, Context& context) {
  context.emit({quoted(key), quoted(cause) + "," + std::to_string(value) + "," + time_or_null(context.watermark())});
}

struct Program {
  std::string program;
  weir::Duration after;
  weir::ValueState<std::int64_t> total{"total"};
  weir::ValueState<weir::Timestamp> deadline{"deadline"};
  weir::MapState<weir::Timestamp, std::vector<std::int64_t>> buffer{"buffer"};

  void on_first(const Event& event, Context& context) { delay(event, event.value, context); }
  void on_second(const Event& event, Context& context) { delay(event, -event.value, context); }

  void on_record(const Event& event, Context& context) {
    const weir::Timestamp time = context.timestamp();
    if (program == "delay") {
      delay(event, event.value, context);
    } else if (program == "set_delete") {
      event.value >= 0 ? context.set_timer(from_millis(event.value)) : context.delete_timer(from_millis(-event.value));
    } else if (program == "timeout") {
      total.set(total.get().value_or(0) + event.value);
      if (const auto pending = deadline.get()) context.delete_timer(*pending);
      deadline.set(time + after);
      context.set_timer(time + after);
    } else if (program == "repeat" || (program == "dedup" && !total.get())) {
      total.set(event.value);
      if (program == "dedup") report(event.key, "record", event.value, context);
      context.set_timer(time + after);
    } else if (program == "sort") {
      if (time <= context.watermark()) return context.emit(late_events, event);
      buffer.update(time, [&](std::vector<std::int64_t>& values) { values.push_back(event.value); });
      context.set_timer(time);
    } else if (program != "dedup") {
      weir::throw_usage("unknown program: '" + program + "'");
    }
  }

  void on_timer(weir::Timestamp time, const std::string& key, Context& context) {
    const std::int64_t value = total.get().value_or(0);
    for (const std::int64_t emitted : buffer.get(time).value_or(std::vector{value}))
      report(key, "timer", emitted, context);
    buffer.erase(time);
    if (program == "timeout" || program == "dedup") {
      total.clear();
      deadline.clear();
    } else if (program == "repeat" && value > 0) {
      total.set(value - 1);
      context.set_timer(time + after);
    }
  }

  void delay(const Event& event, std::int64_t amount, Context& context) {
    report(event.key, "record", total.update([&](std::int64_t& sum) { return sum += amount; }), context);
    context.set_timer(from_millis(event.ts + event.value));
  }
};

weir::Stream<Event> roll(const Op& op, const weir::KeyedStream<Event, std::string>& keyed) {
  const std::string function = op.text("function");
  const weir::Tie tie = op.text("first") == "false" ? weir::Tie::last : weir::Tie::first;
  if (function == "sum") return keyed.sum(&Event::value);
  if (function == "min") return keyed.min(&Event::value);
  if (function == "max") return keyed.max(&Event::value);
  if (function == "min_by") return keyed.min_by(&Event::value, tie);
  if (function == "max_by") return keyed.max_by(&Event::value, tie);
  if (function != "reduce") op.unknown("function");
  return keyed.reduce([](const Event& total, Event next) {
    next.value = weir::floor_mod(31 * total.value + next.value, 1'000'003);
    return next;
  });
}

}  // namespace

Results build_rolling(const Op& op, const Inputs& inputs) {
  return {roll(op, united(inputs).key_by(&Event::key)).map([](const Event& event) {
    return Row{quoted(event.key), listed({event.ts, event.value})};
  })};
}

Results build_process(const Op& op, const Inputs& inputs) {
  const Program program{op.text("program"), op.millis("after")};
  if (op.text("type") == "co_process") {
    return {inputs.at(0).key_by(&Event::key).connect(inputs.at(1).key_by(&Event::key)).process(program)};
  }
  const auto rows = united(inputs).key_by(&Event::key).process(program);
  return {rows, rows.side_output(late_events)};
}

}  // namespace conformance
