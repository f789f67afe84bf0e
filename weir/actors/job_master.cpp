#include "weir/actors/job_master.hpp"

#include <algorithm>
#include <set>

#include "weir/core/text.hpp"

namespace weir {
namespace {

std::uint64_t new_segment_bytes(const Manifest& manifest, const Manifest& previous) {
  std::set<std::string_view> old_files;
  for (const TaskSnapshot& task : previous.tasks) {
    for (const SegmentInfo& segment : task.segments) old_files.insert(segment.file);
  }
  std::uint64_t bytes = 0;
  for (const TaskSnapshot& task : manifest.tasks) {
    for (const SegmentInfo& segment : task.segments) bytes += old_files.contains(segment.file) ? 0 : segment.bytes;
  }
  return bytes;
}

std::size_t index_of(const decltype(TaskReport::news)& news) { return news.index(); }

Error with_note(const Error& error, const std::string& note) { return {error.kind(), error.what() + ("\n" + note)}; }

}  // namespace

JobMaster::JobMaster(JobSpec spec, Environment& environment, JobHost& host, JobObserver observer)
    : spec_(std::move(spec)),
      environment_(environment),
      host_(host),
      observer_(std::move(observer)),
      folder_(environment, spec_.checkpoint_folder, spec_.plan->settings.retained_checkpoints),
      restarts_(spec_.plan->settings),
      latest_(std::make_shared<Manifest>()) {}

void JobMaster::start() {
  if (spec_.run.id.empty()) spec_.run.id = format_id(environment_.random());
  load();
}

void JobMaster::load() {
  enter(Phase::loading);
  began_ = environment_.steady_now();
  auto start = std::make_shared<Checkpoint>(Checkpoint{spec_.checkpoint_folder, {.run = spec_.run}});
  run_blocking(
      [start, folder = folder_, is_lasting = spec_.plan->has_lasting_output()] {
        if (std::optional<Checkpoint> found = folder.load()) {
          *start = std::move(*found);
        } else if (is_lasting) {
          // The run's id is durable before any output bears it.
          folder.publish(start->manifest);
        }
      },
      [this, start] { deploy(std::move(*start)); });
}

void JobMaster::deploy(Checkpoint start) {
  latest_ = std::make_shared<Manifest>(start.manifest);
  spec_.run.id = latest_->run.id;
  spec_.run.from_savepoint = latest_->run.from_savepoint;
  spec_.run.earlier_writers = latest_->run.earlier_writers;
  if (latest_->run.finished && !latest_->has_commits()) return end({.counters = latest_->counters});
  enter(Phase::deploying);
  barrier_ = {latest_->checkpoint, latest_->run.finished, latest_->run.finished};
  running_ = finished_ = committed_ = 0;
  alive_ = spec_.plan->tasks;
  progress_.assign(alive_, {});
  heard_.assign(alive_, {});
  deployment_ = std::make_shared<const Deployment>(Deployment{++epoch_, format_id(environment_.random()), spec_.plan,
                                                              wire(*spec_.plan), std::move(start),
                                                              spec_.make_spill_store, spec_.faults});
  host_.deploy(deployment_);
}

void JobMaster::on_report(TaskReport report) {
  if (report.epoch != epoch_ || alive_ == 0) return;
  heard_[report.task].set(report.news.index());
  const std::size_t tasks = spec_.plan->tasks;
  if (std::holds_alternative<TaskStopped>(report.news)) {
    --alive_;
    return on_stopped();
  }
  if (phase_ == Phase::stopping) return;
  if (const auto* failed = std::get_if<TaskFailed>(&report.news)) return fail(failed->error);
  if (auto* taken = std::get_if<SnapshotTaken>(&report.news)) {
    pending_.tasks[report.task] = std::move(taken->snapshot);
    counters_at_barrier_[report.task] = report.counters;
    if (++snapshots_ == tasks) publish();
    return;
  }
  if (std::exchange(progress_[report.task], report.counters) != report.counters)
    observer_(JobProgress{total(progress_)});
  if (std::holds_alternative<TaskRunning>(report.news) && ++running_ == tasks) on_running();
  if (std::holds_alternative<CommitsDone>(report.news) && ++committed_ == tasks) on_committed();
  if (std::holds_alternative<TaskFinished>(report.news) && ++finished_ == tasks) on_request(RequestCheckpoint{});
}

void JobMaster::on_request(const JobRequest& request) {
  if (const auto* asked = std::get_if<RequestStatus>(&request)) return asked->reply(status());
  if (phase_ == Phase::ended || ending_) return;
  const auto* stop = std::get_if<RequestStop>(&request);
  const bool is_down = phase_ == Phase::stopping || phase_ == Phase::backing_off;
  if (std::holds_alternative<RequestCancel>(request) || (stop != nullptr && is_down)) {
    ending_ = {.how = JobEnded::How::cancelled, .counters = latest_->counters};
    return stop_tasks();
  }
  if (stop != nullptr && !stop_) stop_ = *stop;
  wants_checkpoint_ = true;
  if (phase_ == Phase::running) begin_checkpoint();
}

void JobMaster::on_running() {
  observer_(JobStarted{latest_->checkpoint, std::chrono::floor<Duration>(environment_.steady_now() - began_)});
  if (barrier_.ends_run) return enter(Phase::committing);
  began_ = environment_.steady_now();
  continue_running();
}

void JobMaster::continue_running() {
  enter(Phase::running);
  if (wants_checkpoint_ || stop_ || finished_ == spec_.plan->tasks) return begin_checkpoint();
  const Duration interval = spec_.plan->settings.checkpoint_interval;
  if (interval == Duration::zero()) return;
  // However expensive checkpoints are, they take up at most half of the time.
  const auto spent = environment_.steady_now() - began_;
  after(std::max<std::chrono::nanoseconds>(interval - spent, spent), [this] { begin_checkpoint(); });
}

void JobMaster::begin_checkpoint() {
  enter(Phase::snapshotting);
  environment_.reach("checkpoint: begin");
  began_ = environment_.steady_now();
  wants_checkpoint_ = false;
  const std::size_t tasks = spec_.plan->tasks;
  const bool ends_run = finished_ == tasks;
  barrier_ = {barrier_.checkpoint + 1, ends_run || stop_.has_value(), ends_run};
  pending_ = {.checkpoint = barrier_.checkpoint, .run = spec_.run, .tasks = std::vector<TaskSnapshot>(tasks)};
  pending_.run.finished = ends_run;
  counters_at_barrier_.assign(tasks, {});
  snapshots_ = committed_ = 0;
  for (auto& heard : heard_) heard.reset(index_of(SnapshotTaken{})).reset(index_of(CommitsDone{}));
  host_.command(TakeCheckpoint{barrier_});
}

void JobMaster::publish() {
  enter(Phase::publishing);
  pending_.counters = total(counters_at_barrier_);
  const auto manifest = std::make_shared<Manifest>(std::move(pending_));
  const bool has_changed =
      manifest->counters != latest_->counters || to_bytes(manifest->tasks) != to_bytes(latest_->tasks);
  // An idle job leaves the disk alone, and so does the end of one that would start over anyway.
  const bool is_needed = barrier_.ends_run ? spec_.plan->has_lasting_output() : has_changed || barrier_.last;
  done_ = {barrier_.checkpoint, {}, new_segment_bytes(*manifest, *latest_)};
  run_blocking(
      [manifest, is_needed, previous = latest_, folder = folder_, attempt = deployment_->attempt] {
        if (!is_needed) return;
        folder.publish(*manifest);
        folder.clean_up(*manifest, *previous, attempt);
      },
      [this, manifest, has_changed] {
        if (has_changed) restarts_.on_progress();
        latest_ = manifest;
        done_.took = environment_.steady_now() - began_;
        enter(Phase::committing);
        host_.command(CheckpointComplete{barrier_.checkpoint});
      });
}

void JobMaster::on_committed() {
  environment_.reach("commit: all done");
  observer_(done_);
  barrier_.last ? conclude() : continue_running();
}

void JobMaster::conclude() {
  enter(Phase::concluding);
  const std::string savepoint = stop_ && !barrier_.ends_run ? stop_->savepoint : "";
  run_blocking(
      [checkpoint = Checkpoint{spec_.checkpoint_folder, *latest_}, savepoint, folder = folder_,
       list_outputs = spec_.list_outputs, is_lasting = spec_.plan->has_lasting_output(),
       &environment = environment_]() mutable {
        Manifest& manifest = checkpoint.manifest;
        const bool had_commits = manifest.has_commits();
        manifest.forget_commits();
        if (manifest.run.finished && list_outputs) manifest.run.outputs = list_outputs(manifest.run.id);
        if (is_lasting && (had_commits || !manifest.run.outputs.empty())) folder.publish(manifest);
        if (savepoint.empty()) return;
        copy_segments(environment.storage(), checkpoint, savepoint);
        CheckpointFolder(environment, savepoint).publish(manifest);
      },
      [this, savepoint] {
        ending_ = {
            barrier_.ends_run ? JobEnded::How::finished : JobEnded::How::stopped, latest_->counters, {}, savepoint};
        stop_tasks();
      });
}

void JobMaster::fail(const Error& error) {
  const std::string obstacle = spec_.plan->restart_obstacle();
  restart_delay_ = restarts_.on_failure(error, environment_.random());
  const Error first = restarts_.first_cause().value_or(error);
  if (restart_delay_ && obstacle.empty() && !stop_) {
    observer_(JobRestarting{error, first, *restart_delay_});
    return stop_tasks();
  }
  ending_ = {.how = JobEnded::How::failed, .counters = latest_->counters, .error = error};
  if (std::string_view(first.what()) != error.what()) {
    ending_->error = with_note(error, std::string("The first failure was: ") + first.what());
  } else if (restart_delay_ && !obstacle.empty()) {
    ending_->error = with_note(error, "The job does not restart, since " + obstacle + ".");
  }
  stop_tasks();
}

void JobMaster::stop_tasks() {
  if (ending_) observer_(JobEnding{*ending_});
  if (phase_ != Phase::stopping && alive_ > 0) host_.command(StopTask{});
  enter(Phase::stopping);
  on_stopped();
}

void JobMaster::on_stopped() {
  if (phase_ != Phase::stopping || alive_ > 0 || is_blocking_) return;
  if (ending_) return end(*ending_);
  enter(Phase::backing_off);
  after(restart_delay_.value_or(Duration::zero()), [this] { load(); });
}

void JobMaster::end(JobEnded ending) {
  enter(Phase::ended);
  observer_(std::move(ending));
}

void JobMaster::run_blocking(std::function<void()> work, std::function<void()> then) {
  is_blocking_ = true;
  host_.run_blocking(std::move(work), [this, then = std::move(then), phase = phases_entered_](const auto& error) {
    is_blocking_ = false;
    if (phase != phases_entered_) return on_stopped();
    error ? fail(*error) : then();
  });
}

void JobMaster::after(std::chrono::nanoseconds delay, std::function<void()> then) {
  host_.schedule(delay, [this, then = std::move(then), phase = phases_entered_] {
    if (phase == phases_entered_) then();
  });
}

void JobMaster::enter(Phase phase) {
  phase_ = phase;
  ++phases_entered_;
}

std::string JobMaster::status() const {
  const auto awaited = [&](const std::string& what, const decltype(TaskReport::news)& news) {
    std::vector<std::string> names;
    for (std::size_t task = 0; task < heard_.size(); ++task) {
      if (heard_[task].test(news.index())) continue;
      const Chain& chain = spec_.plan->chain_of_task(task);
      names.push_back("'" + spec_.plan->chain_name(chain) + "' #" + std::to_string(task - chain.first_task));
    }
    return names.empty() ? "" : "It waits for " + join(names) + " to " + what + ".";
  };
  std::string unfinished = awaited("finish", TaskFinished{});
  switch (phase_) {
    case Phase::deploying: return awaited("start", TaskRunning{});
    case Phase::running: return unfinished;
    case Phase::snapshotting: return awaited("take a snapshot", SnapshotTaken{}) + " " + unfinished;
    case Phase::committing: return awaited("commit", CommitsDone{}) + " " + unfinished;
    case Phase::stopping: return is_blocking_ ? "It waits for the disk." : awaited("stop", TaskStopped{});
    case Phase::backing_off: return "It waits to restart.";
    case Phase::ended: return "It has ended.";
    default: return "It waits for the disk. " + unfinished;
  }
}

Counters JobMaster::total(const std::vector<Counters>& by_task) const {
  Counters sum = deployment_->start.manifest.counters;
  for (const Counters& counters : by_task) sum += counters;
  return sum;
}

}  // namespace weir
