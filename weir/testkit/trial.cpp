#include "weir/testkit/trial.hpp"

#include <cerrno>
#include <random>

#include <fmt/core.h>

#include "weir/core/text.hpp"
#include "weir/state/checkpoint_folder.hpp"
#include "weir/testkit/committed_files.hpp"
#include "weir/testkit/memory_spill_store.hpp"
#include "weir/testkit/simulated_storage.hpp"

namespace weir {
namespace {

class Runner {
 public:
  Runner(SimulatedJob& job, const Schedule& schedule, std::span<const Fault> faults)
      : job_(job),
        schedule_(schedule),
        faults_(faults),
        has_faults_(!faults.empty()),
        settings_(schedule.settings),
        random_(checksum("trial", schedule.seed)),
        storage_(random_(), &job.files()),
        world_(random_(), storage_, simulation_start) {
    world_.timing = schedule.timing;
    world_.on_reach = [this](std::string_view step) { pass(step, [&] { return fmt::format("at '{}'", step); }); };
    storage_.before_change([this](std::string_view action, const std::string& path) { before_change(action, path); });
  }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { kill(); }

  Trial run(std::uint64_t max_steps) {
    trial_.trace.push_back(schedule_.text());
    start_process();
    while (!trial_.error && !is_finished_) {
      if (steps_ - last_fault_ > max_steps) {
        hang("it is still running after " + format_count(max_steps, "step") + " without a fault");
      } else if (take_step()) {
        react();
      } else {
        hang("nothing is left that could wake it");
      }
    }
    kill();
    note(is_finished_ ? "the job has finished" : "the job cannot finish");
    if (is_finished_ && has_faults_) cut_power();
    trial_.rows = committed_->final_rows();
    if (is_finished_) trial_.violation = committed_->violation();
    return std::move(trial_);
  }

 private:
  void start_process() {
    is_dead_ = is_full_ = was_full_ = was_disturbed_ = false;
    trouble_until_ = 0;
    ended_.reset();
    restored_.reset();
    const std::shared_ptr<const Plan> plan = job_.plan(settings_, world_);
    if (!committed_) committed_.emplace(storage_, plan);
    note(fmt::format("a process starts at parallelism {}", settings_.parallelism));
    const auto make_spill_store = [this] {
      ++trial_.coverage["spill"];
      return make_memory_spill_store();
    };
    world_.start(
        {.plan = plan, .checkpoint_folder = folder_, .make_spill_store = make_spill_store, .faults = job_.planted()},
        [this](const JobEvent& event) { observe(event); });
  }

  /// Returns false if nothing can ever happen again.
  bool take_step() {
    constexpr std::uint64_t steps_per_pause = 128;
    ++steps_;
    pass(any_step, [] { return "between two steps"; });
    if (is_dead_) return true;
    world_.advance(random_() % steps_per_pause == 0 ? draw_duration(schedule_.longest_pause) : Duration::zero());
    storage_.set_error_rate(steps_ < trouble_until_ ? error_rate_ : 0);
    const bool has_stepped = world_.step();
    storage_.set_error_rate(0);
    if (has_stepped) return true;
    const std::optional<Instant> alarm = world_.next_alarm();
    if (alarm) world_.advance_to(*alarm);
    return alarm.has_value();
  }

  /// Does what the consumers and the operator of the job would.
  void react() {
    if (std::exchange(is_output_touched_, false)) committed_->look();
    if (is_dead_) return restart();
    if (std::exchange(restored_, std::nullopt).value_or(0) > 0) note_restore();
    if (!ended_) return;
    trial_.counters = ended_->counters;
    is_finished_ = ended_->how == JobEnded::How::finished;
    if (is_finished_) return;
    if (const std::optional<Error>& error = ended_->error) {
      note(std::string("the job fails: ") + error->what());
      const bool is_excused = was_full_ || (was_disturbed_ && error->kind() == ErrorKind::transient);
      if (!is_excused) return void(trial_.error = error);
    }
    if (!ended_->savepoint.empty()) {
      note("the job has stopped; only its savepoint is kept");
      ++trial_.coverage["restore from a savepoint"];
      is_own_change_ = true;
      storage_.remove_all(std::exchange(folder_, ended_->savepoint));
      is_own_change_ = false;
      loses_power_ = random_() % 2 == 0;
    }
    restart();
  }

  void restart() {
    kill();
    if (std::exchange(loses_power_, false)) cut_power();
    world_.advance(draw_duration(std::chrono::seconds{1}));
    if (std::exchange(settings_.parallelism, next_parallelism_) != next_parallelism_) ++trial_.coverage["rescale"];
    start_process();
  }

  void kill() {
    is_dead_ = true;
    world_.kill();
  }

  void cut_power() {
    committed_->look();
    note("writes that were not synced are lost");
    storage_.power_cut(random_());
    committed_->look_after_power_cut();
  }

  void observe(const JobEvent& event) {
    if (is_dead_) return;
    if (const auto* started = std::get_if<JobStarted>(&event)) restored_ = started->checkpoint;
    if (const auto* end = std::get_if<JobEnded>(&event)) ended_ = *end;
    if (std::holds_alternative<CheckpointDone>(event)) ++trial_.coverage["checkpoint"];
    if (const auto* restarting = std::get_if<JobRestarting>(&event)) {
      note(std::string("the job restarts: ") + restarting->cause.what());
    }
  }

