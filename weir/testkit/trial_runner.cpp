#include "weir/testkit/trial_runner.hpp"

#include <cerrno>

#include <fmt/core.h>

#include "weir/core/text.hpp"
#include "weir/testkit/memory_spill_store.hpp"

namespace weir {

TrialRunner::TrialRunner(SimulatedJob& job, const Schedule& schedule, std::span<const SimulatedFault> faults,
                         std::uint64_t max_steps)
    : job_(job),
      schedule_(schedule),
      faults_(faults),
      random_(checksum("trial", schedule.seed)),
      storage_(random_(), &job.files()),
      world_(random_(), storage_, simulation_start),
      has_faults_(!faults.empty()),
      max_steps_(max_steps),
      committed_(storage_, job.plan(schedule.settings, world_)) {
  world_.timing = schedule.timing;
  world_.on_reach = [this](std::string_view step) { pass(step, [&] { return fmt::format("at '{}'", step); }); };
  storage_.before_change([this](std::string_view action, const std::string& path) {
    if (!is_own_change_) before_change(action, path);
  });
}

Trial TrialRunner::run() {
  trial_.trace.push_back(schedule_.text());
  start();
  while (!trial_.error && !is_finished_) take_turn();
  kill();
  note(is_finished_ ? "the job has finished" : "the job cannot finish");
  if (is_finished_ && has_faults_) cut_power();
  trial_.rows = committed_.final_rows();
  trial_.undone_changes = committed_.undone_changes();
  if (is_finished_ && trial_.violation.empty()) trial_.violation = committed_.violation();
  return std::move(trial_);
}

void TrialRunner::take_turn() {
  if (steps_ - last_fault_ > max_steps_) {
    return hang("it is still running after " + format_count(max_steps_, "step") + " without a fault");
  }
  if (!take_step()) return hang("nothing is left that could wake it");
  if (std::exchange(is_output_touched_, false)) committed_.look();
  react();
}

bool TrialRunner::take_step() {
  constexpr std::uint64_t steps_per_pause = 128;
  ++steps_;
  pass(any_step, []() -> std::string { return "between two steps"; });
  if (is_dead()) return true;
  world_.advance(random_() % steps_per_pause == 0 ? draw_duration(schedule_.longest_pause) : Duration::zero());
  storage_.set_error_rate(steps_ < trouble_until_ ? error_rate_ : 0);
  const bool has_stepped = world_.step();
  storage_.set_error_rate(0);
  if (has_stepped) return true;
  const std::optional<Instant> alarm = world_.next_alarm();
  if (alarm) world_.advance_to(*alarm);
  return alarm.has_value();
}

// A crash cannot stop the C++ code that is running, so that goes on to the end of its step without a disk.
void TrialRunner::before_change(std::string_view action, const std::string& path) {
  pass(any_change, [&] { return fmt::format("just before it would {} {}", action, path); });
  if (is_dead()) throw_system("change " + path + " after the crash", EIO);
  if (is_full_ && steps_ < trouble_until_ && (action == "create" || action == "append to")) {
    throw_system(fmt::format("{} {}", action, path), ENOSPC);
  }
  const bool may_show = action == "rename" || path.find("/part-") != std::string::npos;
  is_output_touched_ = is_output_touched_ || (may_show && !path.starts_with(folder_));
}

void TrialRunner::pass(std::string_view occasion, FunctionRef<std::string()> where) {
  if (is_dead()) return;
  auto counted = trial_.occasions.find(occasion);
  if (counted == trial_.occasions.end()) counted = trial_.occasions.emplace(occasion, 0).first;
  ++counted->second;
  if (faults_.empty() || faults_.front().occasion != occasion || skipped_++ < faults_.front().skipped) return;
  const SimulatedFault& fault = faults_.front();
  faults_ = faults_.subspan(1);
  skipped_ = 0;
  note(fmt::format("FAULT: {} {}", fault_name(fault.kind), where()));
  ++trial_.coverage[fault_name(fault.kind)];
  last_fault_ = steps_;
  strike(fault);
}

void TrialRunner::trouble_disk(SimulatedFault::Kind kind) {
  constexpr std::uint64_t longest_trouble = 64;
  is_full_ = kind == SimulatedFault::Kind::full_disk;
  was_full_ = was_full_ || is_full_;
  trouble_until_ = steps_ + 1 + random_() % longest_trouble;
  error_rate_ = is_full_ ? 0 : 1 / static_cast<double>(1 + random_() % 4);
  storage_.set_error_rate(error_rate_);
}

void TrialRunner::cut_power() {
  committed_.look();
  note("writes that were not synced are lost");
  storage_.power_cut(random_());
  committed_.look_after_power_cut();
}

void TrialRunner::change_disk(FunctionRef<void()> change) {
  storage_.set_error_rate(0);
  is_own_change_ = true;
  change();
  is_own_change_ = false;
}

SpillStoreFactory TrialRunner::counted_spill_stores() {
  return [this] {
    ++trial_.coverage["spill"];
    return make_memory_spill_store();
  };
}

void TrialRunner::note_restore(const Manifest& manifest) {
  const std::uint64_t read = manifest.counters.records_in + manifest.counters.bad;
  note(fmt::format("it restores checkpoint {}, taken after {} of {}", manifest.checkpoint, format_count(read),
                   format_count(job_.records(), "record")));
  ++trial_.coverage["restore"];
  if (read > 0 && read < job_.records()) ++trial_.coverage["restore in the middle of the input"];
}

void TrialRunner::hang(const std::string& sign) {
  faults_ = {};
  trial_.error = Error(ErrorKind::permanent, "the job hangs: " + sign + ". " + status());
}

void TrialRunner::note(const std::string& event) { trial_.trace.push_back(fmt::format("step {}: {}", steps_, event)); }

}  // namespace weir
