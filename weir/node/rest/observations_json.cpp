#include "weir/node/rest/observations_json.hpp"

#include <array>

#include "weir/cluster/operator_view.hpp"
#include "weir/node/rest/json_reply.hpp"
#include "weir/node/rest/reply_json.hpp"

namespace weir {
namespace {

nlohmann::json time_or_null(Timestamp time) { return is_finite(time) ? nlohmann::json(to_millis(time)) : nullptr; }

nlohmann::json subtask_json(const TaskView& task, std::size_t number) {
  // The last reading of a task that has ended says nothing about now.
  const auto now = [&](double value) { return task.state == TaskView::State::running ? value : 0; };
  nlohmann::json operators = nlohmann::json::array();
  for (const OperatorVitals& vitals : task.vitals.operators) {
    const bool has_window = vitals.due && vitals.due->kind == Due::Kind::window;
    operators.push_back({{"name", vitals.name},
                         {"rows-in", vitals.rows_in},
                         {"rows-out", vitals.rows_out},
                         {"rows-in-per-second", now(vitals.rows_in_per_second)},
                         {"rows-out-per-second", now(vitals.rows_out_per_second)},
                         {"busy", now(vitals.busy)},
                         {"watermark", time_or_null(vitals.watermark)},
                         {"state-bytes", vitals.state_bytes},
                         {"late-rows", vitals.late_rows},
                         {"next-window", time_or_null(has_window ? vitals.due->time + Duration{1} : end_of_time)}});
  }
  return {{"subtask", number},
          {"taskmanager", task.task_manager},
          {"status", state_name(task.state)},
          {"busy", now(task.vitals.busy)},
          {"back-pressure", now(task.vitals.back_pressure)},
          {"operators", std::move(operators)}};
}

}  // namespace

std::string vitals_json(const JobView& job) {
  nlohmann::json vertices = nlohmann::json::array();
  for (const std::span<const TaskView> tasks : tasks_by_vertex(job)) {
    nlohmann::json subtasks = nlohmann::json::array();
    for (const TaskView& task : tasks) subtasks.push_back(subtask_json(task, subtasks.size()));
    const std::size_t index = vertices.size();
    vertices.push_back({{"id", vertex_id(job.outline, index)},
                        {"name", job.outline.vertices[index].name},
                        {"subtasks", std::move(subtasks)}});
  }
  return reply_text({{"now", reply_time()}, {"vertices", std::move(vertices)}});
}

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
