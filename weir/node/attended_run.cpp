#include "weir/node/attended_run.hpp"

#include <unistd.h>

namespace weir {
namespace {

constexpr std::chrono::milliseconds tick{250};
constexpr std::chrono::seconds patience_with_tasks{1};

}  // namespace

AttendedRun::AttendedRun(EmbeddedSpec spec, Environment& environment, RunMonitor& monitor,
                         std::function<std::string()> savepoint, RunView& view, std::unique_ptr<RestServer> server)
    : monitor_(monitor),
      view_(view),
      savepoint_(std::move(savepoint)),
      actors_(make_actor_host(spec.plan->settings.work_stealing)),
      job_(std::move(spec), *actors_, environment, [this](const JobEvent& event) { inbox_.post(event); }),
      server_(std::move(server)) {
  view.attach(job_, server_ ? server_->url() : "");
  if (!server_) return;
  server_->start(view);
  monitor.say("the dashboard is at " + server_->url());
}

AttendedRun::~AttendedRun() {
  server_.reset();
  job_.request(RequestCancel{});
  actors_->wait();
}

JobEnded AttendedRun::wait(const std::function<void()>& on_checkpoint) {
  JobEnded outcome;
  for (Instant give_up = never; !has_ended_ && std::chrono::steady_clock::now() < give_up;) {
    const auto news = inbox_.next(tick);
    if (const auto* signal = std::get_if<Interrupted>(&news)) on_signal(signal->count);
    monitor_.refresh();
    const auto* event = std::get_if<JobEvent>(&news);
    if (event == nullptr) continue;
    monitor_.on_event(*event);
    view_.on_event(*event);
    if (std::holds_alternative<CheckpointDone>(*event)) on_checkpoint();
    if (const auto* ending = std::get_if<JobEnding>(event)) {
      outcome = ending->outcome;
      give_up = std::chrono::steady_clock::now() + patience_with_tasks;
    } else if (const auto* ended = std::get_if<JobEnded>(event)) {
      outcome = *ended;
      has_ended_ = true;
    }
  }
  monitor_.on_end(outcome);
  return outcome;
}

void AttendedRun::on_signal(int count) {
  if (count > 1 || !savepoint_) return job_.request(RequestCancel{});
  job_.request(RequestStop{savepoint_()});
  monitor_.say("stopping with a savepoint; a second Ctrl-C or SIGTERM cancels at once");
}

void AttendedRun::leave(int status) const {
  view_.wait_for_client();
  has_ended_ ? exit_soon(status) : ::_exit(status);
}

}  // namespace weir
