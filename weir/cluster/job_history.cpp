#include "weir/cluster/job_history.hpp"

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t kept_in_history = 16;
constexpr std::size_t kept_events = 64;
constexpr std::size_t kept_operations = 32;

template <class T>
void add_to_history(std::vector<T>& history, T entry, std::size_t kept = kept_in_history) {
  if (history.size() >= kept) history.erase(history.begin());
  history.push_back(std::move(entry));
}

}  // namespace

void set_state(JobView& view, JobState state, Timestamp now) {
  if (std::exchange(view.state, state) != state) view.changed = now;
}

void add_failure(JobView& view, Failure failure) { add_to_history(view.failures, std::move(failure)); }

void add_event(JobView& view, const Remark& remark, Timestamp now) {
  add_to_history(view.events, {now, remark}, kept_events);
}

void add_checkpoint(JobView& view, const CheckpointDone& done, Timestamp now) {
  const auto took = std::chrono::ceil<Duration>(done.took);
  ++view.checkpoints.completed;
  add_to_history(view.checkpoints.history, {done.checkpoint, now - took, took, done.written_bytes, done.state_bytes,
                                            static_cast<std::uint32_t>(view.outline.tasks()), view.checkpoint_folder});
}

void add_operation(JobView& view, OperationOutcome outcome) {
  std::vector<OperationOutcome>& outcomes = view.operations;
  const bool overtakes = outcome.is_done && !outcomes.empty() && !outcomes.back().is_done;
  add_to_history(outcomes, std::move(outcome), kept_operations);
  if (overtakes) std::iter_swap(outcomes.end() - 2, outcomes.end() - 1);
}

bool has_operation(const JobView& view, const std::string& id) {
  return std::ranges::count(view.operations, id, &OperationOutcome::id) > 0;
}

void note_latest_as_savepoint(CheckpointStatistics& checkpoints, const std::string& folder) {
  checkpoints.history.back().is_savepoint = true;
  checkpoints.history.back().path = folder;
  checkpoints.latest_savepoint = checkpoints.history.back();
}

void note_start(JobView& view, const JobStarted& started, Timestamp now) {
  set_state(view, JobState::running, now);
  if (started.checkpoint == 0) return;
  ++view.checkpoints.restored;
  view.checkpoints.latest_restore = {
      .id = started.checkpoint, .triggered = now, .took = started.took, .path = view.checkpoint_folder};
}

void note_observations(TaskView& task, const Observations& observations) {
  task.samples = observations.samples;
  task.troubles = observations.troubles;
  task.vitals = observations.vitals;
}

void note_store_troubles(JobView& view, const std::vector<std::string>& troubles) {
  view.store_troubles.insert(troubles.begin(), troubles.end());
}

void note_checkpointing(CheckpointStatistics& checkpoints, const JobMaster& master) {
  checkpoints.is_in_progress = master.is_checkpointing();
  checkpoints.interval = master.checkpoint_interval();
  checkpoints.age = master.checkpoint_age();
  if (checkpoints.age > Duration::zero()) checkpoints.waits_for = master.status(false);
}

}  // namespace weir
