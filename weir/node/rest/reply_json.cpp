#include "weir/node/rest/reply_json.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <nlohmann/json.hpp>

#include "weir/cluster/diagnosis.hpp"
#include "weir/cluster/operator_view.hpp"
#include "weir/core/address.hpp"
#include "weir/core/encoding.hpp"
#include "weir/core/settings.hpp"
#include "weir/core/text.hpp"
#include "weir/node/rest/json_reply.hpp"
#include "weir/node/run_text.hpp"
#include "weir/version.hpp"

namespace weir {
namespace {

using Json = nlohmann::json;
using Tasks = std::span<const TaskView>;

// Each list starts with the values of its enum, in their order. The rest are states that only Flink has.
constexpr std::array job_states{"INITIALIZING", "CREATED",  "RUNNING", "RESTARTING", "CANCELLING", "FAILING",
                                "FINISHED",     "CANCELED", "FAILED",  "SUSPENDED",  "RECONCILING"};
constexpr std::array task_states{"SCHEDULED", "DEPLOYING", "RUNNING",   "FINISHED",    "CANCELED",
                                 "FAILED",    "CREATED",   "CANCELING", "RECONCILING", "INITIALIZING"};
constexpr std::array error_kinds{"weir.UsageError", "weir.PermanentError", "weir.TransientError", "weir.UserCodeError"};

Json or_null(const std::string& value) { return value.empty() ? Json() : Json(value); }

std::string in_case(std::string word, int (*change)(int)) {
  for (char& letter : word) letter = static_cast<char>(change(static_cast<unsigned char>(letter)));
  return word;
}

Json times(const JobView& job) {
  const std::int64_t start = to_millis(job.submitted);
  const std::int64_t end = has_ended(job.state) ? to_millis(job.changed) : -1;
  return {{"start-time", start}, {"end-time", end}, {"duration", (end < 0 ? reply_time() : end) - start}};
}

Json counts_by_state(Tasks tasks, int (*change_case)(int)) {
  Json counts;
  for (std::size_t state = 0; state < task_states.size(); ++state) {
    counts[in_case(task_states[state], change_case)] =
        std::ranges::count(tasks, static_cast<TaskView::State>(state), &TaskView::state);
  }
  return counts;
}

/// The first of these states that any of its tasks is in.
const char* vertex_state(Tasks tasks) {
  using enum TaskView::State;
  for (const TaskView::State state : {failed, cancelled, running, deploying, scheduled, finished}) {
    if (std::ranges::count(tasks, state, &TaskView::state) > 0) return state_name(state);
  }
  return "CREATED";
}

Json vertex(const JobView& job, std::size_t index, Tasks tasks) {
  std::uint64_t received = 0;
  std::uint64_t sent = 0;
  for (const TaskView& task : tasks) {
    received += task.rows_received;
    sent += task.rows_sent;
  }
  Json json = {{"id", vertex_id(job.outline, index)},
               {"name", job.outline.vertices[index].name},
               {"parallelism", job.outline.vertices[index].parallelism},
               {"maxParallelism", max_parallelism},
               {"status", vertex_state(tasks)},
               {"tasks", counts_by_state(tasks, std::toupper)},
               {"metrics",
                {{"read-records", received},
                 {"read-records-complete", true},
                 {"write-records", sent},
                 {"write-records-complete", true},
                 {"read-bytes", 0},
                 {"read-bytes-complete", false},
                 {"write-bytes", 0},
                 {"write-bytes-complete", false}}},
               {"taskmanagers", list_of(tasks, [](const TaskView& task) { return or_null(task.task_manager); })}};
  json.update(times(job));
  return json;
}

const char* job_type(const JobView& job) { return job.outline.batch_mode ? "BATCH" : "STREAMING"; }

Json plan(const JobView& job) {
  Json nodes = Json::array();
  for (const Vertex& vertex : job.outline.vertices) {
    Json node = {{"id", vertex_id(job.outline, nodes.size())},
                 {"parallelism", vertex.parallelism},
                 {"operator", ""},
                 {"operator_strategy", ""},
                 {"description", vertex.name},
                 {"optimizer_properties", Json::object()}};
    for (std::size_t number = 0; number < vertex.inputs.size(); ++number) {
      node["inputs"].push_back({{"num", number},
                                {"id", vertex_id(job.outline, vertex.inputs[number].vertex)},
                                {"ship_strategy", in_case(vertex.inputs[number].exchange, std::toupper)},
                                {"exchange", "pipelined_bounded"}});
    }
    nodes.push_back(std::move(node));
  }
  return {{"jid", job.id}, {"name", job.name}, {"type", job_type(job)}, {"nodes", std::move(nodes)}};
}

Json finding(const Finding& found) {
  return {{"cause", cause_name(found.cause)}, {"operator", found.operator_name}, {"text", found.text}};
}

/// What the list of jobs and a job's details share.
Json job_head(const JobView& job) {
  Json json = {{"jid", job.id},
               {"name", job.name},
               {"state", state_name(job.state)},
               {"waiting-for", or_null(job.waiting_for)},
               {"missing-slots", job.missing_slots},
               {"diagnosis", list_of(diagnose(job), finding)},
               {"restarts", job.restarts}};
  json.update(times(job));
  return json;
}

Json job_summary(const JobView& job) {
  Json json = job_head(job);
  json["last-modification"] = to_millis(job.changed);
  json["tasks"] = counts_by_state(job.tasks, std::tolower);
  json["tasks"]["total"] = job.tasks.size();
  return json;
}

const char* class_of(const Failure& failure) { return error_kinds.at(static_cast<std::size_t>(failure.kind)); }

std::string trace_of(const Failure& failure) {
  return failure.stack_trace.empty() ? failure.message : failure.message + "\n" + failure.stack_trace;
}

Json exception(const Failure& failure) {
  return {{"exceptionName", class_of(failure)},
          {"stacktrace", trace_of(failure)},
          {"timestamp", to_millis(failure.time)},
          {"taskManagerId", or_null(failure.task_manager)},
          {"failureLabels", Json::object()},
          {"concurrentExceptions", Json::array()},
          {"message", failure.message}};
}

Json task_manager(const TaskManagerView& manager) {
  const NodeInfo& node = manager.node;
  return {{"id", node.id},
          {"path", node.address},
          {"dataPort", HostPort::parse(node.address, "a node's address").port},
          {"timeSinceLastHeartbeat", to_millis(manager.last_heard)},  // a point in time in Flink too
          {"slotsNumber", node.slots},
          {"freeSlots", manager.free_slots},
          {"hardware",
           {{"cpuCores", node.cores}, {"physicalMemory", node.physical_memory}, {"managedMemory", node.state_memory}}},
          {"draining", manager.is_draining}};
}

}  // namespace

std::string vertex_id(const Outline& outline, std::size_t index) {
  return format_id(checksum(outline.vertices.at(index).name)) + format_id(index);
}

const char* state_name(TaskView::State state) { return task_states.at(static_cast<std::size_t>(state)); }

const char* state_name(JobState state) { return job_states.at(static_cast<std::size_t>(state)); }

HttpReply error_reply(int status, const std::string& message) {
  return {status, reply_text({{"errors", Json::array({message})}})};
}

std::string error_message(const HttpReply& reply) {
  try {
    return Json::parse(reply.body).at("errors").at(0).get<std::string>();
  } catch (const Json::exception&) {
    return "the server answers with HTTP status " + std::to_string(reply.status) + ", and does not seem to be Weir";
  }
}

std::string overview_json(const ClusterView& cluster) {
  std::uint64_t slots = 0;
  std::uint64_t free_slots = 0;
  for (const TaskManagerView& manager : cluster.task_managers) {
    slots += manager.node.slots;
    free_slots += manager.free_slots;
  }
  const auto jobs = [&](JobState state) { return std::ranges::count(cluster.jobs, state, &JobView::state); };
  return reply_text(
      {{"taskmanagers", cluster.task_managers.size()},
       {"slots-total", slots},
       {"slots-available", free_slots},
       {"jobs-running", std::ssize(cluster.jobs) - std::ranges::count_if(cluster.jobs, has_ended, &JobView::state)},
       {"jobs-finished", jobs(JobState::finished)},
       {"jobs-cancelled", jobs(JobState::cancelled)},
       {"jobs-failed", jobs(JobState::failed)},
       {"flink-version", version},
       {"leader", cluster.leader_url},
       {"flink-commit", "weir"},
       {"weir-version", version}});
}

std::string config_json(const ClusterView& cluster) {
  const bool takes_jobs = !cluster.is_embedded;
  return reply_text({{"refresh-interval", 3000},
                     {"timezone-name", "Coordinated Universal Time"},
                     {"timezone-offset", 0},
                     {"flink-version", version},
                     {"flink-revision", "weir"},
                     {"features", {{"web-submit", takes_jobs}, {"web-cancel", true}, {"web-rescale", takes_jobs}}},
                     {"embedded", cluster.is_embedded},
                     {"weir-version", version}});
}

std::string task_managers_json(const ClusterView& cluster) {
  return reply_text({{"taskmanagers", list_of(cluster.task_managers, task_manager)}});
}

std::string task_manager_json(const TaskManagerView& manager) { return reply_text(task_manager(manager)); }

std::string job_ids_json(const ClusterView& cluster) {
  const auto id_and_state = [](const JobView& job) { return Json{{"id", job.id}, {"status", state_name(job.state)}}; };
  return reply_text({{"jobs", list_of(cluster.jobs, id_and_state)}});
}

std::string jobs_overview_json(const ClusterView& cluster) {
  return reply_text({{"jobs", list_of(cluster.jobs, job_summary)}});
}

std::string job_json(const JobView& job) {
  const Counters& counters = job.counters;
  Json json = {
      {"isStoppable", false},
      {"job-type", job_type(job)},
      {"maxParallelism", max_parallelism},
      {"now", reply_time()},
      {"plan", plan(job)},
      {"vertices", Json::array()},
      {"status-counts", counts_by_state({}, std::toupper)},
      {"counters",
       {{"records-in", counters.records_in},
        {"records-out", counters.records_out},
        {"late-saved", counters.late_saved},
        {"late-handled", counters.late_handled},
        {"bad", counters.bad},
        {"far-future", counters.far_future}}},
      {"notices", job.notices},
      {"shown", job.shown},
      {"troubles", troubles_of(job)},
      {"transmitting", job.is_transmitting},
      {"failure", job.state == JobState::failed && !job.failures.empty() ? exception(job.failures.back()) : Json()},
      {"checkpoint-folder", or_null(job.checkpoint_folder)},
      {"late-folder", or_null(job.late_folder)},
      {"savepoint", or_null(job.savepoint)}};
  json.update(job_head(job));
  for (const char* state : job_states) json["timestamps"][state] = 0;
  json["timestamps"]["INITIALIZING"] = to_millis(job.submitted);
  json["timestamps"][state_name(job.state)] = to_millis(job.changed);

  for (const Tasks tasks : tasks_by_vertex(job)) {
    json["vertices"].push_back(vertex(job, json["vertices"].size(), tasks));
    Json& count = json["status-counts"][vertex_state(tasks)];
    count = count.get<int>() + 1;
  }
  return reply_text(json);
}

std::string status_json(const JobView& job) { return reply_text({{"status", state_name(job.state)}}); }

std::string plan_json(const JobView& job) { return reply_text({{"plan", plan(job)}}); }

std::string exceptions_json(const JobView& job) {
  const Json entries = reversed(list_of(job.failures, exception));
  return reply_text({{"root-exception", entries.empty() ? Json() : entries[0]["stacktrace"]},
                     {"timestamp", entries.empty() ? Json() : entries[0]["timestamp"]},
                     {"all-exceptions", Json::array()},
                     {"truncated", false},
                     {"exceptionHistory", {{"entries", entries}, {"truncated", job.restarts > entries.size()}}}});
}

std::string submitted_json(const std::string& job) { return reply_text({{"jobid", job}, {"jobUrl", "/jobs/" + job}}); }

std::string triggered_json(const std::string& operation) { return reply_text({{"request-id", operation}}); }

std::string outcome_json(const OperationOutcome& outcome) {
  Json result;
  if (outcome.failure) {
    result["failure-cause"] = {{"class", class_of(*outcome.failure)}, {"stack-trace", trace_of(*outcome.failure)}};
  } else if (outcome.is_done) {
    result["location"] = or_null(outcome.savepoint);
  }
  return reply_text({{"status", {{"id", outcome.is_done ? "COMPLETED" : "IN_PROGRESS"}}},
                     {"operation", result},
                     {"notices", outcome.notices}});
}

}  // namespace weir
