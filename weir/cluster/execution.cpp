#include "weir/cluster/execution.hpp"

#include <algorithm>

#include "weir/cluster/job_history.hpp"
#include "weir/cluster/preparation.hpp"

namespace weir {
namespace {

// A worker that dies takes its links with it. Its peers may notice first, but its node knows the cause.
constexpr Duration time_for_the_cause{100};

}  // namespace

Execution::Execution(const JobContext& context, const std::string& job, protocol::Deploy order,
                     const StoredPackage& code, std::span<const Share> shares, ExecutionObserver observer)
    : context_(context),
      agenda_(context.agenda.loop(), context.agenda.environment()),
      observer_(std::move(observer)),
      job_name_(code.package.name),
      epoch_(order.attempt.epoch) {
  for (const Share& share : shares) {
    const std::size_t index = parts_.size();
    WorkerObserver events{[this] { on_ready(); },
                          [this, index](protocol::Message message) { on_message(index, std::move(message)); },
                          [this, index](const WorkerEnd& end) { on_end(parts_[index], end); }};
    parts_.push_back({share, context.fleet.launch(job, share.node.id, share.slots, std::move(events))});
    order.peers.push_back({parts_.back().worker->ticket(), share.node.address, share.node.host, share.slots,
                           share.node.state_memory / share.node.slots});
  }
  for (const std::size_t peer : protocol::peer_of_tasks(order.job.outline, order.peers)) {
    parts_[peer].tasks.push_back(tasks_.size());
    tasks_.push_back({TaskView::State::deploying, parts_[peer].share.node.id});
  }
  order.package = code.whole();
  order_ = protocol::encode(std::move(order));
}

// Workers dial each other as soon as they have the order, so all must be there by then.
void Execution::on_ready() {
  if (++ready_ < parts_.size() || is_stopping_) return;
  for (Part& part : parts_) part.worker->send(order_);
  std::string().swap(order_);
}

void Execution::command(const TaskCommand& command) {
  const std::string message = std::visit([](const auto& order) { return protocol::encode(order); }, command);
  for (Part& part : parts_) part.worker->send(message);
}

void Execution::stop(Duration patience, bool blames) {
  is_stopping_ = true;
  if (ready_ < parts_.size()) {
    for (Part& part : parts_) part.worker->dismiss();
    return;
  }
  command(StopTask{});
  patience_ = patience;
  agenda_.after(patience, [this, blames] {
    for (Part& part : parts_) {
      if (part.has_ended || part.stopped_tasks == part.tasks.size()) continue;
      part.is_overdue = blames;
      part.worker->kill(blames);
    }
  });
}

void Execution::on_message(std::size_t index, protocol::Message message) {
  Part& part = parts_[index];
  const Timestamp now = agenda_.environment().now();
  if (auto* report = std::get_if<protocol::Report>(&message)) {
    if (report->epoch != epoch_ || !std::ranges::binary_search(part.tasks, std::size_t{report->task})) return;
    on_report(part, protocol::to_report(std::move(*report)));
  } else if (auto* print = std::get_if<protocol::Print>(&message)) {
    observer_.on_print(std::move(print->lines),
                       agenda_.callback<protocol::PrintCredit>([this, index](const protocol::PrintCredit& credit) {
                         parts_[index].worker->send(protocol::encode(credit));
                       }));
  } else if (const auto* refused = std::get_if<protocol::Refused>(&message)) {
    const std::string where = "cannot load the job on " + part.share.node.address + ": ";
    fail(part, {now, refused->kind, where + refused->message, {}, part.share.node.id}, false);
  } else if (auto* troubles = std::get_if<protocol::StoreTroubles>(&message)) {
    part.store_troubles = std::move(troubles->texts);
  } else if (const auto* lost = std::get_if<protocol::PeerLost>(&message)) {
    agenda_.after(time_for_the_cause, [this, index, failure = Failure{now, ErrorKind::transient, lost->reason}] {
      fail(parts_[index], failure, true);
    });
  }
}

std::vector<std::string> Execution::store_troubles() const {
  const auto waiting =
      std::ranges::find_if(parts_, [](const Part& part) { return !part.has_ended && !part.store_troubles.empty(); });
  return waiting == parts_.end() ? std::vector<std::string>() : waiting->store_troubles;
}

void Execution::on_report(Part& part, TaskReport report) {
  TaskView& view = tasks_[report.task];
  view.rows_received = std::max(view.rows_received, report.traffic.received);
  view.rows_sent = std::max(view.rows_sent, report.traffic.sent);
  if (report.observations) note_observations(view, *report.observations);
  if (std::holds_alternative<TaskRunning>(report.news)) view.state = TaskView::State::running;
  if (std::holds_alternative<TaskFinished>(report.news)) view.state = TaskView::State::finished;
  if (const auto* failed = std::get_if<TaskFailed>(&report.news)) {
    view.state = TaskView::State::failed;
    fail(part, {agenda_.environment().now(), failed->error.kind(), failed->error.what(), {}, part.share.node.id},
         false);
  } else if (!std::holds_alternative<TaskStopped>(report.news)) {
    observer_.on_report(std::move(report));
  } else if (++part.stopped_tasks == part.tasks.size()) {
    part.worker->dismiss();
  }
}

void Execution::on_end(Part& part, const WorkerEnd& end) {
  part.has_ended = true;
  Failure failure = failure_of(end, job_name_, part.share.node, agenda_.environment().now());
  if (part.is_overdue && !end.is_lost && end.exit.how == WorkerExit::How::killed) {
    failure.kind = ErrorKind::permanent;
    failure.message = "the job '" + job_name_ + "' ignored its cancellation for " + format_duration(patience_) +
                      " on " + part.share.node.address + ", and was killed";
  }
  const bool is_to_blame = failure.kind == ErrorKind::permanent;
  const TaskView::State state = is_stopping_ && !is_to_blame ? TaskView::State::cancelled : TaskView::State::failed;
  if (is_stopping_ && is_to_blame) observer_.on_misconduct(failure);
  fail(part, failure, end.is_cut_off());
  for (const std::size_t task : part.tasks) {
    if (tasks_[task].state < TaskView::State::finished) tasks_[task].state = state;
    tasks_[task].troubles.clear();
    observer_.on_report({epoch_, task, {}, TaskStopped{}});
  }
}

void Execution::fail(const Part& part, const Failure& failure, bool is_loss) {
  if (is_stopping_) return;
  observer_.on_failure(failure);
  observer_.on_report({epoch_, part.tasks.front(), {}, TaskFailed{Error(failure.kind, failure.message), is_loss}});
}

std::uint32_t Execution::slots_held() const {
  std::uint32_t slots = 0;
  for (const Part& part : parts_) slots += part.has_ended ? 0 : part.share.slots;
  return slots;
}

bool Execution::has_draining_node() const {
  return std::ranges::any_of(parts_, [&](const Part& part) {
    return !part.has_ended && context_.fleet.members().at(part.share.node.id).is_draining;
  });
}

}  // namespace weir
