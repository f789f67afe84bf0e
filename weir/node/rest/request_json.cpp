#include "weir/node/rest/request_json.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "weir/core/path.hpp"
#include "weir/core/settings.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

using Json = nlohmann::json;
using Action = Operation::Kind;

constexpr int max_depth = 16;
constexpr std::size_t max_objects = 10'000;
constexpr std::size_t max_path_bytes = 4096;
constexpr std::size_t max_name_bytes = 255;

/// A JSON string cannot hold every byte, so any text may also be a list of its bytes.
Json from_text(const std::string& text) {
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  return std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 128; }) ? Json(text) : Json(bytes);
}

Json parse_object(const std::string& text) {
  std::size_t objects = 0;
  const auto watch_limits = [&](int depth, Json::parse_event_t event, const Json& /*value*/) {
    if (depth > max_depth) throw_usage("the JSON is nested more than " + std::to_string(max_depth) + " deep");
    if (event == Json::parse_event_t::object_start && ++objects > max_objects) {
      throw_usage("the JSON has more than " + format_count(max_objects, "object"));
    }
    return true;
  };
  Json json = text.empty() ? Json::object() : Json::parse(text, watch_limits, false);
  if (!json.is_object()) throw_usage("the request must hold a valid JSON object");
  return json;
}

/// A value of a request, with the name that errors call it. An absent one reads as empty, false or 0.
class Value {
 public:
  Value(const Json& json, std::string name) : json_(json), name_(std::move(name)) {}

  bool is_given() const { return !json_.is_null(); }
  void require(bool condition, const std::string& what) const {
    if (!condition) throw_usage("'" + name_ + "' must be " + what);
  }

  Value operator[](const char* name) const {
    static const Json absent;
    require(!is_given() || json_.is_object(), "an object");
    return {json_.contains(name) ? json_[name] : absent, name};
  }

  /// A misspelt member would otherwise be ignored, and the job would run in a way that nobody asked for.
  void allow_only(const std::vector<std::string>& names) const {
    for (const auto& member : json_.items()) {
      require(std::ranges::count(names, member.key()) > 0, "an object with no other members than " + join(names));
    }
  }

  std::vector<Value> items() const {
    require(!is_given() || json_.is_array(), "a list");
    std::vector<Value> values;
    for (const Json& item : json_) values.emplace_back(item, name_);
    return values;
  }

  bool flag() const {
    require(!is_given() || json_.is_boolean(), "true or false");
    return json_ == true;
  }

  std::uint32_t number(std::size_t least, std::size_t most) const {
    const std::uint64_t value = json_.is_number_unsigned() ? json_.get<std::uint64_t>() : 0;
    require((!is_given() || json_.is_number_unsigned()) && value >= least && value <= most,
            "a whole number from " + std::to_string(least) + " to " + std::to_string(most));
    return static_cast<std::uint32_t>(value);
  }

  std::string text() const {
    if (json_.is_string()) return json_.get<std::string>();
    const auto is_byte = [](const Json& item) { return item.is_number_unsigned() && item.get<std::uint64_t>() < 256; };
    require(!is_given() || (json_.is_array() && std::all_of(json_.begin(), json_.end(), is_byte)),
            "a string or a list of bytes");
    std::string bytes;
    for (const Json& item : json_) bytes += static_cast<char>(item.get<int>());
    return bytes;
  }

  std::string path() const {
    std::string path = text();
    if (path.starts_with("file:")) path.erase(0, path.starts_with("file://") ? 7 : 5);
    require(path.empty() || ((path[0] == '/' || is_url(path)) && path.size() < max_path_bytes &&
                             path.find('\0') == std::string::npos),
            "an absolute path or a URL");
    try {
      check_url(path);
    } catch (const Error& expected) {
      require(false, expected.what());
    }
    return path;
  }

  std::string id() const { return is_given() ? checked_id(text(), "'" + name_ + "'") : draw_id(); }

