// The steps of a JobMaster's checkpoints and savepoints, from when one is due to its last commit.
#include <algorithm>
#include <set>

#include "weir/actors/job_master.hpp"

namespace weir {
namespace {

// An idle job that has run this long is as well as one that makes progress.
constexpr std::chrono::minutes settling_time{1};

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

}  // namespace

void JobMaster::continue_running(Duration longest_interval) {
  enter(Phase::running);
  if (roll_.has_heard_all(TaskFinished{})) return begin_checkpoint();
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
  phase_timeout_.set(std::max<std::chrono::nanoseconds>(interval - spent, spent), [this] { begin_checkpoint(); });
}

void JobMaster::begin_checkpoint() {
  enter(Phase::snapshotting);
  environment_.reach("checkpoint: begin");
  began_ = environment_.steady_now();
  wants_checkpoint_ = false;
  const bool ends_run = roll_.has_heard_all(TaskFinished{});
  barrier_ = {barrier_.checkpoint + 1, ends_run || stop_.has_value(), ends_run, savepoint_.has_value()};
  pending_ = {.checkpoint = barrier_.checkpoint, .run = spec_.run, .tasks = std::vector<TaskSnapshot>(tasks_)};
  pending_.run.finished = ends_run;
  counters_at_barrier_.assign(tasks_, {});
  roll_.forget(SnapshotTaken{});
  roll_.forget(CommitsDone{});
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

}  // namespace weir
