#include "tests/conformance/case.hpp"

#include <algorithm>

#include <simdjson.h>

namespace conformance {
namespace {

using Json = simdjson::dom::element;

void flatten(Json object, const std::string& prefix, Op& op) {
  for (const auto [name, value] : simdjson::dom::object(object)) {
    const std::string path = prefix + std::string(name);
    if (value.is_object()) {
      flatten(value, path + ".", op);
    } else {
      op.add(path, value.is_string() ? std::string(std::string_view(value)) : simdjson::minify(value));
    }
  }
}

std::int64_t number_or(simdjson::simdjson_result<Json> value, std::int64_t fallback) {
  return value.error() == simdjson::SUCCESS ? std::int64_t(value) : fallback;
}

Item read_item(Json item) {
  if (item.is_object()) return {std::int64_t(item["watermark"]), {.input = number_or(item["input"], 0)}};
  return {std::nullopt, {std::string(std::string_view(item.at(0))), item.at(1), item.at(2), number_or(item.at(3), 0)}};
}

std::vector<std::string> read_rows(simdjson::dom::array rows) {
  std::vector<std::string> texts;
  for (const Json row : rows) texts.push_back(simdjson::minify(row));
  return texts;
}

}  // namespace

std::string Op::text(const std::string& path) const {
  for (const auto& [name, value] : values_) {
    if (name == path) return value;
  }
  return {};
}

void Op::unknown(const std::string& path) const { weir::throw_usage("unknown " + path + ": '" + text(path) + "'"); }

Case read_case(const std::string& path) {
  simdjson::dom::parser parser;
  const Json json = parser.load(path);
  Case result{.inputs = static_cast<std::size_t>(number_or(json["inputs"], 1)),
              .is_multiset = std::string_view(json["order"]) == "multiset",
              .expected = read_rows(json["expected"]),
              .late = read_rows(json["late"])};
  flatten(json["op"], "", result.op);
  if (json["watermark_delay"].error() == simdjson::SUCCESS)
    result.watermark_delay = std::int64_t(json["watermark_delay"]);
  for (const Json item : json["input"]) result.items.push_back(read_item(item));
  return result;
}

std::string quoted(const std::string& text) {
  std::string json;
  weir::append_json_string(json, text);
  return json;
}

std::string listed(const std::vector<std::int64_t>& numbers) {
  std::string text;
  for (const std::int64_t number : numbers) text += (text.empty() ? "" : ",") + std::to_string(number);
  return text;
}

std::string array_of(const std::vector<std::int64_t>& numbers) { return "[" + listed(numbers) + "]"; }

std::string time_or_null(weir::Timestamp time) {
  return time == weir::start_of_time ? "null" : std::to_string(weir::to_millis(time));
}

std::vector<std::int64_t> values_of(std::span<const Event> events, bool sorted) {
  std::vector<std::int64_t> values;
  for (const Event& event : events) values.push_back(event.value);
  if (sorted) std::ranges::sort(values);
  return values;
}

}  // namespace conformance