 private:
  const Json& json_;
  std::string name_;
};

Json graph_json(const Outline& graph) {
  Json vertices = Json::array();
  for (const Vertex& vertex : graph.vertices) {
    Json inputs = Json::array();
    for (const VertexInput& input : vertex.inputs) inputs.push_back(Json::array({input.vertex, input.exchange}));
    vertices.push_back({{"name", from_text(vertex.name)}, {"parallelism", vertex.parallelism}, {"inputs", inputs}});
  }
  return vertices;
}

std::vector<Value> pair_of(const Value& value) {
  std::vector<Value> items = value.items();
  value.require(items.size() == 2, "a list of pairs");
  return items;
}

Outline read_graph(const Value& vertices) {
  Outline graph;
  for (const Value& item : vertices.items()) {
    item.require(item.is_given(), "a list of objects");
    Vertex vertex{item["name"].text(), item["parallelism"].number(0, max_parallelism)};
    for (const Value& input : item["inputs"].items()) {
      const std::vector<Value> pair = pair_of(input);
      input.require(!graph.vertices.empty(), "empty for the first vertex");
      vertex.inputs.push_back({pair[0].number(0, graph.vertices.size() - 1), pair[1].text()});
    }
    graph.vertices.push_back(std::move(vertex));
  }
  return graph;
}

/// `job` holds the members that are not the package's.
HttpRequest package_request(std::string path, JobPackage package, Json job) {
  job["name"] = from_text(package.name);
  job["path"] = from_text(package.path);
  job["working-folder"] = from_text(package.working_folder);
  job["graph"] = graph_json(package.graph);
  job["rehearsal"] = from_text(package.rehearsal);
  for (const std::string& argument : package.arguments) job["arguments"].push_back(from_text(argument));
  for (const auto& [key, value] : package.options) {
    job["options"].push_back(Json::array({from_text(key), from_text(value)}));
  }
  HttpRequest request{"POST", std::move(path)};
  request.parts[job_part] = job.dump();
  request.parts[library_part] = std::move(package.library);
  return request;
}

Json parse_job_part(const Fields& parts) {
  if (value_in(parts, job_part).empty() || value_in(parts, library_part).empty()) {
    throw_usage("send multipart/form-data with the parts 'job', which is JSON, and 'library'");
  }
  return parse_object(parts.at(job_part));
}

JobPackage read_package(const Value& job, Fields& parts, std::vector<std::string> other_members) {
  other_members.insert(other_members.end(),
                       {"name", "path", "working-folder", "arguments", "options", "graph", "rehearsal"});
  job.allow_only(other_members);
  JobPackage package{.name = job["name"].text(),
                     .library = std::move(parts[library_part]),
                     .path = job["path"].path(),
                     .working_folder = job["working-folder"].path(),
                     .graph = read_graph(job["graph"]),
                     .rehearsal = job["rehearsal"].text()};
  const std::string& name = package.name;
  job["name"].require(!name.empty() && name.size() <= max_name_bytes && name != "." && name != ".." &&
                          name.find_first_of(std::string_view("/\0", 2)) == std::string::npos,
                      "given, and fit to be a file's name");
  if (package.path.empty()) package.path = "/" + name + ".so";
  if (package.working_folder.empty()) package.working_folder = "/";
  for (const Value& argument : job["arguments"].items()) package.arguments.push_back(argument.text());
  for (const Value& option : job["options"].items()) {
    const std::vector<Value> pair = pair_of(option);
    package.options.emplace_back(pair[0].text(), pair[1].text());
  }
  return package;
}

Operation read_cancel(const Fields& query) {
  if (const std::string_view mode = value_in(query, "mode"); !mode.empty() && mode != "cancel") {
    throw_usage("the only mode is 'cancel'; to stop with a savepoint, POST to /jobs/ID/stop");
  }
  const std::string id(value_in(query, "triggerId"));
  return {id.empty() ? draw_id() : checked_id(id, "triggerId"), Action::cancel};
}

}  // namespace

