#include "weir/connectors/kafka/source_options.hpp"

#include <algorithm>

#include "weir/connectors/kafka/topic_filter.hpp"
#include "weir/core/error.hpp"
#include "weir/core/option_values.hpp"

namespace weir {

kafka::Properties KafkaSourceOptions::all_properties() const {
  kafka::Properties all = properties;
  if (!servers.empty()) all["bootstrap.servers"] = servers;
  return all;
}

std::string KafkaSourceOptions::property(const std::string& name) const {
  const auto found = properties.find(name);
  return found == properties.end() ? "" : found->second;
}

void KafkaSourceOptions::check() const {
  using Kind = KafkaOffsets::Kind;
  kafka::translate(all_properties(), kafka::Role::consumer);
  if (topics.empty() == topic_pattern.empty()) throw_usage("a Kafka source needs either topics or a pattern");
  kafka::topic_filter(*this);
  for (const KafkaOffsets& place : {start, end.value_or(KafkaOffsets{})}) {
    if (place.kind == Kind::committed && property("group.id").empty()) {
      throw_usage(
          "a group's offsets need the property 'group.id'; give it, or start elsewhere, as with 'scan.startup.mode' = "
          "'earliest-offset'");
    }
    if (place.kind == Kind::specific && topics.size() != 1) throw_usage("specific offsets need a single topic");
    if (to_millis(place.time) < 0) throw_usage("Kafka has no timestamps before 1970");
    if (std::ranges::any_of(place.offsets, [](const auto& entry) { return entry.first < 0 || entry.second < 0; }))
      throw_usage("partitions and offsets start at 0");
  }
  if (const std::string reset = property("auto.offset.reset"); !reset.empty())
    option::read_value("auto.offset.reset", reset, [&] { option::choice(reset, {"none", "earliest", "latest"}); });
}

}  // namespace weir
