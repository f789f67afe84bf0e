// The job's attempts, from deployment to failure or end. job_master_checkpoints.cpp has what happens in between.
#include "weir/actors/job_master.hpp"

#include "weir/core/text.hpp"
#include "weir/operators/run_ids.hpp"

namespace weir {
namespace {

constexpr Duration first_interval_after_pause{50};
constexpr Duration board_delay{50};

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
  if (spec_.run.id.empty()) spec_.run.id = new_run_id(environment_);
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
  is_draining_ = false;
  roll_ = RollCall(tasks_);
  progress_.assign(tasks_, {});
  posts_.assign(tasks_, {});
  attempt.is_transmitting = spec_.is_transmitting;
  attempt_ = attempt.name;
  counters_at_start_ = latest_->counters;
  host_.deploy(std::move(attempt));
}

void JobMaster::on_report(TaskReport report) {
  if (report.epoch != epoch_ || !has_tasks()) return;
  const bool is_last = roll_.note(report.task, report.news);
  if (std::holds_alternative<TaskStopped>(report.news)) return on_stopped();
  if (phase_ == Phase::stopping) return;
  if (report.observations) {
    const bool has_finished = roll_.has_heard(report.task, TaskFinished{});
    on_observed({report.task, std::move(*report.observations), report.traffic, has_finished});
  }
  if (std::holds_alternative<CheckpointWanted>(report.news)) return on_request(RequestCheckpoint{});
  if (const auto* failed = std::get_if<TaskFailed>(&report.news)) return fail(*failed);
  if (auto* taken = std::get_if<SnapshotTaken>(&report.news)) {
    pending_.tasks[report.task] = std::move(taken->snapshot);
    counters_at_barrier_[report.task] = report.counters;
    if (is_last) publish();
    return;
  }
  if (std::exchange(progress_[report.task], report.counters) != report.counters) {
    observer_(JobProgress{total(progress_)});
  }
  if (!is_last) return;
  if (std::holds_alternative<TaskRunning>(report.news)) on_running();
  if (std::holds_alternative<CommitsDone>(report.news)) on_committed();
  if (std::holds_alternative<TaskFinished>(report.news)) on_request(RequestCheckpoint{});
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
  host_.command(SetTransmission{spec_.is_transmitting});
  deployed_ = environment_.steady_now();
  observer_(JobStarted{latest_->checkpoint, std::chrono::floor<Duration>(deployed_ - began_)});
  if (barrier_.ends_run) return enter(Phase::committing);
  began_ = deployed_;
  // Output has paused, so the first checkpoint after a restore comes early.
  const bool has_paused = epoch_ > 1 || latest_->checkpoint > 0;
  continue_running(has_paused ? first_interval_after_pause : Duration::max());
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
  if (phase_ != Phase::stopping && has_tasks()) host_.command(StopTask{});
  enter(Phase::stopping);
  on_stopped();
}

void JobMaster::on_stopped() {
  if (phase_ != Phase::stopping || has_tasks() || is_blocking_) return;
  if (ending_) return end(*ending_);
  enter(Phase::backing_off);
  phase_timeout_.set(restart_delay_.value_or(Duration::zero()), [this] { load(); });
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

void JobMaster::enter(Phase phase) {
  phase_ = phase;
  ++phases_entered_;
  phase_timeout_.cancel();
}

Duration JobMaster::checkpoint_age() const {
  if (!is_checkpointing() && phase_ != Phase::committing) return {};
  return std::chrono::floor<Duration>(environment_.steady_now() - began_);
}

std::string JobMaster::status(bool names_unfinished) const {
  const auto awaited = [&](const std::string& action, const TaskNews& news) {
    return roll_.say_awaited(news, action, spec_.outline);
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
