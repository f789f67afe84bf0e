#include "weir/cluster/diagnosis.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "weir/cluster/operator_view.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

using Role = OperatorVitals::Role;
using Subtask = OperatorView::Subtask;

constexpr Duration overdue_checkpoint = std::chrono::seconds{5};
constexpr Duration drought = std::chrono::seconds{10};
constexpr double saturated = 0.8;
constexpr double mostly = 0.5;
constexpr double skewed = 1.5;  // times a subtask's even share of the rows

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

/// In its two largest units: "1h 5min".
std::string roughly(Duration span) {
  using namespace std::chrono;
  constexpr std::array<Duration, 5> units{days{1}, hours{1}, minutes{1}, seconds{1}, milliseconds{1}};
  for (std::size_t unit = 0; unit + 2 < units.size(); ++unit) {
    if (span < units.at(unit)) continue;
    const Duration rest = span % units.at(unit) / units.at(unit + 1) * units.at(unit + 1);
    return format_duration(span - span % units.at(unit)) + (rest.count() > 0 ? " " + format_duration(rest) : "");
  }
  return format_duration(span < seconds{1} ? span : floor<seconds>(span));
}

bool is_running(const Subtask& subtask) { return subtask.task->state == TaskView::State::running; }

/// The subtask that has the earliest thing due, if any has one.
const OperatorVitals* first_due(const OperatorView& op) {
  const OperatorVitals* first = nullptr;
  for (const Subtask& subtask : op.subtasks) {
    const std::optional<Due>& due = subtask.vitals->due;
    if (due && (first == nullptr || due->time < first->due.value().time)) first = subtask.vitals;
  }
  return first;
}

/// A window is due at its last millisecond, and people know it by its end.
std::string name_of(const Due& due) {
  if (due.kind == Due::Kind::timer) return "timer, for " + format_timestamp(due.time);
  return "window, which ends at " + format_timestamp(saturating_add(due.time, Duration{1}));
}

class Examination {
 public:
  explicit Examination(const JobView& job) : job_(job), operators_(operators_of(job)) {}

  void find_obstacles() {
    for (const auto& [owner, text] : current_troubles(job_)) {
      const bool is_closed = text.ends_with('.') || text.ends_with('?');
      add(Cause::outage, owner, fmt::format("'{}' is held up: {}{}", owner, text, is_closed ? "" : "."));
    }
    if (job_.missing_slots > 0) {
      return add(Cause::missing_slots, {}, job_.waiting_for + " Start a TaskManager, or end or rescale a job.");
    }
    if (!job_.waiting_for.empty()) add(Cause::waiting, {}, job_.waiting_for);
    if (const CheckpointStatistics& checkpoints = job_.checkpoints; checkpoints.age >= overdue_checkpoint) {
      add(Cause::checkpoint, {},
          fmt::format("A checkpoint has taken {} so far, and output waits for it. {}", roughly(checkpoints.age),
                      checkpoints.waits_for));
    }
  }

  void find_lost_rows() {
    if (job_.counters.bad > 0 && job_.counters.records_in == 0) {
      add(Cause::filtered, {},
          "No record could be decoded; the job has passed over " + format_count(job_.counters.bad, "bad one") + ".");
    }
    for (const OperatorView& op : operators_) {
      const std::uint64_t rows = op.total(&OperatorVitals::rows_in);
      const std::uint64_t late = op.total(&OperatorVitals::late_rows);
      if (late > 0) {
        add(Cause::late, op.name(),
            fmt::format("'{}' got {} late, behind the watermark. {}", op.name(), format_count(late, "row"),
                        job_.counters.late_saved > 0 ? "Late rows are saved in " + job_.late_folder + "."
                                                     : "The job routes or drops them."));
      }
      const bool filters = op.role() == Role::transform || op.role() == Role::source;
      const bool should_emit = filters || (op.role() == Role::other && first_due(op) == nullptr);
      if (!should_emit || rows <= late) continue;
      if (op.total(&OperatorVitals::rows_out) > 0) {
        look_for_drought(op);
        continue;
      }
      add(Cause::filtered, op.name(),
          fmt::format("'{}' has got {}{} and {}.", op.name(), format_count(rows, "row"), since(),
                      op.role() == Role::source ? "the query's filter has let none through"
                      : filters                 ? "let none through"
                                                : "emitted none"));
    }
  }

  void find_waiting_rows() {
    for (const OperatorView& op : operators_) {
      if (op.role() == Role::source) look_at_source(op);
      if (op.role() == Role::sink) look_at_sink(op);
      const OperatorVitals* const vitals = first_due(op);
      if (vitals == nullptr) continue;
      const Due& due = vitals->due.value();
      // An operator that emits all the time, such as an interval join, also has a timer all the time.
      if (op.total(&OperatorVitals::rows_out_per_second) > 0 ? due.kind == Due::Kind::timer : blame_split(op, due))
        continue;
      add(Cause::window, op.name(), say_when_due(*vitals, due));
    }
  }

