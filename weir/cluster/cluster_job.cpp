// The job's life. cluster_job_operations.cpp has what clients ask of it.
#include "weir/cluster/cluster_job.hpp"

#include <algorithm>

#include "weir/core/log.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

JobRecord first_record(const JobContext& context, Submission submission) {
  Environment& environment = context.agenda.environment();
  const Timestamp now = environment.now();
  JobView view{.id = submission.id,
               .name = submission.package.name,
               .submitted = now,
               .changed = now,
               .outline = submission.package.graph};
  return {std::move(view), StoredPackage::of(std::move(submission.package), environment), context.setup.job_defaults,
          submission.rerun, submission.is_attached};
}

std::string with_stack_trace(const Failure& failure) {
  return failure.message + (failure.stack_trace.empty() ? "" : "\n" + failure.stack_trace);
}

}  // namespace

ClusterJob::ClusterJob(const JobContext& context, Submission submission)
    : ClusterJob(context, first_record(context, std::move(submission)), false) {}

ClusterJob::ClusterJob(const JobContext& context, JobRecord record) : ClusterJob(context, std::move(record), true) {
  if (is_closed_ || !record_.prepared) return;
  const Outline& outline = record_.prepared->outline;
  const std::string obstacle = restart_obstacle(outline, record_.is_attached && record_.has_printed);
  if (!obstacle.empty()) {
    fail(refusal(ErrorKind::permanent,
                 "the job's JobManager was lost.\nThe job does not restart, since " + obstacle + "."));
  } else if (record_.view.state != JobState::created) {
    ++record_.view.restarts;
    set_state(record_.view, JobState::restarting, agenda_.environment().now());
    add_failure(record_.view, refusal(ErrorKind::transient, "a new JobManager has taken over the job"));
    keeper_.commit();
  }
}

ClusterJob::ClusterJob(const JobContext& context, JobRecord record, bool is_recovered)
    : context_(context),
      agenda_(context.agenda.loop(), context.agenda.environment()),
      keeper_(std::move(record), is_recovered, context.store, agenda_, context.reconcile_soon),
      record_(keeper_.record()),
      is_recovered_(is_recovered),
      printed_(context, keeper_),
      state_before_end_(record_.view.state),
      is_closed_(has_ended(record_.view.state)) {}

void ClusterJob::reconcile() {
  if (is_closed_ || !keeper_.is_committed()) return;
  if (ending_) return close();
  const bool is_cancelled = record_.operation && record_.operation->kind == Operation::Kind::cancel;
  if (!run_) {
    if (is_cancelled) return end(JobState::cancelled);
    if (!record_.prepared) return prepare();
    if (!holds_folders()) return;
    start_run();
  }
  if (const std::optional<JobEnded> outcome = run_->outcome()) return on_run_ended(*outcome);
  if (record_.operation) advance(PendingOperation(*record_.operation));
  if (run_->has_draining_node() && !is_cancelled) run_->suspend("");
  run_->reconcile();
  has_had_slots_ = run_->slots_held() > 0 || (has_had_slots_ && run_->missing_slots() == 0);
}

void ClusterJob::prepare() {
  if (!preparation_) {
    preparation_ = std::make_unique<Preparation>(
        context_, id(), protocol::Prepare{.defaults = record_.defaults, .rerun = record_.rerun}, record_.code,
        is_recovered_);
  }
  preparation_->reconcile();
  if (!preparation_->is_done()) return;
  const std::unique_ptr<Preparation> done = std::move(preparation_);
  if (done->failure()) return fail(*done->failure());
  const PreparedJob& job = record_.prepared.emplace(done->job().value());
  sharing_ = done->take_sharing();
  record_.defaults = done->defaults();
  JobView& view = record_.view;
  view.outline = job.outline;
  view.notices = job.notices;
  view.shown = job.shown;
  view.checkpoint_folder = job.checkpoint_folder;
  view.late_folder = job.late_folder;
  view.had_nothing_to_do = job.has_nothing_to_do;
  if (job.has_nothing_to_do) return end(JobState::finished);
  set_state(view, JobState::created, agenda_.environment().now());
  keeper_.commit();
}

bool ClusterJob::holds_folders() {
  static constexpr Duration retry_delay{250};
  RunKeeper* runs = context_.setup.runs;
  if (runs == nullptr || hold_ == Hold::granted) return true;
  if (std::exchange(hold_, Hold::asked) == Hold::asked) return false;
  const auto held = std::make_shared<std::shared_ptr<void>>();
  const auto go_on = [this](Hold next) {
    hold_ = next;
    context_.reconcile_soon();
  };
  agenda_.run_blocking([runs, held, job = record_.prepared.value()] { *held = runs->hold(job); },
                       [this, held, go_on](const std::optional<Error>& error) {
                         hold_trouble_ = error ? error->what() : "";
                         if (error) return agenda_.after(retry_delay, [go_on] { go_on(Hold::wanted); });
                         if (!is_closed_) held_folders_ = std::move(*held);
                         go_on(Hold::granted);
                       });
  return false;
}

void ClusterJob::start_run() {
  hold_ = Hold::wanted;  // An upgrade may bring other folders.
  run_ = std::make_unique<JobRun>(context_, keeper_, printed_, std::move(sharing_));
  progress_.has_asked_run = false;
}

