#include "weir/cluster/job_run.hpp"

#include <algorithm>

#include "weir/cluster/diagnosis.hpp"
#include "weir/core/log.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

// Killing a worker is as safe as a crash, so a restart does not wait long for one that is busy.
constexpr Duration patience_before_restart{200};

}  // namespace

JobRun::JobRun(const JobContext& context, RecordKeeper& keeper, PrintBuffer& printed,
               std::unique_ptr<SharingCheck> sharing)
    : context_(context),
      agenda_(context.agenda.loop(), context.agenda.environment()),
      keeper_(keeper),
      view_(keeper.record().view),
      job_(keeper.record().prepared.value()),
      printed_(printed),
      sharing_(sharing ? std::move(sharing) : std::make_unique<SharingCheck>(context, job_)),
      environment_(context.environment_of(job_)),
      master_(make_spec(), agenda_.loop(), *environment_, *this, [this](const JobEvent& event) { on_event(event); }) {
  master_.start();
}

JobSpec JobRun::make_spec() const {
  JobSpec spec{.outline = job_.outline,
               .checkpoint_folder = job_.checkpoint_folder,
               .run = job_.run,
               .has_begun = true,
               .cluster = FenceHolder{view_.id, context_.term, [store = context_.store] { store->confirm_term(); }},
               .has_printed = [&record = keeper_.record()] { return record.is_attached && record.has_printed; },
               .is_transmitting = view_.is_transmitting};
  for (const auto& [key, value] : job_.options) spec.settings.set(key, value);
  if (RunKeeper* runs = context_.setup.runs) {
    spec.list_outputs = [runs, environment = environment_, job = std::make_shared<const PreparedJob>(job_)](
                            const std::string& run) { return runs->list_outputs(environment->storage(), *job, run); };
  }
  return spec;
}

void JobRun::suspend(const std::string& savepoint) {
  is_suspending_ = true;
  is_running_ ? request(RequestStop{savepoint}) : request(RequestCancel{});
}

void JobRun::cancel() {
  is_cancelling_ = true;
  request(RequestCancel{});
}

void JobRun::deploy(Attempt attempt) {
  if (view_.state == JobState::created) view_.counters_at_start = attempt.start.manifest.counters;
  view_.counters = attempt.start.manifest.counters;
  execution_.reset();
  unplaced_ = std::move(attempt);
  context_.reconcile_soon();
}

void JobRun::command(TaskCommand command) {
  if (!std::holds_alternative<StopTask>(command)) return execution_->command(command);
  is_running_ = false;
  if (execution_) {
    const bool is_patient = is_cancelling_ || ends_well_;
    return execution_->stop(is_patient ? context_.setup.cancellation_timeout : patience_before_restart, is_cancelling_);
  }
  missing_slots_ = 0;
  agenda_.post([this, epoch = std::exchange(unplaced_, std::nullopt).value().epoch] {
    for (std::size_t task = job_.outline.tasks(); task-- > 0;) master_.on_report({epoch, task, {}, TaskStopped{}});
  });
}

void JobRun::reconcile() {
  if (outcome_) return;
  // A failure has come in the way of the last checkpoint, and there may be no slots to try again.
  if (is_suspending_ && !is_running_) request(RequestCancel{});
  sharing_->reconcile();
  if (!unplaced_) return;
  const std::uint32_t needed = job_.outline.slots();
  const std::uint32_t missing = needed - std::min(needed, unclaimed(free_slots(true)));
  // Other jobs may now have what this one no longer claims.
  if (std::exchange(missing_slots_, missing) != missing) context_.reconcile_soon();
  if (const std::vector<Share> free = free_slots(false); unclaimed(free) >= needed) execute(free);
}

std::vector<Share> JobRun::free_slots(bool counts_unchecked) const {
  std::vector<Share> free;
  for (const auto& [node, member] : context_.fleet.members()) {
    const bool counts = sharing_->shares(node) || (counts_unchecked && !sharing_->has_answered(node));
    if (counts && member.free_slots() > 0) free.push_back({member.node, member.free_slots()});
  }
  return free;
}

std::uint32_t JobRun::unclaimed(const std::vector<Share>& free) const {
  std::uint32_t slots = 0;
  for (const Share& share : free) slots += share.slots;
  return slots - std::min(slots, context_.slots_claimed_by_others(view_.id));
}

std::uint32_t JobRun::slots_within_reach() const { return slots_held() + unclaimed(free_slots(true)); }