  void find_slowness() {
    const OperatorView* slowest = nullptr;
    const Subtask* where = nullptr;
    for (const OperatorView& op : operators_) {
      look_for_hot_key(op);
      for (const Subtask& subtask : op.subtasks) {
        if (!is_running(subtask) || subtask.task->vitals.busy < saturated) continue;
        if (where != nullptr && subtask.vitals->busy < where->vitals->busy) continue;
        slowest = &op;
        where = &subtask;
      }
    }
    if (slowest == nullptr) return look_for_stuck_receiver();
    add(Cause::bottleneck, slowest->name(),
        fmt::format("'{}' is the bottleneck: it takes {} of the time of subtask {}, which is {} busy.", slowest->name(),
                    percent(where->vitals->busy), where->number, percent(where->task->vitals.busy)));
  }

  std::vector<Finding> conclude() {
    std::ranges::stable_sort(findings_, {}, &Finding::cause);
    return std::move(findings_);
  }

 private:
  void add(Cause cause, std::string name, std::string text) {
    findings_.push_back({cause, std::move(name), std::move(text)});
  }

  /// Operators count from zero in each attempt, so they have not seen what came before a restored checkpoint.
  std::string_view since() const { return job_.checkpoints.latest_restore ? " since the job last started" : ""; }

  /// It has emitted before, so it may only be looking for something rare.
  void look_for_drought(const OperatorView& op) {
    Duration shortest = Duration::max();
    for (const Subtask& subtask : op.subtasks) {
      const OperatorVitals& vitals = *subtask.vitals;
      if (vitals.rows_in_per_second > 0 && is_running(subtask)) shortest = std::min(shortest, vitals.fruitless_for);
    }
    if (shortest < drought || shortest == Duration::max()) return;
    add(Cause::filtered, op.name(),
        fmt::format("'{}' has emitted nothing for {}, although it has got {}.", op.name(), roughly(shortest),
                    format_count(op.total(&OperatorVitals::fruitless_rows), "more row")));
  }

  void look_at_source(const OperatorView& op) {
    const auto is_quiet = [](const Subtask& subtask) {
      const Vitals& task = subtask.task->vitals;
      return subtask.vitals->rows_in_per_second + subtask.vitals->rows_out_per_second == 0 &&
             task.busy + task.back_pressure < mostly;
    };
    if (!std::ranges::any_of(op.subtasks, is_running) || !std::ranges::all_of(op.subtasks, is_quiet)) return;
    const std::uint64_t rows = std::max(op.total(&OperatorVitals::rows_in), op.total(&OperatorVitals::rows_out));
    add(Cause::no_input, op.name(),
        rows == 0 ? fmt::format("'{}' has had no record to read{}.", op.name(), since())
                  : fmt::format("'{}' has read {}{}, and has no more for now.", op.name(), format_count(rows, "record"),
                                since()));
  }

  void look_at_sink(const OperatorView& op) {
    const std::uint64_t rows = op.total(&OperatorVitals::hidden_rows);
    if (rows == 0) return;
    std::string until = "the next checkpoint; one is taken every " + roughly(job_.checkpoints.interval);
    if (job_.checkpoints.interval == Duration::zero()) until = "the job ends, since periodic checkpoints are off";
    if (std::ranges::any_of(op.subtasks, [](const Subtask& subtask) { return subtask.vitals->waits_for_roll; })) {
      until = "its files roll";
    }
    add(Cause::uncommitted, op.name(),
        fmt::format("'{}' holds back {} until {}.", op.name(), format_count(rows, "row"), until));
  }

  /// A split is to blame for a silent operator if another split has passed the time that the operator waits for.
  bool blame_split(const OperatorView& op, const Due& due) {
    if (due.kind == Due::Kind::end_of_input || due.follows_clock) return false;
    const OperatorVitals* source = nullptr;
    const SplitVitals* slowest = nullptr;
    Timestamp highest = start_of_time;
    for (const OperatorView& upstream : operators_) {
      if (upstream.role() != Role::source || !feeds(job_.outline, upstream.vertex, op.vertex)) continue;
      for (const Subtask& subtask : upstream.subtasks) {
        const std::optional<SplitVitals>& splits = subtask.vitals->splits;
        if (!splits) continue;
        highest = std::max(highest, splits->highest_watermark);
        if (!is_running(subtask) || splits->slowest.empty()) continue;
        if (slowest != nullptr && splits->slowest_watermark >= slowest->slowest_watermark) continue;
        source = subtask.vitals;
        slowest = &*splits;
      }
    }
    if (slowest == nullptr || slowest->slowest_watermark >= due.time || highest < due.time) return false;
    const std::string how =
        slowest->slowest_watermark == start_of_time
            ? "has given no record, and holds the watermark back while others have reached " + format_timestamp(highest)
            : "holds the watermark back by " + roughly(time_between(slowest->slowest_watermark, highest)) + ", at " +
                  format_timestamp(slowest->slowest_watermark);
    add(Cause::watermark, source->name,
        fmt::format("The split '{}' of '{}' {}. So '{}' waits with its next {}.{}", slowest->slowest, source->name, how,
                    op.name(), name_of(due),
                    slowest->is_caught_up
                        ? " The split is silent; table.exec.source.idle-timeout says for how long the job waits for it."
                        : ""));
    return true;
  }

