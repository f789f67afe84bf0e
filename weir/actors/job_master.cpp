#include "weir/actors/job_master.hpp"

#include <algorithm>
#include <set>

#include "weir/core/text.hpp"

namespace weir {
namespace {

// An idle job that has run this long is as well as one that makes progress.
constexpr std::chrono::minutes settling_time{1};
constexpr Duration first_interval_after_pause{50};
constexpr Duration board_delay{50};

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

/// The checkpoint's commits are done.
void write_savepoint(Environment& environment, Checkpoint checkpoint, const std::string& folder) {
  checkpoint.manifest.forget_commits();
  copy_segments(environment.storage(), checkpoint, folder);
  CheckpointFolder(environment, folder).publish(checkpoint.manifest);
}

std::size_t index_of(const decltype(TaskReport::news)& news) { return news.index(); }

Error with_note(const Error& error, const std::string& note) { return {error.kind(), error.what() + ("\n" + note)}; }

}  // namespace

JobMaster::JobMaster(JobSpec spec, std::shared_ptr<Loop> loop, Environment& environment, JobHost& host,
                     JobObserver observer)
    : spec_(std::move(spec)),
      environment_(environment),
      agenda_(std::move(loop), environment),
      tasks_(spec_.outline.tasks()),
      host_(host),
      observer_(std::move(observer)),
      restarts_(spec_.settings),
      latest_(std::make_shared<Manifest>()) {}

void JobMaster::start() {
  if (spec_.run.id.empty()) spec_.run.id = format_id(environment_.random());
  load();
}

void JobMaster::load() {
  enter(Phase::loading);
  began_ = environment_.steady_now();
  const auto folder =
      std::make_shared<CheckpointFolder>(environment_, spec_.checkpoint_folder, spec_.settings.retained_checkpoints);
  const auto attempt = std::make_shared<Attempt>(
      Attempt{++epoch_, format_id(environment_.random()), {spec_.checkpoint_folder, {.run = spec_.run}}});
  run_blocking(
      [folder, attempt, is_lasting = spec_.outline.has_lasting_output, has_begun = spec_.has_begun,
       cluster = spec_.cluster] {
        // An embedded job that only prints never restarts, and a short one leaves the disk alone.
        if (is_lasting || cluster) attempt->name = folder->take_over(cluster.value_or(FenceHolder{}));
        if (std::optional<Checkpoint> found = folder->load()) {
          attempt->start = std::move(*found);
        } else if (is_lasting) {
          if (has_begun) throw_damaged(attempt->start.folder + "/" + manifest_name, "it is missing");
          // The run's id is durable before any output bears it.
          folder->publish(attempt->start.manifest);
        }
      },
      [this, folder, attempt] {
        folder_ = folder;
        deploy(std::move(*attempt));
      });
}

void JobMaster::deploy(Attempt attempt) {
  latest_ = std::make_shared<Manifest>(attempt.start.manifest);
  spec_.has_begun = true;
  spec_.run.id = latest_->run.id;
  spec_.run.from_savepoint = latest_->run.from_savepoint;
  spec_.run.earlier_writers = latest_->run.earlier_writers;
  if (latest_->run.finished && !latest_->has_commits()) return end({.counters = latest_->counters});
  enter(Phase::deploying);
  barrier_ = {latest_->checkpoint, latest_->run.finished, latest_->run.finished};
  running_ = finished_ = committed_ = 0;
  is_draining_ = false;
  alive_ = tasks_;
  progress_.assign(tasks_, {});
  heard_.assign(tasks_, {});
  posts_.assign(tasks_, {});
  was_deployed_transmitting_ = attempt.is_transmitting = spec_.is_transmitting;
  attempt_ = attempt.name;
  counters_at_start_ = latest_->counters;
  host_.deploy(std::move(attempt));
}

void JobMaster::on_report(TaskReport report) {
  if (report.epoch != epoch_ || alive_ == 0) return;
  heard_[report.task].set(report.news.index());
  if (std::holds_alternative<TaskStopped>(report.news)) {
    --alive_;
    return on_stopped();
  }
  if (phase_ == Phase::stopping) return;
  if (report.observations) {
    const bool has_finished = heard_[report.task].test(index_of(TaskFinished{}));
    on_observed({report.task, std::move(*report.observations), report.traffic, has_finished});
  }
  if (std::holds_alternative<CheckpointWanted>(report.news)) return on_request(RequestCheckpoint{});
  if (const auto* failed = std::get_if<TaskFailed>(&report.news)) return fail(*failed);
  if (auto* taken = std::get_if<SnapshotTaken>(&report.news)) {
    pending_.tasks[report.task] = std::move(taken->snapshot);
    counters_at_barrier_[report.task] = report.counters;
    if (++snapshots_ == tasks_) publish();
    return;
  }
  if (std::exchange(progress_[report.task], report.counters) != report.counters) {
    observer_(JobProgress{total(progress_)});
  }
  if (std::holds_alternative<TaskRunning>(report.news) && ++running_ == tasks_) on_running();
  if (std::holds_alternative<CommitsDone>(report.news) && ++committed_ == tasks_) on_committed();
  if (std::holds_alternative<TaskFinished>(report.news) && ++finished_ == tasks_) on_request(RequestCheckpoint{});
}

void JobMaster::on_request(const JobRequest& request) {
  if (const auto* asked = std::get_if<RequestStatus>(&request)) return asked->reply(status());
  if (phase_ == Phase::ended || (ending_ && ending_->how != JobEnded::How::cancelled)) return;
  if (const auto* failure = std::get_if<RequestFailure>(&request)) {
    return on_cancel({.how = JobEnded::How::failed, .error = failure->error});
  }
  if (ending_) return;
  if (const auto* transmission = std::get_if<RequestTransmission>(&request)) {
    spec_.is_transmitting = transmission->is_on;
    if (is_deployed()) host_.command(SetTransmission{spec_.is_transmitting});
    return;
  }
  const auto* stop = std::get_if<RequestStop>(&request);
  // Someone at a terminal would rather have the last checkpoint than wait for a restart.
  const bool gives_up =
      stop != nullptr && !spec_.cluster && (phase_ == Phase::stopping || phase_ == Phase::backing_off);
  if (std::holds_alternative<RequestCancel>(request) || gives_up) return on_cancel({.how = JobEnded::How::cancelled});
  if (stop != nullptr && !stop_) stop_ = *stop;
  if (const auto* savepoint = std::get_if<RequestSavepoint>(&request)) savepoint_ = *savepoint;
  (std::holds_alternative<RequestDrain>(request) ? wants_drain_ : wants_checkpoint_) = true;
  if (phase_ == Phase::snapshotting && (stop != nullptr || std::holds_alternative<RequestSavepoint>(request))) {
    host_.command(MakeWay{barrier_.checkpoint});
  }
  if (phase_ == Phase::running) continue_running();
}

void JobMaster::on_cancel(JobEnded ending) {
  ending_ = std::move(ending);
  ending_->counters = latest_->counters;
  stop_tasks();
}

void JobMaster::on_observed(TaskObserved observed) {
  const Board& posts = observed.observations.posts;
  const bool has_new_posts = std::exchange(posts_[observed.task], posts) != posts;
  observer_(std::move(observed));
  if (!has_new_posts || std::exchange(is_board_due_, true)) return;
  agenda_.after(board_delay, [this] {
    is_board_due_ = false;
    if (is_deployed()) show_board();
  });
}

void JobMaster::show_board() {
  Board board;
  for (const Board& posts : posts_) {
    for (const auto& [topic, texts] : posts) board[topic].insert(board[topic].end(), texts.begin(), texts.end());
  }
  if (!board.empty()) host_.command(ShowBoard{std::move(board)});
}

void JobMaster::on_running() {
  // What has changed during the deployment has not reached the tasks.
  show_board();
  if (spec_.is_transmitting != was_deployed_transmitting_) host_.command(SetTransmission{spec_.is_transmitting});
  deployed_ = environment_.steady_now();
  observer_(JobStarted{latest_->checkpoint, std::chrono::floor<Duration>(deployed_ - began_)});
  if (barrier_.ends_run) return enter(Phase::committing);
  began_ = deployed_;
  // Output has paused, so the first checkpoint after a restore comes early.
  const bool has_paused = epoch_ > 1 || latest_->checkpoint > 0;
  continue_running(has_paused ? first_interval_after_pause : Duration::max());
}

void JobMaster::continue_running(Duration longest_interval) {
  enter(Phase::running);
  if (finished_ == tasks_) return begin_checkpoint();
  if (wants_drain_) {
    // No checkpoint comes before the last: it would hold closed windows, and input that has yet to be read.
    if (!std::exchange(is_draining_, true)) host_.command(EndInput{});
    return;
  }
  if (wants_checkpoint_ || stop_ || savepoint_) return begin_checkpoint();
  const Duration interval = std::min(spec_.settings.checkpoint_interval, longest_interval);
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
  const bool ends_run = finished_ == tasks_;
  barrier_ = {barrier_.checkpoint + 1, ends_run || stop_.has_value(), ends_run, savepoint_.has_value()};
  pending_ = {.checkpoint = barrier_.checkpoint, .run = spec_.run, .tasks = std::vector<TaskSnapshot>(tasks_)};
  pending_.run.finished = ends_run;
  counters_at_barrier_.assign(tasks_, {});
  snapshots_ = committed_ = 0;
  for (auto& heard : heard_) heard.reset(index_of(SnapshotTaken{})).reset(index_of(CommitsDone{}));
  if (stop_ || savepoint_) host_.command(MakeWay{barrier_.checkpoint});
  host_.command(TakeCheckpoint{barrier_});
}

void JobMaster::publish() {
  enter(Phase::publishing);
  pending_.counters = total(counters_at_barrier_);
  const auto manifest = std::make_shared<Manifest>(std::move(pending_));
  const bool has_changed =
      manifest->counters != latest_->counters || to_bytes(manifest->tasks) != to_bytes(latest_->tasks);
  // An idle job leaves the disk alone, and so does the end of one that would start over anyway.
  const bool is_needed =
      barrier_.ends_run ? spec_.outline.has_lasting_output : has_changed || barrier_.last || barrier_.is_savepoint;
  done_ = {barrier_.checkpoint, {}, new_segment_bytes(*manifest, *latest_), new_segment_bytes(*manifest, {})};
  run_blocking(
      [manifest, is_needed, previous = latest_, folder = folder_, attempt = attempt_] {
        if (!is_needed) return;
        folder->publish(*manifest);
        folder->clean_up(*manifest, *previous, attempt);
      },
      [this, manifest, has_changed] {
        restarts_.on_checkpoint(has_changed || began_ - deployed_ > settling_time);
        latest_ = manifest;
        done_.took = environment_.steady_now() - began_;
        enter(Phase::committing);
        host_.command(CheckpointComplete{barrier_.checkpoint});
      });
}

void JobMaster::on_committed() {
  environment_.reach("commit: all done");
  observer_(done_);
  if (barrier_.last) return conclude();
  barrier_.is_savepoint ? save() : continue_running();
}

void JobMaster::save() {
  enter(Phase::saving);
  // Its failure is the request's, not the job's.
  const auto done = std::make_shared<SavepointDone>();
  run_blocking(
      [done, checkpoint = Checkpoint{spec_.checkpoint_folder, *latest_}, folder = savepoint_.value().folder,
       &environment = environment_] {
        try {
          write_savepoint(environment, checkpoint, folder);
        } catch (const Error& error) {
          done->error = error;
        }
      },
      [this, done] {
        savepoint_.reset();
        observer_(*done);
        continue_running();
      });
}

void JobMaster::conclude() {
  enter(Phase::concluding);
  const std::string savepoint = stop_ && !barrier_.ends_run ? stop_->savepoint : "";
  run_blocking(
      [checkpoint = Checkpoint{spec_.checkpoint_folder, *latest_}, savepoint, folder = folder_,
       list_outputs = spec_.list_outputs, is_lasting = spec_.outline.has_lasting_output,
       &environment = environment_]() mutable {
        Manifest& manifest = checkpoint.manifest;
        const bool had_commits = manifest.has_commits();
        manifest.forget_commits();
        if (manifest.run.finished && list_outputs) manifest.run.outputs = list_outputs(manifest.run.id);
        if (is_lasting && (had_commits || !manifest.run.outputs.empty())) folder->publish(manifest);
        if (!savepoint.empty()) write_savepoint(environment, checkpoint, savepoint);
      },
      [this, savepoint] {
        ending_ = {
            barrier_.ends_run ? JobEnded::How::finished : JobEnded::How::stopped, latest_->counters, {}, savepoint};
        stop_tasks();
      });
}

void JobMaster::fail(const TaskFailed& failure) {
  const Error& error = failure.error;
  const std::string obstacle = restart_obstacle(spec_.outline, spec_.has_printed());
  const std::uint64_t random = environment_.random();
  restart_delay_ = failure.is_loss ? restarts_.on_loss(random) : restarts_.on_failure(error, random);
  const Error first = restarts_.first_cause().value_or(error);
  if (restart_delay_ && obstacle.empty() && (!stop_ || spec_.cluster)) {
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
  if (ending_ && (ending_->error || ending_->how == JobEnded::How::cancelled)) environment_.storage().stop_waiting();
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
  agenda_.run_blocking(std::move(work), [this, then = std::move(then), phase = phases_entered_](const auto& error) {
    is_blocking_ = false;
    if (phase != phases_entered_) return on_stopped();
    error ? fail({*error}) : then();
  });
}

void JobMaster::after(std::chrono::nanoseconds delay, std::function<void()> then) {
  agenda_.after(delay, [this, then = std::move(then), phase = phases_entered_] {
    if (phase == phases_entered_) then();
  });
}

void JobMaster::enter(Phase phase) {
  phase_ = phase;
  ++phases_entered_;
}

Duration JobMaster::checkpoint_age() const {
  if (!is_checkpointing() && phase_ != Phase::committing) return {};
  return std::chrono::floor<Duration>(environment_.steady_now() - began_);
}

std::string JobMaster::status(bool names_unfinished) const {
  const auto awaited = [&](const std::string& what, const decltype(TaskReport::news)& news) {
    std::vector<std::string> names;
    for (std::size_t task = 0; task < heard_.size(); ++task) {
      if (heard_[task].test(news.index())) continue;
      names.push_back(spec_.outline.task_name(task));
    }
    constexpr std::size_t most_named = 8;
    const std::string more =
        names.size() > most_named ? " and " + format_count(names.size() - most_named) + " more" : "";
    names.resize(std::min(names.size(), most_named));
    return names.empty() ? "" : "It waits for " + join(names) + more + " to " + what + ".";
  };
  std::string unfinished = names_unfinished ? awaited("finish", TaskFinished{}) : "";
  const std::string also = unfinished.empty() ? "" : " " + unfinished;
  switch (phase_) {
    case Phase::deploying: return awaited("start", TaskRunning{});
    case Phase::running: return unfinished;
    case Phase::snapshotting: return awaited("take a snapshot", SnapshotTaken{}) + also;
    case Phase::committing: return awaited("commit", CommitsDone{}) + also;
    case Phase::stopping: return is_blocking_ ? "It waits for the disk." : awaited("stop", TaskStopped{});
    case Phase::backing_off: return "It waits to restart.";
    case Phase::ended: return "It has ended.";
    default: return "It waits for the disk." + also;
  }
}

Counters JobMaster::total(const std::vector<Counters>& by_task) const {
  Counters sum = counters_at_start_;
  for (const Counters& counters : by_task) sum += counters;
  return sum;
}

}  // namespace weir
