#include "weir/node/rest/prometheus.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "weir/cluster/diagnosis.hpp"
#include "weir/cluster/operator_view.hpp"
#include "weir/core/text.hpp"
#include "weir/node/rest/reply_json.hpp"

namespace weir {
namespace {

/// `labels` with one more.
std::string with(std::string labels, std::string_view name, std::string_view value) {
  labels.append(labels.empty() ? "" : ",").append(name).append("=\"");
  for (const char letter : with_valid_utf8(value)) {
    if (letter == '\\' || letter == '"' || letter == '\n') labels += '\\';
    labels += letter == '\n' ? 'n' : letter;
  }
  return labels += '"';
}

std::string number_text(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  return fmt::format("{}", value);
}

double seconds_in(Duration duration) { return std::chrono::duration<double>(duration).count(); }

/// The format wants all lines of a metric together.
class Exposition {
 public:
  void gauge(const std::string& name, const char* help, const std::string& labels, auto value) {
    add_line(family(name, "gauge", help), name, labels, static_cast<double>(value));
  }
  void counter(const std::string& name, const char* help, const std::string& labels, auto value) {
    add_line(family(name + "_total", "counter", help), name + "_total", labels, static_cast<double>(value));
  }

  void add(const Sample& sample, std::string labels) {
    constexpr const char* help = "An operator's own metric.";
    for (const auto& [name, value] : sample.labels) labels = with(std::move(labels), name, value);
    if (sample.kind == Sample::Kind::gauge) return gauge(free_name(sample.name, "gauge"), help, labels, sample.value);
    if (sample.kind == Sample::Kind::counter) {
      const std::string name = free_name(sample.name + (sample.name.ends_with("_total") ? "" : "_total"), "counter");
      return add_line(family(name, "counter", help), name, labels, sample.value);
    }
    const std::string name = free_name(sample.name, "histogram");
    std::string& lines = family(name, "histogram", help);
    double count = 0;
    for (std::size_t bucket = 0; bucket < sample.counts.size(); ++bucket) {
      const double bound = bucket < sample.bounds.size() ? sample.bounds[bucket] : INFINITY;
      count += static_cast<double>(sample.counts[bucket]);
      add_line(lines, name + "_bucket", with(labels, "le", number_text(bound)), count);
    }
    add_line(lines, name + "_sum", labels, sample.value);
    add_line(lines, name + "_count", labels, count);
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family.lines;
    return all;
  }

 private:
  struct Family {
    std::string_view type;
    std::string lines;
  };

  /// Two jobs may give one name to two kinds of metric, which would spoil the whole reply.
  std::string free_name(std::string name, std::string_view type) const {
    const auto found = families_.find(name);
    return found == families_.end() || found->second.type == type ? name : name.append("_").append(type);
  }

  std::string& family(const std::string& name, std::string_view type, const char* help) {
    const auto [place, is_new] = families_.try_emplace(name, Family{type});
    if (is_new) place->second.lines = fmt::format("# HELP weir_{0} {1}\n# TYPE weir_{0} {2}\n", name, help, type);
    return place->second.lines;
  }

  static void add_line(std::string& lines, const std::string& name, const std::string& labels, double value) {
    lines += fmt::format("weir_{}{} {}\n", name, labels.empty() ? "" : "{" + labels + "}", number_text(value));
  }

