#include "weir/cluster/preparation.hpp"

#include <algorithm>

#include "weir/cluster/worker.hpp"

namespace weir {
namespace {

constexpr Duration retry_delay{200};
constexpr std::uint32_t max_tries = 10;
constexpr const char* parallelism_key = "parallelism.default";

}  // namespace

Failure failure_of(const WorkerEnd& end, const std::string& job_name, const NodeInfo& node, Timestamp now) {
  Failure failure{now, ErrorKind::transient, end.exit.detail, end.exit.stack_trace, node.id};
  if (end.exit.how == WorkerExit::How::crashed) {
    // Starting it again would only make a crash loop.
    failure.kind = ErrorKind::permanent;
    failure.message = "the job '" + job_name + "' crashed on " + node.address + ": " + end.exit.detail;
  } else if (!end.is_lost) {
    failure.message = "the job's process on " + node.address + " has ended: " + end.exit.detail;
  }
  return failure;
}

Preparation::Preparation(const JobContext& context, std::string job, protocol::Prepare request, StoredPackage code,
                         bool may_be_held)
    : context_(context),
      agenda_(context.agenda.loop(), context.agenda.environment()),
      id_(std::move(job)),
      request_(std::move(request)),
      code_(std::move(code)),
      may_be_held_(may_be_held) {}

void Preparation::reconcile() {
  if (step_ == Step::finding_node) {
    const Member* least_busy = nullptr;
    for (const auto& [node, member] : context_.fleet.members()) {
      if (member.takes_work() && (least_busy == nullptr || member.workers < least_busy->workers)) least_busy = &member;
    }
    if (least_busy != nullptr) launch(*least_busy);
  }
  if (step_ != Step::checking_nodes) return;
  sharing_->reconcile();
  if (const std::optional<Error> problem = sharing_->problem()) return refuse(*problem);
  if (!sharing_->is_complete()) return;
  if (request_.purpose != protocol::Prepare::Purpose::submission) return dismiss();
  // The worker holds the run's folder from its look to its change, and gets this only while it is the current one.
  step_ = Step::beginning;
  worker_->send(protocol::encode(protocol::Begin{}));
}

void Preparation::launch(const Member& member) {
  step_ = Step::planning;
  node_ = member.node;
  if (std::ranges::count(request_.defaults, parallelism_key, &Options::value_type::first) == 0) {
    // As in an embedded run, unless the whole cluster is too small for that.
    std::uint32_t slots = 0;
    for (const auto& [node, other] : context_.fleet.members()) slots += other.takes_work() ? other.node.slots : 0;
    request_.defaults.emplace_back(parallelism_key, std::to_string(std::min({node_.cores, slots, max_parallelism})));
  }
  worker_ = context_.fleet.launch(
      id_, node_.id, 0,
      {[this] { send_request(); }, [this](protocol::Message message) { on_message(std::move(message)); },
       [this](const WorkerEnd& end) { on_end(end); }});
}

void Preparation::send_request() {
  protocol::Prepare request = request_;
  request.package = code_.whole();
  request.busy = context_.folders_of_others(id_);
  worker_->send(protocol::encode(std::move(request)));
}

void Preparation::on_message(protocol::Message message) {
  context_.reconcile_soon();
  if (const auto* refused = std::get_if<protocol::Refused>(&message)) {
    const bool may_pass = refused->kind == ErrorKind::transient && (may_be_held_ || ++tries_ < max_tries);
    return may_pass ? try_again() : refuse({refused->kind, refused->message});
  }
  if (auto* troubles = std::get_if<protocol::StoreTroubles>(&message)) store_troubles_ = std::move(troubles->texts);
  if (std::holds_alternative<protocol::Begun>(message)) return dismiss();
  auto* prepared = std::get_if<protocol::Prepared>(&message);
  if (prepared == nullptr) return;
  try {
    check_folders_are_free(prepared->job, context_.folders_of_others(id_));
  } catch (const Error& error) {
    return refuse(error);
  }
  job_ = std::move(prepared->job);
  sharing_ = std::make_unique<SharingCheck>(context_, *job_);
  step_ = Step::checking_nodes;
}

void Preparation::on_end(const WorkerEnd& end) {
  if (step_ == Step::leaving) return void(step_ = Step::done);
  may_be_held_ = may_be_held_ || end.is_lost;
  Failure failure = failure_of(end, code_.package.name, node_, agenda_.environment().now());
  if (end.is_cut_off() || (failure.kind == ErrorKind::transient && ++tries_ < max_tries)) return try_again();
  failure_ = std::move(failure);
  step_ = Step::done;
}

// The outcome waits for the worker's end, so that the same command finds the run's folder free right away.
void Preparation::dismiss() {
  step_ = Step::leaving;
  worker_->dismiss();
}

void Preparation::refuse(const Error& error) {
  failure_ = {agenda_.environment().now(), error.kind(), error.what()};
  dismiss();
}

void Preparation::try_again() {
  step_ = Step::backing_off;
  worker_.reset();
  store_troubles_.clear();
  sharing_.reset();
  job_.reset();
  agenda_.after(retry_delay, [this] {
    step_ = Step::finding_node;
    context_.reconcile_soon();
  });
}

}  // namespace weir