void ClusterJob::on_run_ended(const JobEnded& outcome) {
  using enum Operation::Kind;
  const auto is_pending = [&](Operation::Kind kind) { return record_.operation && record_.operation->kind == kind; };
  if (outcome.how == JobEnded::How::failed) return end(JobState::failed);
  if (outcome.how == JobEnded::How::finished) return end(JobState::finished);
  if (!outcome.savepoint.empty()) note_savepoint(outcome.savepoint);
  if (is_pending(cancel)) return end(JobState::cancelled);
  if (is_pending(stop) && !outcome.savepoint.empty()) {
    record_.view.savepoint = outcome.savepoint;
    return end(JobState::finished);
  }
  // It was suspended, for a change or for a node that is leaving.
  const bool has_printed_twice = outcome.how == JobEnded::How::cancelled && record_.is_attached && record_.has_printed;
  const std::string obstacle = restart_obstacle(record_.prepared.value().outline, has_printed_twice);
  if (!obstacle.empty() && run_->has_run()) {
    return fail(
        refusal(ErrorKind::permanent, "the job had to leave its nodes, and does not restart, since " + obstacle));
  }
  if (record_.view.state == JobState::running)
    set_state(record_.view, JobState::restarting, agenda_.environment().now());
  run_.reset();
  if (progress_.is_approved) apply_change();
  context_.reconcile_soon();
}

Failure ClusterJob::refusal(ErrorKind kind, const std::string& message) const {
  return {agenda_.environment().now(), kind, message};
}

void ClusterJob::fail(Failure failure) {
  add_failure(record_.view, std::move(failure));
  end(JobState::failed);
}

void ClusterJob::end(JobState state) {
  ending_ = state;
  if (run_) run_->describe(record_.view);
  run_.reset();
  preparation_.reset();
  sharing_.reset();
  progress_.preparation.reset();
  context_.reconcile_soon();
}

void ClusterJob::close() {
  const JobState state = ending_.value();
  Environment& environment = agenda_.environment();
  if (!has_ended(record_.view.state)) {
    // Rows that the client has yet to read exist only here, so the job is not done until it has.
    if (state == JobState::finished && !printed_.is_empty()) return;
    operations_before_end_ = keeper_.stored_operations();
    if (record_.operation) conclude_operation(verdict_at_end(*record_.operation, state));
    state_before_end_ = record_.view.state;
    set_state(record_.view, state, environment.now());
    ended_job_ = std::exchange(record_.prepared, std::nullopt);
    record_.code = {};
    record_.defaults = {};
    record_.rerun = {};
    return keeper_.commit();
  }
  if (std::exchange(is_closing_, true)) return;
  agenda_.run_blocking(
      [runs = context_.setup.runs, job = ended_job_,
       has_finished = state == JobState::finished && record_.view.savepoint.empty()] {
        if (runs != nullptr && job) runs->close(*job, has_finished);
      },
      [this, state](const std::optional<Error>& error) {
        if (error) record_.view.notices.emplace_back(error->what());
        is_closed_ = true;
        ended_job_.reset();
        held_folders_.reset();
        const LogSubject about(record_.view.id);
        const std::string job = "the job " + record_.view.name;
        if (state == JobState::failed) {
          agenda_.environment().warn(job + " has failed: " + with_stack_trace(record_.view.failures.back()));
        } else {
          agenda_.environment().log(job + (state == JobState::finished ? " has finished" : " is cancelled"));
        }
        context_.reconcile_soon();
      });
}

JobView ClusterJob::view() const {
  JobView view = record_.view;
  if (!is_closed_) {
    // An end or an outcome shows only once it is stored and nothing stands in the way of the next command.
    view.operations = has_ended(view.state) ? operations_before_end_ : keeper_.stored_operations();
    if (has_ended(view.state)) view.state = state_before_end_;
    if (run_) run_->describe(view);
    if (preparation_ && preparation_->lacks_task_manager()) {
      view.missing_slots = std::max(view.outline.slots(), 1U);
      view.waiting_for = "No TaskManager has joined, so it lacks " + format_count(view.missing_slots, "slot") + ".";
    }
    for (const Preparation* preparation : {preparation_.get(), progress_.preparation.get()}) {
      if (preparation != nullptr) note_store_troubles(view, preparation->store_troubles());
    }
    note_store_troubles(view, agenda_.environment().storage().troubles());
    if (!hold_trouble_.empty()) view.waiting_for = "It cannot have its folders for now: " + hold_trouble_;
    if (printed_.is_full() || (ending_ && !printed_.is_empty())) view.waiting_for = PrintBuffer::wait_for_client;
    if (!keeper_.is_committed() && !keeper_.trouble().empty())
      view.waiting_for = "It cannot be stored for now: " + keeper_.trouble();
  }
  view.tasks.resize(view.outline.tasks());
  return view;
}

void ClusterJob::add_folders(std::vector<protocol::BusyFolder>& folders) const {
  const auto add = [&](const std::optional<PreparedJob>& job) {
    if (!job) return;
    folders.push_back({job->run_folder, id()});
    for (const std::string& folder : job->sink_folders) folders.push_back({folder, id()});
  };
  add(record_.prepared);
  add(ended_job_);
  if (preparation_) add(preparation_->job());
  if (progress_.preparation) add(progress_.preparation->job());
}

std::uint32_t ClusterJob::claimed_slots() const {
  if (!has_had_slots_ || ending_) return 0;
  const std::optional<PreparedJob>& next = progress_.is_approved ? progress_.preparation->job() : record_.prepared;
  const std::uint32_t needed = next.value().outline.slots();
  return needed - std::min(needed, run_ ? run_->slots_held() : 0);
}

}  // namespace weir
