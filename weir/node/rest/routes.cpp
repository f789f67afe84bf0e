#include "weir/node/rest/routes.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "weir/core/encoding.hpp"
#include "weir/node/rest/observations_json.hpp"
#include "weir/node/rest/prometheus.hpp"
#include "weir/node/rest/reply_json.hpp"
#include "weir/node/rest/request_json.hpp"

namespace weir {
namespace {

using Action = Operation::Kind;

struct Call {
  Control& control;
  HttpRequest& request;
  std::vector<std::string> names;  // what stands for each * of the route's path

  std::string job_id() const { return checked_id(names[0], "a job's id"); }
  JobView job() const { return control.job(job_id()); }

  std::uint64_t number(const std::string& name, std::uint64_t if_absent) const {
    const std::string_view text = value_in(request.query, name);
    if (text.empty()) return if_absent;
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end()) throw_usage(name + " must be a whole number");
    return value;
  }
};

HttpReply ok(std::string json) { return {.body = std::move(json)}; }

template <std::string (*Render)(const ClusterView&)>
HttpReply show_cluster(const Call& call) {
  return ok(Render(call.control.cluster()));
}

template <std::string (*Render)(const JobView&)>
HttpReply show_job(const Call& call) {
  return ok(Render(call.job()));
}

HttpReply list_jobs(const Call& call) {
  const ClusterView cluster = call.control.cluster();
  return call.request.wants_records ? HttpReply{200, to_bytes(cluster.jobs), record_type}
                                    : ok(jobs_overview_json(cluster));
}

HttpReply describe_job(const Call& call) {
  const JobView job = call.job();
  return call.request.wants_records ? HttpReply{200, to_bytes(job), record_type} : ok(job_json(job));
}

HttpReply describe_task_manager(const Call& call) {
  for (const TaskManagerView& manager : call.control.cluster().task_managers) {
    if (manager.node.id == call.names[0]) return ok(task_manager_json(manager));
  }
  return error_reply(404, "there is no such TaskManager; /taskmanagers lists them");
}

HttpReply describe_operation(const Call& call) {
  const std::string id = checked_id(call.names[1], "a trigger id");
  for (const OperationOutcome& outcome : call.job().operations) {
    if (outcome.id == id) return ok(outcome_json(outcome));
  }
  return error_reply(404, "the job has no recent operation " + id);
}

HttpReply submit(const Call& call) {
  Submission submission = read_submission(std::move(call.request.parts));
  HttpReply reply{202, submitted_json(submission.id)};
  call.control.submit(std::move(submission));
  return reply;
}

template <Action Asked>
HttpReply operate(const Call& call) {
  const std::string job = call.job_id();
  Operation operation = read_operation(Asked, std::move(call.request));
  HttpReply reply{202, triggered_json(operation.id)};
  call.control.operate(job, std::move(operation));
  return reply;
}

HttpReply read_printed(const Call& call) {
  Printed printed = call.control.read_printed(call.job_id(), call.number("term", 0), call.number("offset", 0),
                                              std::min(call.number("max-bytes", max_printed_bytes), max_printed_bytes));
  return {.body = std::move(printed.lines),
          .type = "application/octet-stream",
          .headers = {{term_header, std::to_string(printed.term)}, {offset_header, std::to_string(printed.offset)}}};
}

HttpReply show_health(const Call& /*call*/) { return ok("{\"status\":\"UP\"}\n"); }

HttpReply show_readiness(const Call& call) {
  const std::string reason = call.control.unreadiness();
  return reason.empty() ? show_health(call) : error_reply(503, reason);
}

HttpReply show_metrics(const Call& call) {
  std::optional<ClusterView> cluster;
  try {
    cluster = call.control.cluster();
  } catch (const NotLeader&) {
    cluster.reset();
  }
  return {.body = prometheus_text(cluster ? &*cluster : nullptr), .type = prometheus_type};
}

struct Route {
  std::string_view method;
  std::string_view path;
  HttpReply (*handle)(const Call&);
};

constexpr auto routes = std::to_array<Route>({
    {"GET", "/health", show_health},
    {"GET", "/ready", show_readiness},
    {"GET", "/metrics", show_metrics},
    {"GET", "/overview", show_cluster<overview_json>},
    {"GET", "/config", show_cluster<config_json>},
    {"GET", "/taskmanagers", show_cluster<task_managers_json>},
    {"GET", "/taskmanagers/*", describe_task_manager},
    {"GET", "/jobs", show_cluster<job_ids_json>},
    {"GET", "/jobs/overview", list_jobs},
    {"GET", "/jobs/*", describe_job},
    {"GET", "/jobs/*/status", show_job<status_json>},
    {"GET", "/jobs/*/plan", show_job<plan_json>},
    {"GET", "/jobs/*/checkpoints", show_job<checkpoints_json>},
    {"GET", "/jobs/*/exceptions", show_job<exceptions_json>},
    {"GET", "/jobs/*/events", show_job<events_json>},
    {"GET", "/jobs/*/metrics", show_job<metrics_json>},
    {"GET", "/jobs/*/vitals", show_job<vitals_json>},
    {"GET", "/jobs/*/savepoints/*", describe_operation},
    {"GET", "/jobs/*/operations/*", describe_operation},
    {"POST", "/jobs", submit},
    {"PATCH", "/jobs/*", operate<Action::cancel>},
    {"POST", "/jobs/*/savepoints", operate<Action::savepoint>},
    {"POST", "/jobs/*/stop", operate<Action::stop>},
    {"POST", "/jobs/*/rescale", operate<Action::rescale>},
    {"POST", "/jobs/*/upgrade", operate<Action::upgrade>},
    {"POST", "/jobs/*/transmission/stop", operate<Action::stop_transmission>},
    {"POST", "/jobs/*/transmission/start", operate<Action::start_transmission>},
    {"POST", "/jobs/*/printed", read_printed},
});

/// What stands for each * of `pattern`, if `path` fits it.
std::optional<std::vector<std::string>> match(std::string_view pattern, std::string_view path) {
  std::vector<std::string> names;
  for (const char letter : pattern) {
    if (path.empty() || (letter != '*' && letter != path.front())) return {};
    path.remove_prefix(letter == '*' ? names.emplace_back(path.substr(0, path.find('/'))).size() : 1);
  }
  return path.empty() || path == "/" ? std::optional(std::move(names)) : std::nullopt;
}

HttpReply dispatch(Control& control, HttpRequest& request) {
  const std::string path = request.path.substr(request.path.starts_with("/v1/") ? 3 : 0);
  std::string allowed;
  for (const Route& route : routes) {
    auto names = match(route.path, path);
    if (!names) continue;
    if (route.method == request.method) return route.handle({control, request, std::move(*names)});
    if (allowed.find(route.method) == std::string::npos)
      allowed.append(allowed.empty() ? "" : ", ").append(route.method);
  }
  if (allowed.empty()) return error_reply(404, "there is no such path; docs/rest.md lists them");
  HttpReply reply = error_reply(405, "this path takes " + allowed);
  reply.headers["Allow"] = allowed;
  return reply;
}

}  // namespace

HttpReply answer(Control& control, HttpRequest request, const std::string& target) {
  try {
    return dispatch(control, request);
  } catch (const NotLeader& standby) {
    if (standby.leader_url.empty()) return error_reply(503, "the cluster has no leader at the moment");
    HttpReply reply = error_reply(307, "the leader is " + standby.leader_url);
    reply.headers["Location"] = standby.leader_url + target;
    return reply;
  } catch (const NoSuchJob&) {
    return error_reply(404, "the cluster has no job with this id; weir list shows its jobs");
  } catch (const Error& error) {
    const ErrorKind kind = error.kind();
    return error_reply(kind == ErrorKind::usage ? 400 : kind == ErrorKind::transient ? 503 : 409, error.what());
  } catch (...) {
    return error_reply(500, current_error().what());
  }
}

}  // namespace weir