void JobRun::execute(const std::vector<Share>& free) {
  const JobRecord& record = keeper_.record();
  protocol::Deploy order{
      .job = job_, .attempt = std::exchange(unplaced_, std::nullopt).value(), .prints_to_client = record.is_attached};
  ExecutionObserver observer{
      .on_report = [this](TaskReport report) { on_report(std::move(report)); },
      .on_failure = [this](const Failure& failure) { cause_ = failure; },
      .on_misconduct =
          [this](const Failure& failure) {
            cause_ = failure;
            request(RequestFailure{Error(failure.kind, failure.message)});
          },
      .on_print = [this](std::string lines,
                         auto give_credit) { printed_.add(std::move(lines), std::move(give_credit)); }};
  execution_ = std::make_unique<Execution>(context_, view_.id, std::move(order), record.code,
                                           place(free, job_.outline.slots()), std::move(observer));
}

// Unread rows exist only in this process. A checkpoint that covered them would lose them with the leader.
void JobRun::on_report(TaskReport report) {
  if (printed_.is_empty() || !std::holds_alternative<SnapshotTaken>(report.news)) {
    return master_.on_report(std::move(report));
  }
  printed_.when_read(agenda_.callback([this, report = std::move(report)] { master_.on_report(report); }));
}

void JobRun::on_event(const JobEvent& event) {
  if (const auto* progress = std::get_if<JobProgress>(&event)) return void(view_.counters = progress->counters);
  Environment& environment = agenda_.environment();
  if (const auto* observed = std::get_if<TaskObserved>(&event)) {
    for (const Remark& remark : observed->observations.events) {
      const LogSubject about(view_.id, remark.owner);
      environment.log(remark.text);
      add_event(view_, remark, environment.now());
    }
    return;
  }
  context_.reconcile_soon();
  if (const auto* started = std::get_if<JobStarted>(&event)) return on_started(*started);
  if (const auto* done = std::get_if<CheckpointDone>(&event)) return add_checkpoint(view_, *done, environment.now());
  if (const auto* saved = std::get_if<SavepointDone>(&event)) return void(savepoint_done_ = *saved);
  if (const auto* restarting = std::get_if<JobRestarting>(&event)) {
    on_failure(restarting->cause);
    ++view_.restarts;
    set_state(view_, JobState::restarting, environment.now());
    const LogSubject about(view_.id);
    environment.warn(std::string("the job restarts: ") + restarting->cause.what());
    keeper_.save();
  } else if (const auto* ending = std::get_if<JobEnding>(&event)) {
    const JobEnded::How how = ending->outcome.how;
    ends_well_ = how == JobEnded::How::finished || how == JobEnded::How::stopped;
    if (how == JobEnded::How::finished) explain_finish(ending->outcome.counters);
    if (const std::optional<Error>& error = ending->outcome.error) {
      on_failure(*error);
      set_state(view_, JobState::failing, environment.now());
    }
  } else {
    outcome_ = std::get<JobEnded>(event);
    view_.counters = outcome_->counters;
    is_running_ = false;
  }
}

void JobRun::on_started(const JobStarted& started) {
  is_running_ = has_run_ = true;
  if (view_.state == JobState::created) keeper_.save();
  note_start(view_, started, agenda_.environment().now());
}

void JobRun::explain_finish(const Counters& counters) {
  JobView last = view_;
  describe(last);
  last.counters = counters;
  for (Finding& finding : explain_empty_result(last)) view_.notices.push_back(std::move(finding.text));
}

void JobRun::on_failure(const Error& error) {
  if (master_.is_checkpointing()) ++view_.checkpoints.failed;
  Failure failure = std::exchange(cause_, std::nullopt).value_or(Failure{agenda_.environment().now()});
  failure.kind = error.kind();
  failure.message = error.what();
  add_failure(view_, std::move(failure));
}

void JobRun::describe(JobView& view) const {
  if (execution_) view.tasks = execution_->tasks();
  if (outcome_) return;
  note_checkpointing(view.checkpoints, master_);
  if (printed_.is_awaited()) view.checkpoints.waits_for = PrintBuffer::wait_for_client;
  view.missing_slots = missing_slots_;
  note_store_troubles(view, environment_->storage().troubles());
  if (execution_) note_store_troubles(view, execution_->store_troubles());
  if (!unplaced_) {
    if (!is_running_) view.waiting_for = master_.status();
    return;
  }
  view.waiting_for = missing_slots_ == 0 ? "It waits for nodes to confirm that they share its folders."
                                         : "It needs " + format_count(job_.outline.slots(), "slot") + " and lacks " +
                                               format_count(missing_slots_) + ".";
  if (const std::optional<Error> problem = sharing_->problem()) {
    view.waiting_for += std::string(" Note that ") + problem->what() + ".";
  }
}

}  // namespace weir