std::string checked_id(std::string text, const std::string& what) {
  if (!is_id(text)) throw_usage(what + " must be 32 hexadecimal digits in lower case");
  return text;
}

HttpRequest submission_request(Submission submission) {
  const RerunFlags& rerun = submission.rerun;
  return package_request("/jobs", std::move(submission.package),
                         {{"id", submission.id},
                          {"attached", submission.is_attached},
                          {"resume", rerun.resume},
                          {"fresh", rerun.fresh},
                          {"from", from_text(rerun.from)},
                          {"append", rerun.append},
                          {"overwrite", rerun.overwrite}});
}

Submission read_submission(Fields parts) {
  const Json json = parse_job_part(parts);
  const Value job(json, job_part);
  const RerunFlags rerun{job["resume"].flag(), job["fresh"].flag(), job["from"].path(), job["append"].flag(),
                         job["overwrite"].flag()};
  if (int{rerun.resume} + int{rerun.fresh} + int{!rerun.from.empty()} > 1 || (rerun.append && rerun.overwrite)) {
    throw_usage("give at most one of 'resume', 'fresh' and 'from', and at most one of 'append' and 'overwrite'");
  }
  return {job["id"].id(),
          read_package(job, parts, {"id", "attached", "resume", "fresh", "from", "append", "overwrite"}), rerun,
          job["attached"].flag()};
}

HttpRequest operation_request(const std::string& job, Operation operation) {
  const std::string path = "/jobs/" + job;
  Json body = {{"triggerId", operation.id}};
  const auto post = [&](const char* action) {
    return HttpRequest{.method = "POST", .path = path + action, .body = body.dump()};
  };
  if (operation.kind == Action::cancel) return {"PATCH", path, {{"mode", "cancel"}, {"triggerId", operation.id}}};
  if (operation.kind == Action::stop_transmission) return post("/transmission/stop");
  if (operation.kind == Action::start_transmission) return post("/transmission/start");
  if (operation.kind == Action::rescale) {
    body["parallelism"] = operation.parallelism;
    return post("/rescale");
  }
  body["target-directory"] = from_text(operation.folder);
  if (operation.kind == Action::savepoint) return post("/savepoints");
  if (operation.kind == Action::upgrade) {
    body["keep-arguments"] = operation.keeps_arguments;
    return package_request(path + "/upgrade", std::move(operation.package), std::move(body));
  }
  body["drain"] = operation.kind == Action::drain;
  return post("/stop");
}

Operation read_operation(Action kind, HttpRequest request) {
  if (kind == Action::cancel) return read_cancel(request.query);
  const Json json = kind == Action::upgrade ? parse_job_part(request.parts) : parse_object(request.body);
  const Value body(json, kind == Action::upgrade ? job_part : "body");
  if (kind == Action::savepoint || kind == Action::stop) {
    body.allow_only({"triggerId", "target-directory", "targetDirectory", "formatType",
                     kind == Action::stop ? "drain" : "cancel-job"});
  }
  // Flink spells it one way for a savepoint, and another for a stop.
  const Value folder = body[json.contains("targetDirectory") ? "targetDirectory" : "target-directory"];
  Operation operation{body["triggerId"].id(), kind, folder.path()};
  if (kind == Action::savepoint && body["cancel-job"].flag()) operation.kind = Action::stop;
  if (kind == Action::stop && body["drain"].flag()) operation.kind = Action::drain;
  if (kind == Action::rescale) operation.parallelism = body["parallelism"].number(1, max_parallelism);
  if (kind == Action::upgrade) {
    operation.package = read_package(body, request.parts, {"triggerId", "target-directory", "keep-arguments"});
    operation.keeps_arguments =
        body["keep-arguments"].is_given() ? body["keep-arguments"].flag() : !body["arguments"].is_given();
  }
  return operation;
}

}  // namespace weir
