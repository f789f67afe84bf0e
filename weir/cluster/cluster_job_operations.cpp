// What clients ask of a ClusterJob: savepoints, stops, rescales and upgrades.
#include <algorithm>

#include "weir/cluster/cluster_job.hpp"
#include "weir/cluster/job_history.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

using enum Operation::Kind;

/// That permission is for one restore.
bool allows_dropped_state(const Options::value_type& option) {
  return option.first.ends_with(".ignore-unclaimed-state");
}

bool is_about_transmission(const Operation& operation) {
  return operation.kind == stop_transmission || operation.kind == start_transmission;
}

}  // namespace

void ClusterJob::operate(Operation operation) {
  if (has_operation(record_.view, operation.id)) return;
  check_can_take(operation);
  if (is_about_transmission(operation)) {
    // It does not wait its turn, since a stop may be waiting for it.
    add_operation(record_.view, {operation.id, true});
    record_.view.is_transmitting = operation.kind == start_transmission;
    if (run_) run_->request(RequestTransmission{record_.view.is_transmitting});
    return keeper_.commit();
  }
  if (record_.operation) conclude_operation(refusal(ErrorKind::permanent, "the job was cancelled meanwhile"));
  add_operation(record_.view, {operation.id});
  PendingOperation pending{operation.id, operation.kind, operation.folder};
  if (operation.kind == rescale || operation.kind == upgrade) pending.next = next_package(std::move(operation));
  record_.operation = std::move(pending);
  keeper_.commit();
}

void ClusterJob::check_can_take(const Operation& operation) const {
  if (ending_ || is_closed_) throw_permanent("the job has already ended");
  if (is_about_transmission(operation)) return;
  if (operation.kind == cancel) {
    if (record_.operation && record_.operation->kind == cancel) throw_permanent("the job is already being cancelled");
    return;
  }
  if (record_.operation) throw_permanent("the job is busy with an earlier request; wait for that, or cancel the job");
  if (!record_.prepared) throw_permanent("the job has not started yet; wait for that, or cancel it");
  if (operation.kind == rescale || operation.kind == upgrade) {
    const std::string obstacle = restart_obstacle(record_.prepared->outline, false);
    if (!obstacle.empty()) throw_permanent("the job cannot be stopped and started again, since " + obstacle);
  } else if (run_ && run_->missing_slots() > 0) {
    throw_permanent("the job is not running, since it lacks " + format_count(run_->missing_slots(), "slot") +
                    ". Cancelling it keeps its last checkpoint, in " + record_.view.checkpoint_folder);
  }
}

StoredPackage ClusterJob::next_package(Operation operation) const {
  const JobPackage& old = record_.code.package;
  StoredPackage next = record_.code;
  Options added{{"parallelism.default", std::to_string(operation.parallelism)}};
  if (operation.kind == upgrade) {
    added = operation.package.options;
    next = StoredPackage::of(std::move(operation.package), agenda_.environment());
    if (operation.keeps_arguments) {
      next.package.arguments = old.arguments;
      next.package.working_folder = old.working_folder;
    }
  }
  Options& options = next.package.options = old.options;
  std::erase_if(options, [&](const auto& option) {
    return (operation.kind == upgrade && allows_dropped_state(option)) ||
           std::ranges::count(added, option.first, &Options::value_type::first) > 0;
  });
  options.insert(options.end(), added.begin(), added.end());
  return next;
}

void ClusterJob::advance(const PendingOperation& operation) {
  const auto is_to_ask = [&] { return !std::exchange(progress_.has_asked_run, true); };
  switch (operation.kind) {
    case cancel:
      if (!is_to_ask()) return;
      set_state(record_.view, JobState::cancelling, agenda_.environment().now());
      return run_->cancel();
    case drain:
      if (is_to_ask()) run_->request(RequestDrain{});
      return;
    case stop:
      if (has_savepoint_folder(operation) && is_to_ask()) run_->request(RequestStop{progress_.savepoint});
      return;
    case savepoint:
      if (has_savepoint_folder(operation) && is_to_ask()) run_->request(RequestSavepoint{progress_.savepoint});
      if (const std::optional<SavepointDone> done = run_->take_savepoint_outcome()) {
        if (done->error) return conclude_operation(refusal(done->error->kind(), done->error->what()));
        note_savepoint(progress_.savepoint);
        conclude_operation(std::nullopt);
      }
      return;
    case rescale:
    case upgrade: return advance_change(operation);
    case stop_transmission:
    case start_transmission: return;
  }
}