  // A crash cannot stop the C++ code that is running, so that goes on to the end of its step without a disk.
  void before_change(std::string_view action, const std::string& path) {
    if (is_own_change_) return;
    pass(any_change, [&] { return fmt::format("just before it would {} {}", action, path); });
    if (is_dead_) throw_system("change " + path + " after the crash", EIO);
    if (is_full_ && steps_ < trouble_until_ && (action == "create" || action == "append to")) {
      throw_system(fmt::format("{} {}", action, path), ENOSPC);
    }
    const bool may_show = action == "rename" || path.find("/part-") != std::string::npos;
    is_output_touched_ = is_output_touched_ || (may_show && !path.starts_with(folder_));
  }

  template <class Describe>
  void pass(std::string_view occasion, const Describe& where) {
    if (is_dead_) return;
    auto counted = trial_.occasions.find(occasion);
    if (counted == trial_.occasions.end()) counted = trial_.occasions.emplace(occasion, 0).first;
    ++counted->second;
    if (faults_.empty() || faults_.front().occasion != occasion || skipped_++ < faults_.front().skipped) return;
    const Fault& fault = faults_.front();
    faults_ = faults_.subspan(1);
    skipped_ = 0;
    note(fmt::format("FAULT: {} {}", fault_name(fault.kind), where()));
    strike(fault);
  }

  void strike(const Fault& fault) {
    constexpr std::uint64_t longest_trouble = 64;
    ++trial_.coverage[fault_name(fault.kind)];
    last_fault_ = steps_;
    next_parallelism_ = fault.parallelism;
    was_disturbed_ = true;
    switch (fault.kind) {
      case Fault::Kind::power_cut: loses_power_ = true; [[fallthrough]];
      case Fault::Kind::crash:
        ++trial_.coverage["crash at '" + fault.occasion + "'"];
        is_dead_ = true;
        break;
      case Fault::Kind::disk_errors:
      case Fault::Kind::full_disk:
        is_full_ = fault.kind == Fault::Kind::full_disk;
        was_full_ = was_full_ || is_full_;
        trouble_until_ = steps_ + 1 + random_() % longest_trouble;
        error_rate_ = is_full_ ? 0 : 1 / static_cast<double>(1 + random_() % 4);
        storage_.set_error_rate(error_rate_);
        break;
      case Fault::Kind::stop:
        world_.request(RequestStop{fmt::format("{}/savepoint-{}", simulation_folder, steps_)});
        break;
    }
  }

  void note_restore() {
    const Manifest manifest = open_checkpoint(storage_, folder_).manifest;
    const std::uint64_t read = manifest.counters.records_in + manifest.counters.bad;
    note(fmt::format("it restores checkpoint {}, taken after {} of {}", manifest.checkpoint, format_count(read),
                     format_count(job_.records(), "record")));
    ++trial_.coverage["restore"];
    if (read > 0 && read < job_.records()) ++trial_.coverage["restore in the middle of the input"];
  }

  void hang(const std::string& sign) {
    constexpr int patience = 100'000;
    const auto status = std::make_shared<std::string>();
    faults_ = {};
    world_.request(RequestStatus{[status](const std::string& text) { *status = text; }});
    for (int step = 0; step < patience && status->empty() && world_.step(); ++step) continue;
    trial_.error = Error(ErrorKind::permanent, "the job hangs: " + sign + ". " + *status);
  }

  void note(const std::string& event) { trial_.trace.push_back(fmt::format("step {}: {}", steps_, event)); }
  Duration draw_duration(Duration most) { return Duration{random_() % (static_cast<std::uint64_t>(most.count()) + 1)}; }

  SimulatedJob& job_;
  const Schedule& schedule_;
  std::span<const Fault> faults_;  // still to come
  bool has_faults_;
  Settings settings_;
  std::mt19937_64 random_;
  SimulatedStorage storage_;
  SimulatedWorld world_;
  std::optional<CommittedFiles> committed_;
  std::string folder_ = std::string(simulation_folder) + "/checkpoints";
  Trial trial_;

  std::uint64_t steps_ = 0;
  std::uint64_t skipped_ = 0;
  std::uint64_t last_fault_ = 0;
  std::uint32_t next_parallelism_ = settings_.parallelism;
  bool is_finished_ = false;
  bool is_output_touched_ = false;
  bool is_own_change_ = false;

  // Of the current process.
  bool is_dead_ = false;
  bool loses_power_ = false;
  bool was_disturbed_ = false;
  bool is_full_ = false;
  bool was_full_ = false;
  double error_rate_ = 0;
  std::uint64_t trouble_until_ = 0;
  std::optional<std::uint64_t> restored_;
  std::optional<JobEnded> ended_;
};

}  // namespace

std::uint64_t Trial::row_count() const {
  std::uint64_t count = 0;
  for (const auto& [sink, lines] : rows) count += lines.size();
  return count;
}

Trial run_trial(SimulatedJob& job, const Schedule& schedule, std::span<const Fault> faults, std::uint64_t max_steps) {
  return Runner(job, schedule, faults).run(max_steps);
}

}  // namespace weir
