#include "weir/node/run_view.hpp"

#include <algorithm>
#include <future>
#include <thread>

#include "weir/cluster/job_history.hpp"
#include "weir/core/path.hpp"
#include "weir/node/rest/protocol.hpp"
#include "weir/state/checkpoint_folder.hpp"

namespace weir {
namespace {

constexpr const char* own_node = "this process";
constexpr std::chrono::seconds patience_with_client{3};
constexpr std::chrono::seconds time_for_last_replies{1};

[[noreturn]] void throw_needs_cluster(const std::string& what) {
  throw_permanent("this is one job in a process of its own; " + what + " needs a cluster, which `weir node` starts");
}

}  // namespace

RunView::RunView(JobView view, Environment& environment, std::string savepoint_folder)
    : environment_(environment),
      id_(draw_id()),
      savepoint_folder_(std::move(savepoint_folder)),
      view_(std::move(view)) {
  view_.id = id_;
  view_.state = JobState::created;
  view_.submitted = view_.changed = environment.now();
  view_.counters_at_start = view_.counters;
}

void RunView::attach(EmbeddedJob& job, std::string url) {
  job_ = &job;
  url_ = std::move(url);
  view_.outline = job.outline();
  view_.tasks.resize(view_.outline.tasks(), {TaskView::State::deploying, own_node});
}

void RunView::on_event(const JobEvent& event) {
  const std::lock_guard lock(mutex_);
  const Timestamp now = environment_.now();
  if (const auto* progress = std::get_if<JobProgress>(&event)) view_.counters = progress->counters;
  if (const auto* done = std::get_if<CheckpointDone>(&event)) add_checkpoint(view_, *done, now);
  if (const auto* done = std::get_if<SavepointDone>(&event)) on_savepoint(*done);
  if (const auto* restarting = std::get_if<JobRestarting>(&event)) on_restart(*restarting);
  if (const auto* ended = std::get_if<JobEnded>(&event)) on_end(*ended);
  if (const auto* started = std::get_if<JobStarted>(&event)) {
    note_start(view_, *started, now);
    set_tasks(TaskView::State::running);
  }
  if (const auto* observed = std::get_if<TaskObserved>(&event)) {
    TaskView& task = view_.tasks[observed->task];
    note_observations(task, observed->observations);
    task.rows_received = observed->traffic.received;
    task.rows_sent = observed->traffic.sent;
    if (observed->has_finished) task.state = TaskView::State::finished;
    for (const Remark& remark : observed->observations.events) add_event(view_, remark, now);
  }
}

void RunView::on_restart(const JobRestarting& restarting) {
  add_failure(view_, failure_of(restarting.cause));
  ++view_.restarts;
  set_state(view_, JobState::restarting, environment_.now());
  view_.tasks.assign(view_.tasks.size(), {TaskView::State::deploying, own_node});
}

void RunView::on_savepoint(const SavepointDone& done) {
  if (!pending_ || pending_->kind != Operation::Kind::savepoint) return;
  if (!done.error) note_latest_as_savepoint(view_.checkpoints, pending_->folder);
  conclude(done.error, done.error ? "" : pending_->folder);
}

void RunView::on_end(const JobEnded& ended) {
  const bool is_cancelled = ended.how == JobEnded::How::cancelled;
  view_.counters = ended.counters;
  view_.savepoint = ended.savepoint;
  if (ended.error) add_failure(view_, failure_of(*ended.error));
  set_state(view_,
            ended.error    ? JobState::failed
            : is_cancelled ? JobState::cancelled
                           : JobState::finished,
            environment_.now());
  set_tasks(view_.state == JobState::finished ? TaskView::State::finished : TaskView::State::cancelled);
  if (!pending_) return;
  owes_outcome_ = true;
  const bool is_done = pending_->kind == Operation::Kind::cancel  ? is_cancelled
                       : pending_->kind == Operation::Kind::drain ? ended.how == JobEnded::How::finished
                                                                  : ended.how == JobEnded::How::stopped;
  const Error too_late = ended.error.value_or(Error(ErrorKind::permanent, "the job ended meanwhile"));
  conclude(is_done ? std::nullopt : std::optional(too_late), ended.savepoint);
}

void RunView::set_tasks(TaskView::State state) {
  for (TaskView& task : view_.tasks) {
    if (task.state != TaskView::State::finished) task.state = state;
  }
}

void RunView::conclude(const std::optional<Error>& error, std::string savepoint) {
  const std::string id = std::exchange(pending_, std::nullopt).value().id;
  view_.operations.back() = {id, true, error ? std::optional(failure_of(*error)) : std::nullopt, std::move(savepoint)};
}

JobView RunView::last_seen() {
  const std::lock_guard lock(mutex_);
  return view_;
}

void RunView::wait_for_client() {
  std::unique_lock lock(mutex_);
  if (!owes_outcome_) return;
  was_seen_.wait_for(lock, patience_with_client, [this] { return is_outcome_seen_; });
  lock.unlock();
  std::this_thread::sleep_for(time_for_last_replies);
}

JobView RunView::current() {
  JobView view = last_seen();
  if (has_ended(view.state)) return view;
  const auto promise = std::make_shared<std::promise<JobView>>();
  std::future<JobView> inspected = promise->get_future();
  job_->inspect([promise, view](const JobMaster& master) mutable {
    note_checkpointing(view.checkpoints, master);
    if (view.state != JobState::running) view.waiting_for = master.status(false);
    promise->set_value(std::move(view));
  });
  // A master that has ended meanwhile does not answer.
  if (inspected.wait_for(std::chrono::milliseconds{500}) == std::future_status::ready) view = inspected.get();
  note_store_troubles(view, environment_.storage().troubles());
  return view;
}

ClusterView RunView::cluster() {
  JobView view = current();
  const NodeInfo node{.id = own_node,
                      .address = url_.substr(url_.find("//") + 2),
                      .slots = view.outline.slots(),
                      .cores = Settings().parallelism};
  return {{{.node = node, .last_heard = environment_.now()}}, {std::move(view)}, url_, true};
}

JobView RunView::job(const std::string& id) {
  if (id != id_) throw NoSuchJob{};
  JobView view = current();
  const std::lock_guard lock(mutex_);
  is_outcome_seen_ = is_outcome_seen_ || has_ended(view.state);
  was_seen_.notify_all();
  return view;
}

void RunView::submit(Submission /*submission*/) { throw_needs_cluster("a second job"); }

JobRequest RunView::request_for(const Operation& operation) {
  switch (operation.kind) {
    case Operation::Kind::cancel: return RequestCancel{};
    case Operation::Kind::savepoint: return RequestSavepoint{operation.folder};
    case Operation::Kind::stop: return RequestStop{operation.folder};
    case Operation::Kind::drain: return RequestDrain{};
    case Operation::Kind::stop_transmission: return RequestTransmission{view_.is_transmitting = false};
    case Operation::Kind::start_transmission: return RequestTransmission{view_.is_transmitting = true};
    default: throw_needs_cluster("to rescale or upgrade it while it runs");
  }
}

void RunView::operate(const std::string& job, Operation operation) {
  if (job != id_) throw NoSuchJob{};
  const std::lock_guard lock(mutex_);
  if (has_operation(view_, operation.id)) return;
  if (has_ended(view_.state)) throw_permanent("the job has already ended");
  operation.folder = (operation.folder.empty() ? savepoint_folder_ : operation.folder) + "/" +
                     savepoint_name(environment_.now(), environment_.random());
  JobRequest request = request_for(operation);
  const bool is_immediate = std::holds_alternative<RequestTransmission>(request);
  if (pending_ && !is_immediate) {
    if (operation.kind != Operation::Kind::cancel) throw_permanent("another operation on the job is under way");
    conclude(Error(ErrorKind::permanent, "the job was cancelled meanwhile"), {});
  }
  add_operation(view_, {operation.id, is_immediate});
  if (!is_immediate) pending_ = std::move(operation);
  job_->request(std::move(request));
}

Printed RunView::read_printed(const std::string& /*job*/, std::uint64_t /*term*/, std::uint64_t /*offset*/,
                              std::size_t /*max_bytes*/) {
  throw_permanent("this job prints on the standard output of its own process");
}

}  // namespace weir
