#include "weir/node/embedded_run.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "weir/actors/operator_chain.hpp"
#include "weir/cluster/diagnosis.hpp"
#include "weir/connectors/remote/routing_storage.hpp"
#include "weir/core/path.hpp"
#include "weir/core/text.hpp"
#include "weir/node/attended_run.hpp"
#include "weir/node/given_up.hpp"
#include "weir/node/guarded_files.hpp"
#include "weir/node/output_record.hpp"
#include "weir/node/run_start.hpp"
#include "weir/node/savepoint_target.hpp"
#include "weir/node/server/node_config.hpp"
#include "weir/state/checkpoint_folder.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using How = JobEnded::How;

/// It is too late to find out when the job is being stopped.
void check_can_hold_savepoints(Storage& storage, const std::string& folder) {
  if (is_url(folder)) return void(storage.stat(folder));
  fs::path existing = fs::absolute(folder);
  while (!local_storage().stat(existing)) existing = existing.parent_path();
  if (::access((existing / ".").c_str(), W_OK) != 0) {
    throw_usage("cannot write a savepoint to " + folder + ": " + std::generic_category().message(errno));
  }
}

bool streams_a_pipe(const Plan& plan) {
  return !plan.batch_mode && std::ranges::any_of(plan.nodes, [](const Node& node) {
    return node.source && !node.source->traits().replayable;
  });
}

Plan plan_run(const RunOptions& options, const LoadedJob& job, Environment& environment, const RunFolder& folder) {
  Settings settings = job.settings();
  settings.allow_dropped_state = settings.allow_dropped_state || options.allow_dropped_state;
  if (settings.spill_folder.empty()) settings.spill_folder = folder.local_path();
  return job.plan(settings, environment, folder.late_records());
}

RunIdentity identity_of(const RunOptions& options, const LoadedJob& job) {
  RunIdentity identity{job.path(), job.arguments(), fs::current_path()};
  if (options.one_off) identity.arguments.push_back("--one-off=" + std::to_string(*options.one_off));
  return identity;
}

class Run {
 public:
  Run(const RunOptions& options, const LoadedJob& job)
      : options_(options),
        environment_(make_routing_environment(job.settings().stores)),
        job_(job),
        folder_(*environment_, job_.settings().checkpoint_folder, identity_of(options, job)),
        plan_(std::make_shared<const Plan>(plan_run(options, job_, *environment_, folder_))),
        states_(declared_states(*plan_, *environment_)),
        info_{.job = job_.name(),
              .job_checksum = job_.code_checksum(),
              .input_checksum = input_checksum(*plan_, *environment_)} {}

  void rehearse() {
    const RunStart start = look();
    std::string lines;
    for (const StateOutcome& outcome : start.outcomes()) lines += describe(outcome) + "\n";
    if (start.decision() == Rerun::begin && start.outcomes().empty()) {
      for (const StateDescription& state : states_) {
        lines += describe({StateOutcome::Kind::added, state.owner + ": " + state.name}) + "\n";
      }
    }
    environment_->print(lines);
    check(start);
    const std::string announcement = start.announcement(true);
    spdlog::info("dry run: {}", announcement.empty() ? "starting a new run" : announcement);
  }

  /// Throws LockHeld if the same run is under way.
  void lock() {
    folder_.lock();
    if (!options_.one_off) return;
    // Nothing is known of a statement that was killed here, but that its output was meant to last.
    give_up(folder_.has_note());
  }

  int execute() {
    folder_.lock_sinks(sink_folders(*plan_));
    const Instant began = environment_->steady_now();
    RunStart start = look();
    check(start);
    if (!options_.report.empty()) report_ = Descriptor::open(options_.report, O_WRONLY | O_CREAT | O_TRUNC);
    if (!options_.http.empty())
      server_ = std::make_unique<RestServer>(rest_settings_of_run(options_.http, options_.cluster.certificates));
    announce(start);
    if (start.decision() == Rerun::begin) start.begin();

    const Manifest& first = start.manifest();
    OutputRecord outputs(
        *environment_, folder_,
        {sink_folders(*plan_), writers_of(sink_names(*plan_), first.run.id), plan_->has_lasting_output()},
        start.note());
    if (start.decision() == Rerun::nothing_to_do) {
      write_report({.counters = first.counters});
      outputs.close(true);
      return exit_done;
    }
    RunMonitor monitor({.late_folder = folder_.late_records(),
                        .may_hold_late_files = !environment_->storage().list(folder_.late_records()).empty(),
                        .at_start = first.counters,
                        .restore_preparation = environment_->steady_now() - began,
                        .keeps_checkpoints = !options_.report.empty(),
                        .shows_progress = ::isatty(STDERR_FILENO) != 0,
                        .streams_a_pipe = streams_a_pipe(*plan_)});
    return attend(first, monitor, outputs);
  }

 private:
  bool is_mere_query() const { return options_.one_off && !plan_->has_lasting_output(); }

  RunStart look() const {
    return {*environment_, folder_, {*plan_, states_, info_, options_.rerun, is_script(job_.path())}};
  }

  void check(const RunStart& start) const {
    start.check();
    if (start.decision() == Rerun::nothing_to_do) return;
    const std::string& chosen = options_.savepoint.empty() ? plan_->settings.savepoint_folder : options_.savepoint;
    if (!chosen.empty()) check_can_hold_savepoints(environment_->storage(), chosen);
    if (options_.savepoint.empty()) return;
    const std::string run = start.decision() == Rerun::resume ? start.manifest().run.id : "";
    SavepointTarget(environment_->storage(), chosen, run).check();
  }

