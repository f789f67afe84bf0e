#include "weir/node/run_start.hpp"

#include <algorithm>
#include <filesystem>

#include <spdlog/spdlog.h>

#include "weir/core/path.hpp"
#include "weir/core/text.hpp"
#include "weir/node/given_up.hpp"
#include "weir/operators/job_facts.hpp"
#include "weir/operators/run_ids.hpp"
#include "weir/state/checkpoint_folder.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

bool has_sink(const Plan& plan, SinkTraits::Effect effect) {
  return std::ranges::any_of(plan.nodes,
                             [&](const Node& node) { return node.sink && node.sink->traits().effect == effect; });
}

/// The folders that INSERT OVERWRITE clears by itself, when the job ends.
std::set<std::string> replaced_folders(const Plan& plan) {
  std::set<std::string> folders;
  for (const Node& node : plan.nodes) {
    if (node.overwrites) folders.insert(node.sink->traits().folder);
  }
  return folders;
}

std::uint64_t checksum_of(const Checkpoint& savepoint) { return checksum(serialize(savepoint.manifest)); }

}  // namespace

RunStart::RunStart(Environment& environment, const RunFolder& folder, Subject subject)
    : environment_(environment),
      storage_(environment.storage()),
      folder_(folder),
      subject_(std::move(subject)),
      files_(list_part_files(storage_, sink_folders(subject_.plan))) {
  if (!subject_.flags.from.empty()) find_savepoint();
  note_damage([this] { find_earlier_run(); });
  if (earlier_) find_obstacles();
  decision_ = decide_rerun(subject_.flags, facts());
  // Tasks begin their output one by one, as each is restored, so the segments are checked ahead, if they are needed.
  if (earlier_ && (decision_ == Rerun::resume || decision_ == Rerun::refuse_obstacle)) {
    note_damage([this] { verify_segments(storage_, *earlier_); });
    if (damage_) decision_ = decide_rerun(subject_.flags, facts());
  }
  // Something else may have added to the folders since, and they must end up with this job's rows alone.
  const std::set<std::string> replaced = replaced_folders(subject_.plan);
  const bool only_replaces = !replaced.empty() && replaced == sink_folders(subject_.plan);
  if (decision_ == Rerun::nothing_to_do && only_replaces && !subject_.flags.resume) decision_ = Rerun::begin;
  choose_start();
  if (decision_ == Rerun::begin && would_lose_records()) given_up_ = folder_.draw_given_up(environment_);
}

void RunStart::note_damage(FunctionRef<void()> read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::permanent) throw;
    damage_ = error;
  }
}

void RunStart::find_savepoint() {
  try {
    savepoint_ = open_checkpoint(storage_, subject_.flags.from);
  } catch (const Error& error) {
    savepoint_error_ = error;
  }
}

void RunStart::find_earlier_run() {
  earlier_note_ = folder_.read_note();
  if (earlier_note_ && earlier_note_->is_replaced) return;
  // Without a note, the earlier run only printed.
  if (!earlier_note_ && !subject_.plan.has_lasting_output() && !subject_.flags.resume) return;
  earlier_ = CheckpointFolder(environment_, folder_.checkpoints()).load();
  if (!earlier_ && earlier_note_) throw_damaged(folder_.checkpoints() + "/" + manifest_name, "it is missing");
}

void RunStart::find_obstacles() {
  obstacle_ = find_change();
  const std::string missing = find_missing_output();
  if (missing.empty()) return;
  only_lacks_output_ = obstacle_.empty();
  obstacle_ += (only_lacks_output_ ? "its output in " : ", and its output in ") + missing + " is gone";
}

std::string RunStart::find_change() const {
  const Manifest& earlier = earlier_->manifest;
  if (earlier.run.job_checksum != subject_.run.job_checksum) return "the job's code has changed";
  if (!earlier.run.finished) return find_changed_input(earlier);
  // The last checkpoint has no splits.
  const bool wants_new_records = is_done(earlier) && !subject_.flags.resume;
  for (const Node& node : subject_.plan.nodes) {
    if (!node.source) continue;
    const SourceTraits traits = node.source->traits();
    if (!traits.replayable || (traits.goes_on_from_last_run && wants_new_records))
      return "'" + node.name + "' may give other records";
  }
  return earlier.run.input_checksum == subject_.run.input_checksum ? "" : "its input has changed";
}