// All that can refuse the change comes while the old job still runs.
void ClusterJob::advance_change(const PendingOperation& operation) {
  if (operation.is_applied) {
    if (run_->is_running() || run_->missing_slots() > 0) conclude_operation(std::nullopt);
    return;
  }
  if (!progress_.preparation) {
    // An upgrade is checked against a checkpoint that has all the state which the job has by now.
    const std::uint64_t checkpoints = record_.view.checkpoints.completed;
    if (operation.kind == upgrade && run_->missing_slots() == 0) {
      if (!std::exchange(progress_.has_asked_run, true)) {
        progress_.checkpoints_before = checkpoints;
        run_->request(RequestCheckpoint{});
      }
      // A job that keeps failing may never get there, and the upgrade may be its cure.
      if (checkpoints == progress_.checkpoints_before && run_->is_running()) return;
    }
    using Purpose = protocol::Prepare::Purpose;
    protocol::Prepare request{.purpose = operation.kind == upgrade ? Purpose::upgrade : Purpose::rescale,
                              .defaults = record_.defaults,
                              .current = record_.prepared.value()};
    progress_.preparation = std::make_unique<Preparation>(context_, id(), std::move(request), operation.next, false);
  }
  Preparation& preparation = *progress_.preparation;
  preparation.reconcile();
  if (!preparation.is_done()) return;
  if (preparation.failure()) return conclude_operation(preparation.failure());
  if (!progress_.is_approved) {
    const std::uint32_t needed = preparation.job().value().outline.slots();
    const std::uint32_t within_reach = run_->slots_within_reach();
    if (needed > within_reach && run_->missing_slots() == 0) {
      return conclude_operation(refusal(ErrorKind::permanent, "the job would need " + format_count(needed, "slot") +
                                                                  " and lack " + format_count(needed - within_reach) +
                                                                  ", so it goes on as it was"));
    }
    if (operation.kind == upgrade && run_->is_running() && !has_savepoint_folder(operation)) return;
    progress_.is_approved = true;
  }
  run_->suspend(progress_.savepoint);
}

void ClusterJob::apply_change() {
  PendingOperation& operation = record_.operation.value();
  const PreparedJob& job = record_.prepared.emplace(progress_.preparation->job().value());
  sharing_ = progress_.preparation->take_sharing();
  record_.code = std::exchange(operation.next, {});
  operation.is_applied = true;
  record_.view.name = record_.code.package.name;
  record_.view.outline = job.outline;
  record_.view.operations.back().notices = job.notices;
  progress_ = {};
  keeper_.commit();
}

bool ClusterJob::has_savepoint_folder(const PendingOperation& operation) {
  if (!progress_.savepoint.empty()) return progress_.is_savepoint_ready;
  Environment& environment = agenda_.environment();
  const std::string parent = operation.folder.empty() ? record_.prepared.value().savepoint_folder : operation.folder;
  const std::string folder = progress_.savepoint =
      parent + "/" + savepoint_name(environment.now(), environment.random());
  agenda_.run_blocking(
      [folder, of_job = context_.environment_of(record_.prepared.value())] {
        Storage& storage = of_job->storage();
        storage.stop_waiting();
        storage.create_folders(folder);
        storage.remove(folder);
      },
      [this, folder](const std::optional<Error>& error) {
        if (progress_.savepoint != folder || ending_) return;
        progress_.is_savepoint_ready = true;
        if (error)
          conclude_operation(refusal(error->kind(), "cannot write a savepoint: " + std::string(error->what())));
        context_.reconcile_soon();
      });
  return false;
}

void ClusterJob::note_savepoint(const std::string& folder) {
  note_latest_as_savepoint(record_.view.checkpoints, folder);
  if (folder == progress_.savepoint) record_.view.operations.back().savepoint = folder;
}

std::optional<Failure> ClusterJob::verdict_at_end(const PendingOperation& operation, JobState state) const {
  if (state == JobState::failed) return record_.view.failures.back();
  // Whoever wanted the job to end has what they wanted, also if its input ended first.
  const bool wanted_end = operation.kind == cancel || operation.kind == stop || operation.kind == drain;
  if (wanted_end || operation.is_applied) return std::nullopt;
  return refusal(ErrorKind::permanent, "the job has finished meanwhile");
}

void ClusterJob::conclude_operation(std::optional<Failure> failure) {
  OperationOutcome& outcome = record_.view.operations.back();
  outcome.is_done = true;
  outcome.failure = std::move(failure);
  record_.operation.reset();
  progress_ = {};
  keeper_.commit();
}

}  // namespace weir
