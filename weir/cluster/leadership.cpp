#include "weir/cluster/leadership.hpp"

#include <algorithm>

#include "weir/core/log.hpp"

namespace weir {
namespace {

constexpr std::ptrdiff_t kept_ended_jobs = 100;
constexpr std::ptrdiff_t max_unended_jobs = 1000;

}  // namespace

Leadership::Leadership(const JobManagerSetup& setup, std::uint64_t term, const Agenda& parent, Network& network,
                       Coordinator& coordinator)
    : agenda_(parent.loop(), parent.environment()),
      fleet_(parent.loop(), parent.environment(), network, [this] { reconcile_soon(); }),
      context_(make_context(setup, term, coordinator)) {
  recover();
}

JobContext Leadership::make_context(const JobManagerSetup& setup, std::uint64_t term, Coordinator& coordinator) {
  const auto folders_of_others = [this](const std::string& id) {
    std::vector<protocol::BusyFolder> folders;
    for (const ClusterJob& job : jobs_) {
      if (job.id() != id) job.add_folders(folders);
    }
    return folders;
  };
  const auto slots_claimed_by_others = [this](const std::string& id) {
    std::uint32_t slots = 0;
    for (const ClusterJob& job : jobs_) slots += job.id() == id ? 0 : job.claimed_slots();
    return slots;
  };
  return {setup,
          term,
          agenda_,
          fleet_,
          std::make_shared<JobStore>(agenda_.environment(), coordinator, setup.storage_folder, term),
          [this] { reconcile_soon(); },
          folders_of_others,
          slots_claimed_by_others};
}

void Leadership::recover() {
  static constexpr Duration retry_delay{250};
  const auto records = std::make_shared<std::vector<JobRecord>>();
  agenda_.run_blocking([records, store = context_.store] { *records = store->load(); },
                       [this, records](const std::optional<Error>& error) {
                         if (error) {
                           if (std::exchange(recovery_trouble_, error->what()).empty()) {
                             agenda_.environment().warn("cannot recover the jobs for now: " + recovery_trouble_);
                           }
                           return agenda_.after(retry_delay, [this] { recover(); });
                         }
                         for (JobRecord& record : *records) jobs_.emplace_back(context_, std::move(record));
                         has_recovered_ = true;
                         reconcile_soon();
                       });
}

bool Leadership::has_running_job() const { return std::ranges::any_of(jobs_, &ClusterJob::is_running); }

ClusterView Leadership::view() const {
  ClusterView view{.leader_url = context_.setup.contact.url};
  for (const auto& [node, member] : fleet_.members()) {
    if (member.node.slots == 0) continue;
    view.task_managers.push_back({member.node, member.free_slots(), member.is_draining, agenda_.environment().now()});
  }
  for (const ClusterJob& job : jobs_) view.jobs.push_back(job.view());
  return view;
}

ClusterJob& Leadership::job(const std::string& id) {
  const auto found = std::ranges::find(jobs_, id, &ClusterJob::id);
  if (found == jobs_.end()) throw NoSuchJob{};
  return *found;
}

ClusterJob& Leadership::submit(Submission submission) {
  const auto found = std::ranges::find(jobs_, submission.id, &ClusterJob::id);
  if (found != jobs_.end()) return *found;
  if (std::ranges::count(jobs_, false, &ClusterJob::is_closed) >= max_unended_jobs) {
    throw_permanent("the cluster already has " + std::to_string(max_unended_jobs) + " jobs that have not ended");
  }
  const std::string id = submission.id;
  const LogSubject about(id);
  agenda_.environment().log("the job " + submission.package.name + " is submitted");
  return jobs_.emplace_back(context_, std::move(submission));
}

void Leadership::confirm(Completion then) {
  unconfirmed_.push_back(std::move(then));
  if (!is_confirming_) ask_coordinator();
}

// One question at a time, since each holds a thread for long while the Coordinator is out of reach.
void Leadership::ask_coordinator() {
  is_confirming_ = !unconfirmed_.empty();
  if (!is_confirming_) return;
  agenda_.run_blocking([store = context_.store] { store->confirm_term(); },
                       [this, waiting = std::exchange(unconfirmed_, {})](const std::optional<Error>& error) {
                         for (const Completion& then : waiting) then(error);
                         ask_coordinator();
                       });
}

void Leadership::reconcile_soon() {
  if (std::exchange(will_reconcile_, true)) return;
  agenda_.post([this] {
    will_reconcile_ = false;
    forget_old_jobs();
    for (ClusterJob& job : jobs_) job.reconcile();
  });
}

void Leadership::forget_old_jobs() {
  jobs_.remove_if([](const ClusterJob& job) { return job.was_never_stored(); });
  while (std::ranges::count(jobs_, true, &ClusterJob::is_closed) > kept_ended_jobs) {
    const auto first_to_end = std::ranges::min_element(
        jobs_, {}, [](const ClusterJob& job) { return job.is_closed() ? job.ended_at() : end_of_time; });
    const JobView job = first_to_end->view();
    jobs_.erase(first_to_end);
    const bool is_run_known = std::ranges::count(jobs_, job.checkpoint_folder, &ClusterJob::checkpoint_folder) > 0;
    // If the record stays, the next leader finds the job and forgets it again.
    agenda_.run_blocking(
        [store = context_.store, runs = is_run_known ? nullptr : context_.setup.runs, job,
         defaults = context_.setup.job_defaults] {
          store->erase(job.id);
          if (runs != nullptr && !job.checkpoint_folder.empty()) runs->forget(job, defaults);
        },
        [](const std::optional<Error>& /*error*/) {});
  }
}

}  // namespace weir