std::string RunStart::find_missing_output() const {
  const Manifest& earlier = earlier_->manifest;
  std::vector<std::string> recorded = earlier.run.outputs;
  if (earlier_note_) recorded.insert(recorded.end(), earlier_note_->outputs.begin(), earlier_note_->outputs.end());
  for (const std::string& path : recorded) {
    if (!storage_.stat(path)) return path;
  }
  const Plan& plan = subject_.plan;
  if (const auto missing = missing_parts(storage_, plan, earlier); !missing.empty()) return missing.front().folder;
  // A crash may have come before any file was recorded.
  if (!files_.empty() || has_sink(plan, SinkTraits::Effect::outside)) return "";
  const bool must_have_files = earlier.counters.records_out > 0 && !has_sink(plan, SinkTraits::Effect::none);
  for (const std::string& folder : sink_folders(plan)) {
    if (must_have_files || (is_done(earlier) && !storage_.stat(folder))) return folder;
  }
  return "";
}

std::string RunStart::find_changed_input(const Manifest& manifest) const {
  for (const Node& node : subject_.plan.nodes) {
    if (!node.source) continue;
    std::string obstacle =
        find_input_obstacle(node.source->traits(), stored_splits(manifest, node.state_owner), node.splits);
    if (!obstacle.empty()) return obstacle;
  }
  return "";
}

RerunFacts RunStart::facts() const {
  const RunNote note = earlier_note_.value_or(RunNote{});
  const std::string& from = subject_.flags.from;
  RerunFacts facts{
      .only_prints = !subject_.plan.has_lasting_output() && !earlier_note_,
      .writes_outside = has_sink(subject_.plan, SinkTraits::Effect::outside),
      .would_add_to_files = std::ranges::any_of(files_in_the_way(), [](auto& file) { return !file.name.is_hidden; }),
      .earlier = damage_ ? EarlierRun::damaged : EarlierRun::none,
      .begun_by_fresh = note.begun_by_fresh,
      .begun_from_this_savepoint = !from.empty() && note.savepoint == absolute_path(from),
      .has_obstacle = !obstacle_.empty(),
      .only_lacks_output = only_lacks_output_};
  if (!earlier_) return facts;
  const Manifest& earlier = earlier_->manifest;
  if (!damage_) facts.earlier = is_done(earlier) ? EarlierRun::finished : EarlierRun::unfinished;
  if (savepoint_) facts.begun_from_this_savepoint = earlier.run.from_savepoint == checksum_of(*savepoint_);
  facts.has_progress = earlier.checkpoint > (from.empty() ? 0 : note.first_checkpoint);
  facts.has_output_files = !committed_by(files_, writers_of(sink_names(subject_.plan), earlier.run.id)).empty();
  return facts;
}

void RunStart::choose_start() {
  const bool is_new = decision_ == Rerun::begin || decision_ == Rerun::refuse_to_add;
  if (decision_ == Rerun::refuse_damage) throw Error(*damage_);
  if (is_new && savepoint_error_) throw Error(*savepoint_error_);
  if (is_new && savepoint_) {
    if (is_done(savepoint_->manifest)) {
      throw_usage(subject_.flags.from + " is the end of a finished run, and holds no state to go on from");
    }
    verify_segments(storage_, *savepoint_);
  }
  if (const std::optional<Checkpoint>& source = is_new ? savepoint_ : earlier_) start_ = source->manifest;
  if (holds_work(start_)) {
    outcomes_ = foresee_restore(start_, subject_.states, start_.run.job_checksum != subject_.run.job_checksum,
                                job_facts(subject_.plan, subject_.is_script));
  }
  if (!is_new) note_ = earlier_note_.value_or(RunNote{});
}

bool RunStart::would_lose_records() const {
  const Plan& plan = subject_.plan;
  if (!earlier_) {
    // Only the job can tell what a damaged checkpoint may hold.
    return damage_ && (!can_read_again(plan) || has_sink(plan, SinkTraits::Effect::outside)) &&
           !storage_.list(folder_.checkpoints()).empty();
  }
  const Manifest& earlier = earlier_->manifest;
  const bool is_saved =
      savepoint_ && savepoint_->manifest.checkpoint == earlier.checkpoint &&
      (savepoint_->manifest.run.id == earlier.run.id || checksum_of(*savepoint_) == earlier.run.from_savepoint);
  if (!holds_work(earlier) || is_saved) return false;
  // The checksum also tells if an edit has taken out a source that cannot be read again.
  return holds_shipments(earlier) || !can_read_again(plan) || earlier.run.input_checksum != subject_.run.input_checksum;
}

