#include "weir/node/yarn/yarn_command.hpp"

#include <spdlog/spdlog.h>

#include "weir/core/error.hpp"
#include "weir/core/status_line.hpp"
#include "weir/core/text.hpp"
#include "weir/node/client/cluster_client.hpp"
#include "weir/node/run_command.hpp"
#include "weir/node/run_text.hpp"
#include "weir/node/yarn/launcher.hpp"
#include "weir/node/yarn/portable_weir.hpp"
#include "weir/node/yarn/session_request.hpp"

namespace weir::yarn {
namespace {

/// The launcher's answer about a session that runs.
struct Whereabouts {
  explicit Whereabouts(const std::string& answer) {
    const std::vector<std::string> words = split_list(answer, ' ');
    id = words.at(0);
    cluster = {.urls = words.at(1), .certificates = local_folder() + "/" + id};
  }

  std::string id;
  ClusterOptions cluster;
};

int announce(const Launcher::Outcome& outcome) {
  if (outcome.status != exit_done) return outcome.status;
  const auto [id, cluster] = Whereabouts(outcome.output);
  spdlog::info(
      "{} is ready. To run a job on it, and to end it:\n  weir run JOB --cluster {} --certificates {}\n"
      "  weir yarn-session --stop {}",
      id, cluster.urls, shell_quoted(cluster.certificates), id);
  print_clear_of_status_line(cluster.urls + "\n");
  return exit_done;
}

/// So that each commits its output, and leaves no transaction open.
void stop_running_jobs(const ClusterOptions& cluster) {
  ClusterClient client(cluster);
  for (const JobView& job : client.jobs()) {
    if (job.state != JobState::running) continue;
    const int status = exit_status_of([&] {
      return run_command_line({"stop", job.id, "--cluster", cluster.urls, "--certificates", cluster.certificates});
    });
    if (status != exit_done && !has_ended(client.job(job.id).state)) throw_permanent("job " + job.id + " did not stop");
  }
}

class SessionCommand final : public Command {
 public:
  void declare(Parameters& parameters) override {
    start_.declare(parameters);
    parameters.flag("--list", "List your sessions", lists_);
    parameters.text("--attach", "ID", "Print a session's URL, and fetch its certificate and token", attached_);
    parameters.text("--stop", "ID", "Stop a session's jobs with savepoints, end it, and remove its files", stopped_);
    parameters.flag("--now", "With --stop: write no savepoints", stops_now_);
    const std::vector<std::string> actions{"--list", "--attach", "--stop"};
    parameters.exclusive(actions);
    parameters.apart(actions, SessionFlags::only_for_start());
  }

  int execute() override {
    if (stops_now_ && stopped_.empty()) throw_usage("--now goes with --stop ID");
    if (lists_) return list();
    if (!stopped_.empty()) return stop();
    if (!attached_.empty()) {
      const Options request{{"id", attached_}, timeout()};
      return announce(Launcher().run("attach", request));
    }
    return start();
  }

 private:
  int start() const {
    SessionRequest request = read_request(start_);
    request.facts.push_back(timeout());
    const Launcher launcher;
    Shipment shipment = launcher.own_files();
    add_portable_weir(shipment);
    shipment.add_bytes("options.yaml", request.node_options);
    for (const auto& [name, path] : shipment.files()) request.facts.emplace_back("file:" + name, path);
    return announce(launcher.run("start", request.facts));
  }

  int list() const {
    const Launcher::Outcome outcome = Launcher().run("list", {timeout()});
    print_clear_of_status_line(outcome.output);
    return outcome.status;
  }

  int stop() const {
    const Options request{{"id", stopped_}, timeout()};
    const Launcher launcher;
    if (!stops_now_) {
      const Launcher::Outcome found = launcher.run("locate", request);
      if (found.status != exit_done) return found.status;
      try {
        if (!found.output.empty()) stop_running_jobs(Whereabouts(found.output).cluster);
      } catch (const Error& error) {
        throw_permanent(std::string(error.what()) + ". The session goes on; --now ends it without savepoints");
      }
    }
    return launcher.run("stop", request).status;
  }

  Options::value_type timeout() const { return {"timeout-ms", std::to_string(start_.timeout().count())}; }

  SessionFlags start_;
  bool lists_ = false;
  std::string attached_;
  std::string stopped_;
  bool stops_now_ = false;
};

}  // namespace

std::unique_ptr<Command> make_session_command() { return std::make_unique<SessionCommand>(); }

}  // namespace weir::yarn