  std::string say_when_due(const OperatorVitals& vitals, const Due& due) const {
    if (due.kind == Due::Kind::end_of_input) return fmt::format("'{}' emits when its input has ended.", vitals.name);
    const std::string waits = fmt::format("'{}' waits with its next {}, ", vitals.name, name_of(due));
    if (due.follows_clock) return waits + "for the clock.";
    std::string text = waits + "for the watermark, which has not begun.";
    if (is_finite(vitals.watermark)) {
      text =
          waits + fmt::format("for the watermark, which is at {} and has {} to go.", format_timestamp(vitals.watermark),
                              roughly(std::max(time_between(vitals.watermark, due.time), Duration::zero())));
    }
    if (job_.counters.far_future == 0) return text;
    return text + " It was not moved by " + format_count(job_.counters.far_future, "record") +
           " stamped far in the future.";
  }

  void look_for_hot_key(const OperatorView& op) {
    const double all_rows = op.total(&OperatorVitals::rows_in_per_second);
    for (const Subtask& subtask : op.subtasks) {
      const OperatorVitals& vitals = *subtask.vitals;
      if (vitals.commonest_key.empty() || !is_running(subtask) || subtask.task->vitals.busy < mostly) continue;
      const double share = vitals.rows_in_per_second / all_rows;
      if (op.subtasks.size() < op.parallelism || share * static_cast<double>(op.parallelism) < skewed) continue;
      add(Cause::hot_key, op.name(),
          fmt::format("The key {} is hot: it has about {} of the rows of '{}', so subtask {} of {} gets {} of them.",
                      vitals.commonest_key, percent(share * vitals.commonest_key_share), op.name(), subtask.number,
                      op.parallelism, percent(share)));
    }
  }

  /// A task that is stuck inside an operator measures nothing, so only its senders can tell.
  void look_for_stuck_receiver() {
    std::vector<double> pressure;
    for (const std::span<const TaskView> tasks : tasks_by_vertex(job_)) {
      double& highest = pressure.emplace_back(0);
      for (const TaskView& task : tasks) {
        if (task.state == TaskView::State::running) highest = std::max(highest, task.vitals.back_pressure);
      }
    }
    const std::vector<Vertex>& vertices = job_.outline.vertices;
    for (std::size_t sender = vertices.size(); sender-- > 0;) {
      if (pressure[sender] < saturated) continue;
      std::vector<std::string> receivers;
      for (const Vertex& vertex : vertices) {
        if (std::ranges::count(vertex.inputs, sender, &VertexInput::vertex) > 0)
          receivers.push_back("'" + vertex.name + "'");
      }
      return add(Cause::bottleneck, {},
                 fmt::format("{} is the bottleneck: '{}' waits {} of the time for it to take rows.",
                             join(receivers, " or "), vertices[sender].name, percent(pressure[sender])));
    }
  }

  const JobView& job_;
  std::vector<OperatorView> operators_;
  std::vector<Finding> findings_;
};

}  // namespace

std::string_view cause_name(Cause cause) {
  constexpr std::array names{"missing-slots", "outage",  "waiting",    "checkpoint", "watermark", "filtered",
                             "late",          "hot-key", "bottleneck", "no-input",   "window",    "uncommitted"};
  return names.at(static_cast<std::size_t>(cause));
}

std::vector<Remark> current_troubles(const JobView& job) {
  std::set<Remark> troubles;
  for (const TaskView& task : job.tasks) troubles.insert(task.troubles.begin(), task.troubles.end());
  for (const std::string& text : job.store_troubles) troubles.insert({"storage", text});
  return {troubles.begin(), troubles.end()};
}

std::vector<Finding> diagnose(const JobView& job) {
  if (has_ended(job.state)) return {};
  Examination examination(job);
  examination.find_obstacles();
  if (job.state == JobState::running) {
    examination.find_lost_rows();
    examination.find_waiting_rows();
    examination.find_slowness();
  }
  return examination.conclude();
}

std::vector<Finding> explain_empty_result(const JobView& job) {
  if (job.counters.records_out > 0) return {};
  Examination examination(job);
  examination.find_lost_rows();
  return examination.conclude();
}

}  // namespace weir
