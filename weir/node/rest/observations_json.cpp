#include "weir/node/rest/observations_json.hpp"

#include <array>

#include "weir/node/rest/json_reply.hpp"

namespace weir {

std::string events_json(const JobView& job) {
  nlohmann::json events = nlohmann::json::array();
  for (const auto& [time, remark] : job.events) {
    events.push_back({{"timestamp", to_millis(time)}, {"operator", remark.owner}, {"message", remark.text}});
  }
  return reply_text({{"events", std::move(events)}});
}

std::string metrics_json(const JobView& job) {
  constexpr std::array kinds{"counter", "gauge", "histogram"};
  const std::vector<std::uint32_t> subtasks = job.outline.slot_of_tasks();
  nlohmann::json metrics = nlohmann::json::array();
  for (std::size_t task = 0; task < job.tasks.size(); ++task) {
    for (const Sample& sample : job.tasks[task].samples) {
      nlohmann::json& metric = metrics.emplace_back();
      metric = {{"id", sample.name},        {"type", kinds.at(static_cast<std::size_t>(sample.kind))},
                {"operator", sample.owner}, {"subtask", subtasks[task]},
                {"labels", sample.labels},  {"value", sample.value}};
      if (sample.kind == Sample::Kind::histogram) metric.update({{"bounds", sample.bounds}, {"counts", sample.counts}});
    }
  }
  return reply_text(metrics);
}

}  // namespace weir