std::vector<PartFile> RunStart::files_in_the_way() const {
  const Writers before = savepoint_ ? writers_up_to(savepoint_->manifest) : Writers{};
  std::vector<PartFile> files = files_;
  const std::set<std::string> replaced = replaced_folders(subject_.plan);
  std::erase_if(files, [&](const PartFile& file) {
    if (!file.name.is_hidden && replaced.contains(file.sink_folder)) return true;
    return file.name.writer.empty() || (savepoint_ && precedes(file.name, savepoint_->manifest, before));
  });
  return files;
}

std::string RunStart::announcement(bool is_rehearsal) const {
  std::string text = describe_decision();
  if (given_up_.empty()) return text;
  return text + (text.empty() ? "" : "; ") +
         (is_rehearsal ? "the last checkpoint would be set aside" : describe_set_aside(given_up_));
}

std::string RunStart::describe_decision() const {
  const RerunFlags& flags = subject_.flags;
  if (decision_ == Rerun::nothing_to_do) {
    const auto is_live = [](const Node& node) { return node.source && node.source->traits().live; };
    if (std::ranges::any_of(subject_.plan.nodes, is_live)) {
      return "nothing to do: this job has finished, and another run would repeat its output. To read what its sources "
             "hold by now, add --fresh";
    }
    return std::string("nothing to do: this job has finished on the same input") +
           (only_lacks_output_ ? ". To run it again, use --fresh --overwrite in place of --resume"
                               : ", and its output is still there. To run it again, add --fresh --overwrite");
  }
  if (decision_ == Rerun::resume) {
    return "resuming the unfinished run " +
           (start_.checkpoint == 0 ? "from its start"
                                   : "from checkpoint " + std::to_string(start_.checkpoint) + ", after " +
                                         format_count(start_.counters.records_in, "record")) +
           (flags.fresh ? ". --fresh began this very run, and starting over would repeat its output" : "");
  }
  if (decision_ != Rerun::begin) return "";
  if (savepoint_) {
    const std::string change = find_changed_input(savepoint_->manifest);
    return "starting from the savepoint " + flags.from + (change.empty() ? "" : "; note that " + change);
  }
  if (flags.resume) return "there is no unfinished run to resume, so a new one begins";
  return obstacle_.empty() || flags.fresh ? "" : "starting a new run, since " + obstacle_;
}

void RunStart::check() const {
  const bool has_from = !subject_.flags.from.empty();
  if (decision_ == Rerun::refuse_obstacle) {
    throw_usage("this job has an unfinished run, but " + obstacle_ + ". Go on from its checkpoint with --resume" +
                (has_from ? " in place of --from, or go back to the savepoint with --overwrite"
                          : ", or start over with --fresh"));
  }
  if (decision_ == Rerun::refuse_to_add) {
    const std::vector<PartFile> files = files_in_the_way();
    const PartFile& file = *std::ranges::find(files, false, [](const PartFile& part) { return part.name.is_hidden; });
    throw_usage((obstacle_.empty() ? "" : "this is a new run, since " + obstacle_ + ". ") + file.sink_folder +
                " already holds output " + (has_from ? "from beyond the savepoint" : "of an earlier run") +
                ", such as " + file.path + ". Add to it with --append, or replace it with --overwrite");
  }
  check_restore(subject_.plan, start_, outcomes_);
  check_replaced_folders();
  if (decision_ != Rerun::begin || !subject_.flags.overwrite) return;
  check_input_survives();
  check_earlier_rows_survive();
}

void RunStart::check_replaced_folders() const {
  for (const std::string& folder : replaced_folders(subject_.plan)) {
    if (decision_ == Rerun::begin && savepoint_) {
      throw_usage("INSERT OVERWRITE would remove from " + folder + " what was written before the savepoint; " +
                  "go on with --resume in place of --from, or use INSERT INTO");
    }
    for (const Node& node : subject_.plan.nodes) {
      for (const Split& split : node.splits) {
        if (!lies_in(split.whole(), folder) || !storage_.stat(split.whole())) continue;
        throw_usage("INSERT OVERWRITE would remove " + split.whole() +
                    ", which the job reads; write to another folder");
      }
    }
  }
}

