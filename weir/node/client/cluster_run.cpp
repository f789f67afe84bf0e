#include "weir/node/client/cluster_run.hpp"

#include <algorithm>
#include <thread>

#include <unistd.h>

#include "weir/core/path.hpp"
#include "weir/core/status_line.hpp"
#include "weir/node/client/job_news.hpp"
#include "weir/node/client/packaging.hpp"
#include "weir/node/client/printed_relay.hpp"
#include "weir/node/inbox.hpp"
#include "weir/node/rest/reply_json.hpp"

namespace weir {
namespace {

using Clock = std::chrono::steady_clock;
using Step = PrintedRelay::Step;

int run_detached(ClusterClient& client, Submission submission, bool as_json) {
  const std::string id = submission.id;
  JobNews news(false);
  client.submit(std::move(submission));
  for (const Instant began = Clock::now();; std::this_thread::sleep_for(polling_pause(began))) {
    const JobView job = client.job(id);
    news.update(job);
    if (job.state == JobState::failed || job.state == JobState::cancelled) return news.conclude(job);
    const bool is_undecided = job.state == JobState::initializing && job.missing_slots == 0;
    if (!is_undecided && job.state != JobState::failing) break;
  }
  print_clear_of_status_line(as_json ? submitted_json(id) : id + "\n");
  return exit_done;
}

class AttachedRun {
 public:
  AttachedRun(ClusterClient& client, Submission submission)
      : client_(client), id_(submission.id), relay_(client, id_, print_clear_of_status_line) {
    client.submit(std::move(submission));
    news_.say("submitted as job " + id_);
  }

  int attend() {
    for (Instant last_rows = Clock::now();;) {
      job_ = client_.job(id_);
      news_.update(job_);
      watch_stop();
      // The job is looked at first: no rows after its end means that there are no more.
      const Step step = relay_.step(polling_pause(last_rows));
      if (step == Step::broken) return leave_unprinted();
      if (step == Step::empty && has_ended(job_.state)) return news_.conclude(job_);
      if (step == Step::moved) last_rows = Clock::now();
      const auto event = inbox_.next(step == Step::empty ? polling_pause(last_rows) : Duration{0});
      if (const auto* signal = std::get_if<Interrupted>(&event); signal != nullptr && !has_ended(job_.state)) {
        signal->count == 1 ? stop() : cancel();
        last_rows = Clock::now();
      }
    }
  }

 private:
  /// Returns the reason if the job's state forbids it.
  std::optional<std::string> request(const std::string& id, Operation::Kind kind) {
    try {
      client_.operate(id_, {id, kind});
      return {};
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::permanent) throw;
      return error.what();
    }
  }

  /// It is refused only if the job has just ended.
  void cancel() { request(draw_id(), Operation::Kind::cancel); }

  void stop() {
    stop_id_ = draw_id();
    news_.say("stopping with a savepoint; a second Ctrl-C or SIGTERM cancels at once");
    if (const auto refusal = request(stop_id_, Operation::Kind::stop)) on_failed_stop(*refusal);
  }

  void watch_stop() {
    const auto outcome = std::ranges::find(job_.operations, stop_id_, &OperationOutcome::id);
    if (outcome == job_.operations.end() || !outcome->failure || has_ended(job_.state)) return;
    on_failed_stop(outcome->failure->message);
  }

  void on_failed_stop(const std::string& reason) {
    stop_id_.clear();
    if (job_.state <= JobState::created) return cancel();  // it has nothing to save
    news_.say("cannot stop the job: " + reason, spdlog::level::err);
  }

  int leave_unprinted() {
    const bool is_lasting = job_.outline.has_lasting_output;
    if (!is_lasting && !has_ended(job_.state)) cancel();
    if (!is_lasting && is_closed_output(relay_.failure())) return exit_done;
    news_.say(relay_.failure().what(), spdlog::level::err);
    if (is_lasting && !has_ended(job_.state)) news_.say("the job goes on; to end it, use weir stop " + id_);
    return exit_failed;
  }

  ClusterClient& client_;
  std::string id_;
  Inbox inbox_;
  JobNews news_{::isatty(STDERR_FILENO) != 0};
  PrintedRelay relay_;
  JobView job_;
  std::string stop_id_;
};

}  // namespace

int run_on_cluster(const ClusterOptions& options, JobPackage package, RerunFlags rerun, bool detach) {
  if (options.json && !detach) throw_usage("--json needs --detach, since an attached job's rows are its output");
  ClusterClient client(options);
  client.connect();
  rerun.from = absolute_path(rerun.from);
  Submission submission{draw_id(), std::move(package), std::move(rerun), !detach};
  if (detach) return run_detached(client, std::move(submission), options.json);
  return AttachedRun(client, std::move(submission)).attend();
}

}  // namespace weir
