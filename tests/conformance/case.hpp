// One DataStream case, as README.md in this folder describes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/weir.hpp>

namespace conformance {

struct Event {
  std::string key;
  std::int64_t ts = 0;
  std::int64_t value = 0;
  std::int64_t input = 0;
};
WEIR_RECORD(Event, key, ts, value, input)

/// A result without its timestamp and watermark, as JSON: its key, and then its further columns with commas between.
struct Row {
  std::string key;
  std::string columns;
};
WEIR_RECORD(Row, key, columns)

/// The `op` object, flattened: "type", "assigner.size" and so on. Numbers and flags are held as their JSON text.
class Op {
 public:
  void add(std::string path, std::string value) { values_.emplace_back(std::move(path), std::move(value)); }

  bool has(const std::string& path) const { return !text(path).empty(); }
  std::string text(const std::string& path) const;
  std::int64_t number(const std::string& path) const { return has(path) ? std::stoll(text(path)) : 0; }
  weir::Duration millis(const std::string& path) const { return weir::Duration{number(path)}; }
  bool flag(const std::string& path) const { return text(path) == "true"; }
  [[noreturn]] void unknown(const std::string& path) const;

 private:
  std::vector<std::pair<std::string, std::string>> values_;
};

struct Item {
  std::optional<std::int64_t> watermark;
  Event event;  // of a watermark, only `input` counts
};

struct Case {
  Op op;
  std::size_t inputs = 1;
  std::optional<std::int64_t> watermark_delay;
  std::vector<Item> items;
  bool is_multiset = false;
  std::vector<std::string> expected;  // compact JSON arrays
  std::vector<std::string> late;
};

Case read_case(const std::string& path);

/// The streams that a case's operator gives.
struct Results {
  weir::Stream<Row> rows;
  std::optional<weir::Stream<Event>> late;
};

using Inputs = std::vector<weir::Stream<Event>>;

inline weir::Stream<Event> united(const Inputs& inputs) {
  return inputs.size() == 1 ? inputs[0] : inputs[0].union_with(inputs[1]);
}

Results build_window(const Op& op, const Inputs& inputs);
Results build_join(const Op& op, const Inputs& inputs);
Results build_rolling(const Op& op, const Inputs& inputs);
Results build_process(const Op& op, const Inputs& inputs);

std::string quoted(const std::string& text);
std::string listed(const std::vector<std::int64_t>& numbers);
std::string array_of(const std::vector<std::int64_t>& numbers);
std::string time_or_null(weir::Timestamp time);
std::vector<std::int64_t> values_of(std::span<const Event> events, bool sorted);

/// Calls `use` with the assigner that the case names.
template <class Use>
auto with_assigner(const Op& op, const Use& use) {
  const std::string type = op.text("assigner.type");
  const weir::Duration size = op.millis("assigner.size");
  if (type == "tumbling") return use(weir::tumbling(size).offset(op.millis("assigner.offset")));
  if (type == "sliding")
    return use(weir::sliding(size, op.millis("assigner.slide")).offset(op.millis("assigner.offset")));
  if (type == "session") return use(weir::sessions(op.millis("assigner.gap")));
  if (type == "dynamic_session")
    return use(weir::sessions([](const Event& event) { return weir::Duration{event.value}; }));
  if (type == "global") return use(weir::global_window());
  op.unknown("assigner.type");
}

}  // namespace conformance