  static void announce(const RunStart& start) {
    if (const std::string text = start.announcement(); !text.empty()) spdlog::info("{}", text);
    for (const StateOutcome& outcome : start.outcomes()) {
      if (!outcome.reason.empty()) spdlog::info("{}", describe(outcome));
    }
  }

  int attend(const Manifest& first, RunMonitor& monitor, OutputRecord& outputs) {
    const std::string& run_id = first.run.id;
    EmbeddedSpec spec{plan_, folder_.checkpoints(), info_, true};
    spec.run.id = run_id;
    spec.make_spill_store = [folder = plan_->settings.spill_folder] { return make_lmdb_store(folder); };
    spec.list_outputs = [&outputs](const std::string& /*run*/) { return outputs.list(); };
    SavepointTarget target(environment_->storage(), options_.savepoint, run_id);
    const std::function<std::string()> savepoint = [&] { return new_savepoint_folder(target, monitor); };
    RunView view({.name = job_.name(),
                  .counters = first.counters,
                  .checkpoint_folder = folder_.checkpoints(),
                  .late_folder = folder_.late_records()},
                 *environment_, usual_savepoint_folder());
    AttendedRun run(std::move(spec), *environment_, monitor, is_mere_query() ? nullptr : savepoint, view,
                    std::move(server_));
    const JobEnded outcome = run.wait([&] { attempt(monitor, [&] { outputs.update_if_cheap(); }); });

    int status = tell(outcome, monitor);
    if (outcome.how == How::finished) {
      for (const Finding& finding : explain_empty_result(view.last_seen())) monitor.say(printable(finding.text));
    }
    if (!attempt(monitor, [&] { write_report(monitor.report()); })) status = exit_failed;
    attempt(monitor, [&] { target.release(!outcome.savepoint.empty()); });
    attempt(monitor, [&] { tidy_up(outcome, outputs); });
    run.leave(status);
    return status;
  }

  /// For work whose failure must not take the job's own outcome with it.
  static bool attempt(RunMonitor& monitor, FunctionRef<void()> work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      monitor.say(error.what(), spdlog::level::err);
      return false;
    }
  }

  std::string new_savepoint_folder(SavepointTarget& target, RunMonitor& monitor) const {
    // If something else has come to be in the chosen folder, the savepoint goes to the usual place.
    if (!options_.savepoint.empty() && attempt(monitor, [&] { target.claim(); })) return options_.savepoint;
    return fs::path(usual_savepoint_folder()) / savepoint_name(environment_->now(), environment_->random());
  }

  std::string usual_savepoint_folder() const {
    return plan_->settings.savepoint_folder.empty() ? folder_.savepoints() : plan_->settings.savepoint_folder;
  }

  /// Returns the exit status.
  int tell(const JobEnded& outcome, RunMonitor& monitor) const {
    const bool is_lasting = plan_->has_lasting_output();
    if (outcome.error) {
      // Files that are left incomplete are a failure, whoever stopped reading.
      if (is_closed_output(*outcome.error) && !is_lasting) return exit_done;
      monitor.mention_saved_late_records();
      monitor.say(outcome.error->what(), spdlog::level::err);
      return outcome.error->kind() == ErrorKind::usage ? exit_usage : exit_failed;
    }
    if (outcome.how == How::cancelled) {
      monitor.summarize("cancelled");
      if (is_lasting && !options_.one_off) monitor.mention_no_savepoint();
      return is_mere_query() ? exit_done : exit_failed;
    }
    monitor.summarize(outcome.how == How::finished ? "finished" : "stopped");
    if (outcome.how == How::stopped && !options_.one_off) monitor.mention_savepoint(outcome.savepoint);
    return exit_done;
  }

  void write_report(const RunReport& report) const {
    if (!options_.report.empty()) write_all(report_.get(), to_json(report), options_.report);
  }

  void tidy_up(const JobEnded& outcome, OutputRecord& outputs) const {
    if (options_.one_off) {
      if (outcome.how == How::stopped && plan_->settings.savepoint_folder.empty())
        environment_->storage().remove_all(folder_.savepoints());
      return give_up(would_lose_records());
    }
    if (outcome.how == How::stopped) {
      folder_.prune_savepoints();
    } else if (!plan_->has_lasting_output()) {
      folder_.forget_run();
    }
    outputs.close(outcome.how == How::finished);
  }

  bool would_lose_records() const {
    if (!plan_->has_lasting_output()) return false;
    const std::optional<Checkpoint> latest = CheckpointFolder(*environment_, folder_.checkpoints()).load();
    return latest && holds_work(latest->manifest) && (!can_read_again(*plan_) || holds_shipments(latest->manifest));
  }

  void give_up(bool keeps_checkpoint) const {
    if (keeps_checkpoint) {
      const std::string savepoint = folder_.draw_given_up(*environment_);
      set_aside(environment_->storage(), folder_.checkpoints(), savepoint);
      spdlog::info("{}", describe_set_aside(savepoint));
    }
    folder_.forget_run();
  }

  const RunOptions& options_;
  std::unique_ptr<Environment> environment_;
  const LoadedJob& job_;
  RunFolder folder_;
  std::shared_ptr<const Plan> plan_;
  std::vector<StateDescription> states_;
  RunInfo info_;
  Descriptor report_;
  std::unique_ptr<RestServer> server_;
};

}  // namespace

int run_embedded(const RunOptions& options, const LoadedJob& job) {
  Run run(options, job);
  if (options.dry_run) return run.rehearse(), exit_done;
  run.lock();
  return run.execute();
}

int run_one_off(RunOptions options, const LoadedJob& job) {
  for (options.one_off = 0;; ++*options.one_off) {
    Run run(options, job);
    try {
      run.lock();
    } catch (const LockHeld&) {
      continue;
    }
    return run.execute();
  }
}

}  // namespace weir