Writers RunStart::doomed_writers() const {
  Writers doomed;
  for (const PartFile& file : files_in_the_way()) doomed.insert(file.name.writer);
  return doomed;
}

// A file that was open at a checkpoint gets the number of a later one, and nothing records which file it became.
void RunStart::check_earlier_rows_survive() const {
  if (!savepoint_) return;
  const Writers doomed = doomed_writers();
  for (const PreparedPart& part : missing_parts(storage_, subject_.plan, savepoint_->manifest)) {
    const std::optional<PartName> name = parse_part_name(part.hidden_name);
    if (!part.may_grow || !name || !doomed.contains(name->writer)) continue;
    throw_usage("--overwrite cannot rewind " + part.folder + " to " + subject_.flags.from +
                ": a file that was open then has been committed since, and holds earlier rows too. Choose a savepoint, "
                "use --append and accept repeated rows, or start over with --fresh --overwrite");
  }
}

void RunStart::check_input_survives() const {
  const Writers doomed = doomed_writers();
  for (const Node& node : subject_.plan.nodes) {
    for (const Split& split : node.splits) {
      const std::optional<PartName> name = parse_part_name(fs::path(split.whole()).filename().native());
      if (!name || !doomed.contains(name->writer)) continue;
      for (const std::string& folder : sink_folders(subject_.plan)) {
        if (!lies_in(split.whole(), folder)) continue;
        throw_usage("--overwrite would remove " + split.whole() + ", which the job reads; write to another folder");
      }
    }
  }
}

void RunStart::begin() {
  const bool is_lasting = subject_.plan.has_lasting_output();
  if (!given_up_.empty()) set_aside(storage_, folder_.checkpoints(), given_up_);
  if (is_lasting || earlier_note_) folder_.write_note({.is_replaced = true});

  std::vector<PartFile> unwanted = files_in_the_way();
  if (!subject_.flags.overwrite) {
    // Nobody will commit or discard what the replaced run has left hidden.
    const Writers replaced = earlier_ ? writers_of(sink_names(subject_.plan), earlier_->manifest.run.id) : Writers{};
    std::erase_if(unwanted, [&](auto& file) { return !file.name.is_hidden || !replaced.contains(file.name.writer); });
    if (earlier_ && !given_up_.empty()) leave_out_pending(unwanted, subject_.plan, earlier_->manifest);
  }
  remove_part_files(storage_, unwanted);
  if (!storage_.list(folder_.late_records()).empty()) {
    spdlog::info("the late records of an earlier run stay in {}", folder_.late_records());
  }

  std::string last_writer = savepoint_ ? savepoint_->manifest.run.id : "";
  for (const PartFile& file : files_) last_writer = std::max(last_writer, file.name.writer);

  start_.counters = {};
  // A final checkpoint stays one, of the job and the input that it was taken of: only its commits remain.
  start_.run = start_.run.finished ? RunInfo{.job = subject_.run.job,
                                             .job_checksum = start_.run.job_checksum,
                                             .input_checksum = start_.run.input_checksum,
                                             .finished = true}
                                   : subject_.run;
  start_.run.id = new_run_id(environment_, last_writer);
  const std::string checkpoints = folder_.checkpoints();
  if (!savepoint_ || canonical_path(savepoint_->folder) != canonical_path(checkpoints))
    storage_.remove_all(checkpoints);
  if (savepoint_) {
    start_.run.from_savepoint = checksum_of(*savepoint_);
    std::ranges::copy(writers_up_to(savepoint_->manifest), std::back_inserter(start_.run.earlier_writers));
    copy_segments(storage_, *savepoint_, checkpoints);
  }
  const CheckpointFolder published(environment_, checkpoints);
  if (is_lasting || savepoint_) published.publish(start_);
  note_ = {.begun_by_fresh = subject_.flags.fresh,
           .savepoint = absolute_path(subject_.flags.from),
           .first_checkpoint = start_.checkpoint};
  is_lasting ? folder_.write_note(note_) : folder_.remove_note();
  published.forget_older();  // last, since the savepoint may be one of them
}

}  // namespace weir