  std::map<std::string, Family> families_;
};

void expose_job(Exposition& out, const JobView& job, const std::string& of) {
  const Counters& counters = job.counters;
  out.gauge("job_state", "1 for the state that the job is in.", with(of, "state", state_name(job.state)), 1);
  out.gauge("job_missing_slots", "Slots that the job waits for.", of, job.missing_slots);
  out.counter("job_restarts", "Restarts after a failure.", of, job.restarts);
  out.counter("job_records_in", "Records that the sources have read.", of, counters.records_in);
  out.counter("job_records_out", "Records that the sinks have got.", of, counters.records_out);
  out.counter("job_records_late", "Records behind the watermark.", of, counters.late_saved + counters.late_handled);
  out.counter("job_records_bad", "Records that could not be decoded.", of, counters.bad);
  out.counter("job_checkpoints_completed", "Checkpoints that were completed.", of, job.checkpoints.completed);
  out.counter("job_checkpoints_failed", "Checkpoints that a failure ended.", of, job.checkpoints.failed);
  if (!job.checkpoints.history.empty()) {
    const CheckpointView& last = job.checkpoints.history.back();
    out.gauge("job_last_checkpoint_timestamp_seconds", "When the last completed checkpoint began.", of,
              seconds_in(last.triggered.time_since_epoch()));
    out.gauge("job_last_checkpoint_duration_seconds", "How long it took.", of, seconds_in(last.took));
    out.gauge("job_last_checkpoint_size_bytes", "The state that it holds.", of, last.state_bytes);
  }
  std::map<Cause, int> findings;
  for (const Finding& finding : diagnose(job)) ++findings[finding.cause];
  for (const auto& [cause, count] : findings) {
    out.gauge("job_findings", "What the diagnosis finds now.", with(of, "cause", cause_name(cause)), count);
  }
}

void expose_operator(Exposition& out, const OperatorVitals& vitals, const std::string& of) {
  out.counter("operator_rows_in", "Rows that it has got in this attempt.", of, vitals.rows_in);
  out.counter("operator_rows_out", "Rows that it has emitted in this attempt.", of, vitals.rows_out);
  out.counter("operator_rows_late", "Rows that it has got late in this attempt.", of, vitals.late_rows);
  out.gauge("operator_busy_ratio", "Its share of its subtask's last second.", of, vitals.busy);
  out.gauge("operator_state_bytes", "An estimate of its state.", of, vitals.state_bytes);
  if (!is_finite(vitals.watermark)) return;
  out.gauge("operator_watermark_seconds", "Its event time.", of, seconds_in(vitals.watermark.time_since_epoch()));
}

void expose_task(Exposition& out, const TaskView& task, const std::string& of) {
  for (const Sample& sample : task.samples) out.add(sample, with(of, "operator", sample.owner));
  if (task.vitals.operators.empty()) return;
  for (const OperatorVitals& vitals : task.vitals.operators)
    expose_operator(out, vitals, with(of, "operator", vitals.name));
  const std::string of_chain = with(of, "operator", task.vitals.operators.front().name);
  out.gauge("subtask_busy_ratio", "The share of the last second in which the chain that begins here worked.", of_chain,
            task.vitals.busy);
  out.gauge("subtask_back_pressure_ratio", "The share in which it waited for its receivers.", of_chain,
            task.vitals.back_pressure);
}

}  // namespace

std::string prometheus_text(const ClusterView* cluster) {
  Exposition out;
  out.gauge("cluster_leader", "1 on the node that leads, which alone has the other metrics.", {}, cluster != nullptr);
  if (cluster == nullptr) return out.text();
  out.gauge("cluster_taskmanagers", "TaskManagers that have joined.", {}, cluster->task_managers.size());
  for (const TaskManagerView& manager : cluster->task_managers) {
    const std::string of = with({}, "taskmanager", manager.node.id);
    out.gauge("cluster_slots", "The slots of a TaskManager.", of, manager.node.slots);
    out.gauge("cluster_free_slots", "Those that no job holds.", of, manager.free_slots);
  }
  for (const JobView& job : cluster->jobs) {
    const std::string of = with(with({}, "job_id", job.id), "job_name", job.name);
    expose_job(out, job, of);
    for (const std::span<const TaskView> tasks : tasks_by_vertex(job)) {
      for (std::size_t subtask = 0; subtask < tasks.size(); ++subtask) {
        expose_task(out, tasks[subtask], with(of, "subtask", std::to_string(subtask)));
      }
    }
  }
  return out.text();
}

}  // namespace weir
