#include "weir/node/client/cluster_commands.hpp"

#include <algorithm>
#include <thread>

#include "weir/core/path.hpp"
#include "weir/core/status_line.hpp"
#include "weir/node/client/cluster_client.hpp"
#include "weir/node/client/job_news.hpp"
#include "weir/node/client/job_text.hpp"
#include "weir/node/client/packaging.hpp"
#include "weir/node/rest/reply_json.hpp"

namespace weir {
namespace {

using Action = Operation::Kind;

class ListCommand final : public Command {
 public:
  void declare(Parameters& parameters) override { cluster_.declare(parameters); }

  int execute() override {
    const ClusterView view{.jobs = ClusterClient(cluster_).jobs()};
    print_clear_of_status_line(cluster_.json ? jobs_overview_json(view) : job_table(view.jobs));
    return exit_done;
  }

 private:
  ClusterOptions cluster_;
};

class JobCommand : public Command {
 public:
  void declare(Parameters& parameters) override {
    parameters.text("ID", "TEXT", "The job's id, the start of it, or the job's name", job_);
    cluster_.declare(parameters);
  }

 protected:
  std::string job_;
  ClusterOptions cluster_;
};

class StatusCommand final : public JobCommand {
 public:
  int execute() override {
    ClusterClient client(cluster_);
    const JobView job = client.job(client.find_job(job_));
    print_clear_of_status_line(cluster_.json ? job_json(job) : describe_job(job));
    return exit_done;
  }
};

/// Asks for an operation, and waits for its outcome.
class OperationCommand final : public JobCommand {
 public:
  OperationCommand(Action kind, const char* result) : kind_(kind), result_(result) {}

  void declare(Parameters& parameters) override {
    if (kind_ == Action::stop_transmission) parameters.text("ACTION", "stop|start", "What to do", verb_);
    JobCommand::declare(parameters);
    if (kind_ == Action::cancel || kind_ == Action::stop_transmission) return;
    if (kind_ == Action::rescale) {
      return parameters.number("-p,--parallelism", "The new parallelism", parallelism_, {});
    }
    parameters.text("--savepoint-dir", "DIR", "The folder that gets the new savepoint as a subfolder", folder_);
    if (kind_ == Action::stop) parameters.flag("--drain", "End the input first, so that every window fires", drain_);
    if (kind_ == Action::upgrade) {
      new_job_.declare(parameters, "Subtasks for each operator (default: as before)");
      parameters.flag("--allow-dropped-state", "Upgrade even if some state no longer fits", allow_dropped_state_);
    }
  }

  int execute() override {
    if (verb_ == "start") {
      kind_ = Action::start_transmission;
      result_ = "is transmitting";
    } else if (!verb_.empty() && verb_ != "stop") {
      throw_usage("weir transmission takes stop or start, not '" + verb_ + "'");
    }
    Operation operation = prepare();
    const std::string operation_id = operation.id;
    ClusterClient client(cluster_);
    const std::string job = client.find_job(job_);
    client.operate(job, std::move(operation));
    const OperationOutcome outcome = wait_for(client, job, operation_id);

    for (const std::string& notice : outcome.notices) news_.say(notice);
    const int status = outcome.failure ? news_.fail(*outcome.failure) : exit_done;
    if (!outcome.failure) news_.say("job " + job + " " + result_);
    if (cluster_.json) {
      print_clear_of_status_line(outcome_json(outcome));
    } else if (!outcome.savepoint.empty()) {
      print_clear_of_status_line(outcome.savepoint + "\n");
    }
    return status;
  }

 private:
  Operation prepare() const {
    Operation operation{draw_id(), drain_ ? Action::drain : kind_, absolute_path(folder_)};
    if (kind_ == Action::rescale) {
      if (parallelism_.value_or(0) < 1 || *parallelism_ > max_parallelism) {
        throw_usage("weir rescale needs -p N, from 1 to " + std::to_string(max_parallelism));
      }
      operation.parallelism = static_cast<std::uint32_t>(*parallelism_);
    } else if (kind_ == Action::upgrade) {
      operation.keeps_arguments = new_job_.arguments.empty();
      operation.package = operation.keeps_arguments ? package_library(new_job_, allow_dropped_state_)
                                                    : package_job(new_job_, allow_dropped_state_);
    }
    return operation;
  }

  OperationOutcome wait_for(ClusterClient& client, const std::string& job_id, const std::string& operation_id) {
    for (const Instant began = std::chrono::steady_clock::now();; std::this_thread::sleep_for(polling_pause(began))) {
      const JobView job = client.job(job_id);
      const auto outcome = std::ranges::find(job.operations, operation_id, &OperationOutcome::id);
      if (outcome != job.operations.end() && outcome->is_done) return *outcome;
      if (outcome == job.operations.end() && has_ended(job.state)) {
        if (kind_ == Action::cancel && job.state == JobState::cancelled) return {operation_id, true};
        throw_permanent(std::string("the job has ended as ") + state_name(job.state) + "; see weir status " + job_id);
      }
      news_.mention_wait(job);
    }
  }

  Action kind_;
  const char* result_;
  std::string verb_;
  std::string folder_;
  bool drain_ = false;
  std::optional<std::uint64_t> parallelism_;
  JobOptions new_job_;
  bool allow_dropped_state_ = false;
  JobNews news_{false};
};

std::unique_ptr<Command> operation(Action kind, const char* result) {
  return std::make_unique<OperationCommand>(kind, result);
}

}  // namespace

std::unique_ptr<Command> make_list_command() { return std::make_unique<ListCommand>(); }
std::unique_ptr<Command> make_status_command() { return std::make_unique<StatusCommand>(); }
std::unique_ptr<Command> make_stop_command() { return operation(Action::stop, "has stopped"); }
std::unique_ptr<Command> make_cancel_command() { return operation(Action::cancel, "is cancelled"); }
std::unique_ptr<Command> make_savepoint_command() { return operation(Action::savepoint, "has written a savepoint"); }
std::unique_ptr<Command> make_rescale_command() { return operation(Action::rescale, "is rescaled"); }
std::unique_ptr<Command> make_upgrade_command() { return operation(Action::upgrade, "is upgraded"); }
std::unique_ptr<Command> make_transmission_command() {
  return operation(Action::stop_transmission, "has stopped transmitting");
}

}  // namespace weir
