#include "weir/node/run_command.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "weir/core/descriptor.hpp"
#include "weir/node/client/cluster_run.hpp"
#include "weir/node/client/packaging.hpp"
#include "weir/node/embedded_run.hpp"
#include "weir/node/run_text.hpp"

namespace weir {
namespace {

/// Whether it is a script that only shows results, and nobody has asked for its state.
bool only_selects(const RunOptions& options, const LoadedJob& job) {
  const bool wants_state = options.rerun.resume || !options.rerun.from.empty() || !options.savepoint.empty() ||
                           !job.settings().savepoint_folder.empty();
  return is_script(job.path()) && !wants_state && !options.dry_run && job.only_shows_results();
}

class RunCommand final : public Command {
 public:
  void declare(Parameters& parameters) override {
    RerunFlags& rerun = options_.rerun;
    options_.job.declare(parameters);
    parameters.flag("--resume", "Go on with the unfinished run, even if the job or its input has changed",
                    rerun.resume);
    parameters.flag("--fresh", "Give up the earlier run and start over", rerun.fresh);
    parameters.text("--from", "SAVEPOINT", "Start from this savepoint", rerun.from);
    parameters.exclusive({"--resume", "--fresh", "--from"});
    parameters.flag("--append", "Let a new run add to the files of an earlier one", rerun.append);
    parameters.flag("--overwrite", "Let a new run remove the files of an earlier one", rerun.overwrite);
    parameters.exclusive({"--append", "--overwrite"});
    parameters.flag("--allow-dropped-state", "Restore even if some state no longer fits the job",
                    options_.allow_dropped_state);
    parameters.flag("--dry-run", "List the state that is kept, new and dropped, and change nothing", options_.dry_run);
    parameters.text("--savepoint", "DIR", "A new or empty folder for the savepoint of Ctrl-C or SIGTERM",
                    options_.savepoint);
    parameters.text("--report", "FILE", "Write the run's figures as JSON at exit", options_.report);
    parameters.text("--http", "HOST:PORT", "Serve the dashboard, metrics and REST API while the job runs",
                    options_.http);
    options_.cluster.declare(parameters, "Run on the cluster with these JobManagers, instead of in this process");
    parameters.flag("--detach", "With --cluster: print the job's id, and leave it running", options_.detach);
  }

  int execute() override {
    const ClusterOptions& cluster = options_.cluster;
    if (!cluster.urls.empty()) {
      if (options_.dry_run) throw_usage("--dry-run does not work with --cluster; weir upgrade checks the state itself");
      if (!options_.http.empty()) throw_usage("--http does not work with --cluster, whose URL has the dashboard");
      if (!options_.report.empty()) throw_usage("--report does not work with --cluster; use weir status --json");
      if (!options_.savepoint.empty()) {
        throw_usage("--savepoint does not work with --cluster; use -D execution.checkpointing.savepoint-dir=DIR");
      }
    } else if (options_.detach || cluster.json || (!cluster.certificates.empty() && options_.http.empty())) {
      throw_usage("--detach, --json and --certificates need --cluster; without it the job runs in this process");
    }
    configure_log(options_.job.log_settings());
    const LoadedJob job(options_.job);
    configure_log(job.settings().log);
    if (cluster.urls.empty()) set_logged_job(job.name());
    // With --detach, the job's id is the only result.
    write_all(options_.detach ? STDERR_FILENO : STDOUT_FILENO, job.shown(), "the standard output");
    if (job.has_nothing_to_run()) {
      if (job.shown().empty()) spdlog::info("nothing to do: {} has no INSERT or SELECT", options_.job.path);
      return exit_done;
    }
    if (!cluster.urls.empty()) {
      return run_on_cluster(cluster, package_job(job, options_.job, options_.allow_dropped_state), options_.rerun,
                            options_.detach);
    }
    return only_selects(options_, job) ? run_one_off(options_, job) : run_embedded(options_, job);
  }

 private:
  RunOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

int run_once(const LoadedJob& job) {
  return job.has_nothing_to_run() ? exit_done : run_one_off({.rerun = {.append = true}}, job);
}

int exit_status_of(FunctionRef<int()> work) {
  try {
    return work();
  } catch (...) {
    const Error error = current_error();
    if (is_closed_output(error)) return exit_done;
    spdlog::error("{}", error.what());
    return error.kind() == ErrorKind::usage ? exit_usage : exit_failed;
  }
}

}  // namespace weir
