#include "weir/node/run_command.hpp"

#include <filesystem>

#include <unistd.h>

#include "weir/actors/embedded_job.hpp"
#include "weir/actors/operator_chain.hpp"
#include "weir/node/inbox.hpp"
#include "weir/node/loaded_job.hpp"
#include "weir/node/run_folder.hpp"
#include "weir/node/run_monitor.hpp"

namespace weir {
namespace {

class RunCommand final : public Command {
 public:
  void declare(Parameters& parameters) override {
    options_.declare(parameters);
    parameters.text("--savepoint", "DIR", "Where Ctrl-C or SIGTERM puts the savepoint", savepoint_);
    parameters.text("--report", "FILE", "Write the run's figures as JSON at exit", report_);
  }

  int execute() override {
    const std::unique_ptr<Environment> environment = make_system_environment();
    const LoadedJob job(options_);
    RunFolder folder(*environment, job.settings().checkpoint_folder,
                     {job.path(), job.arguments(), std::filesystem::current_path()});
    const auto plan = std::make_shared<const Plan>(job.plan(job.settings(), *environment, folder.late_records()));
    declared_states(*plan, *environment);
    folder.lock();
    folder.forget_run();
    if (savepoint_.empty()) {
      savepoint_ = folder.savepoints() + "/" + savepoint_name(environment->now(), environment->random());
    }
    const std::string spill = plan->settings.spill_folder.empty() ? folder.path() : plan->settings.spill_folder;

    Inbox inbox;
    RunMonitor monitor({.late_folder = folder.late_records(),
                        .keeps_checkpoints = !report_.empty(),
                        .shows_progress = ::isatty(STDERR_FILENO) != 0});
    EmbeddedJob running({plan, folder.checkpoints(), {.job = job.name()}, [spill] { return make_lmdb_store(spill); }},
                        *environment, [&](const JobEvent& event) { inbox.post(event); });
    while (true) {
      const auto news = inbox.next(std::chrono::milliseconds{500});
      monitor.refresh();
      if (const auto* signal = std::get_if<Interrupted>(&news)) {
        running.request(signal->count == 1 ? JobRequest(RequestStop{savepoint_}) : RequestCancel{});
      }
      const auto* event = std::get_if<JobEvent>(&news);
      if (event == nullptr) continue;
      monitor.on_event(*event);
      const auto* ended = std::get_if<JobEnded>(event);
      if (ended == nullptr) continue;
      if (!report_.empty()) environment->storage().create(report_)->append(to_json(monitor.report()));
      if (!plan->has_lasting_output()) folder.forget_run();
      folder.remove_if_unused();
      const int status = ended->how <= JobEnded::How::stopped ? exit_done : exit_failed;
      ended->error ? monitor.say(ended->error->what())
                   : monitor.summarize(ended->how == JobEnded::How::finished ? "finished" : "stopped");
      if (!ended->savepoint.empty()) monitor.say("the savepoint is in " + ended->savepoint);
      exit_soon(status);
      return status;
    }
  }

 private:
  JobOptions options_;
  std::string savepoint_;
  std::string report_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace weir
