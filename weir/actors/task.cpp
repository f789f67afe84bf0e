#include "weir/actors/task.hpp"

#include <algorithm>

#include "weir/state/checkpoint_folder.hpp"

namespace weir {
namespace {

using std::chrono::milliseconds;

constexpr auto slice = milliseconds{1};
constexpr int max_steps_in_slice = 1024;  // for clocks that stand still
constexpr auto max_channel_wait = milliseconds{2};
constexpr auto max_time_without_pause = milliseconds{50};
constexpr auto progress_interval = milliseconds{250};

StateStore::Setup store_setup(const Deployment& deployment, std::size_t task) {
  const Chain& chain = deployment.plan->chain_of_task(task);
  const auto sharers = static_cast<std::size_t>(std::ranges::count(deployment.plan->chains, true, &Chain::stateful));
  return {.subtask = static_cast<std::uint32_t>(task - chain.first_task),
          .parallelism = chain.parallelism,
          .memory_budget = std::min(deployment.plan->memory_budget(chain),
                                    deployment.slot_memory / std::max<std::size_t>(sharers, 1)),
          .folder = deployment.start.folder,
          .file_prefix = std::string(segment_prefix) + deployment.name + "-" + std::to_string(task) + "-",
          .make_spill_store = deployment.make_spill_store};
}

}  // namespace

Task::Task(std::shared_ptr<const Deployment> deployment, std::size_t index, Environment& environment, TaskHost& host,
           std::function<void()> notify)
    : deployment_(std::move(deployment)),
      index_(index),
      chain_(deployment_->plan->chain_of_task(index)),
      host_(host),
      links_(host, deployment_->remote, deployment_->epoch, deployment_->wiring[index]),
      doorbell_(std::make_shared<Doorbell>(std::move(notify))),
      io_(environment, [doorbell = doorbell_] { doorbell->ring(); }),
      subtask_{.environment = environment,
               .settings = deployment_->plan->settings,
               .io = io_,
               .subtask = static_cast<std::uint32_t>(index - chain_.first_task),
               .parallelism = chain_.parallelism,
               .run = deployment_->start.manifest.run.id,
               .attempt = deployment_->name,
               .batch_mode = deployment_->plan->batch_mode,
               .tracks_origins = deployment_->plan->tracks_origins,
               .monitor = Monitor([doorbell = doorbell_] { doorbell->ring(); }),
               .stop = deployment_->stop.get_token(),
               .node_host = deployment_->node_host,
               .is_transmitting = deployment_->is_transmitting},
      store_(store_setup(*deployment_, index), environment.storage(), io_),
      gate_(deployment_->wiring[index].inputs, links_, subtask_.settings.batch_size,
            !deployment_->faults.skip_alignment),
      outputs_(deployment_->wiring[index].outputs, links_, subtask_.settings.batch_size, subtask_.subtask) {}

Task::~Task() { doorbell_->disconnect(); }

void Task::receive(const EncodedMessage& message) {
  if (phase_ >= Phase::failed) return;
  try {
    std::visit([this](auto decoded) { receive(std::move(decoded)); }, links_.decode(message));
  } catch (...) {
    fail();
  }
}

void Task::receive(const TaskCommand& command) {
  if (std::holds_alternative<StopTask>(command)) {
    io_.cancel();
    phase_ = std::max(phase_, Phase::stopping);
  }
  if (const auto* shown = std::get_if<ShowBoard>(&command)) return subtask_.monitor.set_board(shown->board);
  const auto* transmission = std::get_if<SetTransmission>(&command);
  if (transmission != nullptr) subtask_.is_transmitting = transmission->is_on;
  if (phase_ != Phase::running && phase_ != Phase::halted) return;
  try {
    if (transmission != nullptr) return operators_->on_transmission();
    if (const auto* take = std::get_if<TakeCheckpoint>(&command)) return operators_->push(take->barrier);
    if (const auto* way = std::get_if<MakeWay>(&command)) return operators_->make_way_for(way->checkpoint);
    if (std::holds_alternative<EndInput>(command)) return operators_->end_input();
    operators_->on_checkpoint_complete(std::get<CheckpointComplete>(command).checkpoint);
    is_committing_ = true;
    meter_.stir(subtask_.environment.steady_now());
  } catch (...) {
    fail();
  }
}

Instant Task::run() {
  doorbell_->answer();
  try {
    if (phase_ == Phase::created) begin_restore();
    if (phase_ == Phase::restoring && !is_restoring()) open();
    if (phase_ < Phase::failed) {
      report_commits();
      io_.poll();
    }
    if (phase_ == Phase::running) return work();
    if (phase_ == Phase::halted) return report_progress(subtask_.environment.steady_now());
  } catch (...) {
    fail();
  }
  if (phase_ == Phase::stopping && !is_restoring() && io_.is_idle()) {
    operators_.reset();
    phase_ = Phase::stopped;
    report(TaskStopped{});
  }
  return never;
}

void Task::begin_restore() {
  operators_ = std::make_unique<OperatorChain>(
      *deployment_->plan, chain_,
      OperatorChain::Surroundings{subtask_, store_, outputs_, deployment_->wiring[index_].outputs, doorbell_});
  phase_ = Phase::restoring;
  if (deployment_->start.manifest.tasks.empty()) return;
  restore_ = std::make_shared<Restore>();
  // The task does not stop until this is done, so the store outlives it.
  subtask_.environment.run_blocking([this, restore = restore_, doorbell = doorbell_] {
    try {
      store_.restore(deployment_->start);
    } catch (...) {
      restore->error = current_error();
    }
    restore->done = true;
    doorbell->ring();
  });
}

void Task::open() {
  if (restore_ && restore_->error) throw Error(*restore_->error);
  // After the final checkpoint only its commits remain, which sinks make as they open.
  const bool only_commits = deployment_->start.manifest.run.finished;
  operators_->open(only_commits);
  meter_.start(subtask_.environment.steady_now());
  phase_ = only_commits ? Phase::halted : Phase::running;
  report(TaskRunning{});
  is_committing_ = only_commits;
}

void Task::report_commits() {
  if (!is_committing_ || operators_->is_committing()) return;
  is_committing_ = false;
  io_.when_done([this] { report(CommitsDone{}, phase_ == Phase::halted ? new_observations() : std::nullopt); });
}

Instant Task::work() {
  Environment& environment = subtask_.environment;
  const Instant began = environment.steady_now();
  Instant now = began;
  if (const auto waited = meter_.change_to(TaskMeter::Activity::idle, began); is_held_up_) operators_->charge(waited);
  bool has_more = true;
  for (int steps = 0; has_more && steps < max_steps_in_slice && now - began < slice; ++steps) {
    has_more = take_step(now);
    if (has_more && steps == 0) meter_.change_to(TaskMeter::Activity::busy, began);
    const Instant before = std::exchange(now, environment.steady_now());
    if (has_more) operators_->charge(now - before);
  }
  meter_.change_to(activity_between_turns(has_more), now);
  if (!has_more || now - last_flush_ >= max_channel_wait) {
    outputs_.flush();
    last_flush_ = now;
  }
  if (!has_more || now - last_pause_ >= max_time_without_pause) {
    operators_->pause();
    last_pause_ = now;
  }
  if (subtask_.wants_checkpoint && !std::exchange(has_asked_for_checkpoint_, true)) report(CheckpointWanted{});
  const Instant next_report = report_progress(now);
  return has_more ? now : std::min(next_wake_, next_report);
}

bool Task::take_step(Instant now) {
  next_wake_ = never;
  is_held_up_ = io_.is_full();
  if (phase_ != Phase::running || outputs_.is_blocked() || is_held_up_) return false;
  const OperatorChain::Status status = operators_->step(now);
  if (status == OperatorChain::Status::worked) {
    if (const std::optional<Barrier> barrier = operators_->take_passed_barrier()) take_snapshot(*barrier);
    if (operators_->has_ended() && !std::exchange(has_finished_, true)) {
      measure(now);
      report(TaskFinished{}, new_observations());
    }
    return true;
  }
  next_wake_ = operators_->next_wake();
  is_held_up_ = status == OperatorChain::Status::waiting;
  if (is_held_up_) return false;
  std::optional<Element> element = gate_.next(now);
  next_wake_ = std::min(next_wake_, gate_.next_wake());
  if (!element) return operators_->drain();
  operators_->push(std::move(*element));
  return true;
}

TaskMeter::Activity Task::activity_between_turns(bool has_more) const {
  using enum TaskMeter::Activity;
  if (has_more || is_held_up_) return busy;
  return phase_ == Phase::running && outputs_.is_blocked() ? back_pressured : idle;
}

void Task::measure(Instant now) { operators_->measure(meter_.read(now, vitals_), vitals_); }

void Task::take_snapshot(const Barrier& barrier) {
  subtask_.environment.reach("checkpoint: before snapshot");
  subtask_.wants_checkpoint = has_asked_for_checkpoint_ = false;
  TaskReport taken{deployment_->epoch, index_, subtask_.counters,
                   SnapshotTaken{barrier.ends_run ? store_.snapshot_commits() : store_.snapshot()}, traffic()};
  io_.when_done([this, taken = std::move(taken)]() mutable {
    subtask_.environment.reach("checkpoint: snapshot written");
    host_.report(std::move(taken));
  });
  if (barrier.last) phase_ = Phase::halted;
}

Instant Task::report_progress(Instant now) {
  const auto next_reading = [&] { return phase_ == Phase::running ? meter_.next_reading() : never; };
  const bool has_measured = next_reading() <= now;
  if (has_measured) measure(now);
  // Other threads change metrics without a word, so those are looked at regularly.
  const bool is_monitored = subtask_.monitor.is_in_use();
  const bool has_moved = subtask_.counters != reported_ || traffic() != reported_traffic_;
  if (!has_moved && !is_monitored && !has_measured) return next_reading();
  if (!has_measured && now - last_report_ < progress_interval) return last_report_ + progress_interval;
  last_report_ = now;
  if (std::optional<Observations> seen = new_observations(); seen || has_moved) report(TaskProgress{}, std::move(seen));
  return is_monitored ? now + progress_interval : next_reading();
}

std::optional<Observations> Task::new_observations() {
  Observations seen = subtask_.monitor.collect();
  seen.vitals = vitals_;
  if (seen == reported_observations_) return std::nullopt;
  reported_observations_ = seen;
  reported_observations_.events.clear();
  return seen;
}

void Task::report(TaskNews news, std::optional<Observations> observations) {
  reported_ = subtask_.counters;
  reported_traffic_ = traffic();
  host_.report({deployment_->epoch, index_, reported_, std::move(news), reported_traffic_, std::move(observations)});
}

void Task::fail() {
  phase_ = Phase::failed;
  io_.cancel();
  report(TaskFailed{current_error()}, new_observations());
}

}  // namespace weir
