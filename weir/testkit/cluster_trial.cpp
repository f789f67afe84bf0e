// A trial on a simulated cluster: how each fault strikes it, and what its user then does.
#include <algorithm>

#include <fmt/core.h>

#include "weir/core/text.hpp"
#include "weir/state/checkpoint_folder.hpp"
#include "weir/testkit/simulated_client.hpp"
#include "weir/testkit/trial_runner.hpp"

namespace weir {
namespace {

constexpr const char* job_name = "job";

class ClusterRunner final : public TrialRunner {
 public:
  using TrialRunner::TrialRunner;
  ~ClusterRunner() override { kill(); }

 private:
  void start() override {
    folder_ = simulated_checkpoint_folder(job_name);
    world_.on_log = [this](const std::string& event) {
      if (was_disturbed_) note(event);
    };
    const auto planner = [this](const std::string& /*name*/, std::uint32_t parallelism, Environment& environment) {
      Settings settings = schedule_.settings;
      settings.parallelism = parallelism;
      return job_.plan(settings, environment);
    };
    const std::shared_ptr<const Plan> widest = planner(job_name, job_.settings().parallelism, world_);
    const Settings& settings = widest->settings;
    gives_up_early_ = !settings.restarts || settings.restart_attempts < Settings().restart_attempts;
    const std::uint32_t slots = (outline_of(*widest).slots() + schedule_.nodes - 1) / schedule_.nodes;
    cluster_.emplace(world_, SimulatedCluster::Setup{schedule_.nodes, slots, planner, schedule_.longest_link_delay,
                                                     heartbeat_interval_, counted_spill_stores(), job_.planted()});
    client_.emplace(*cluster_, world_);
    submit();
  }

  void submit() {
    note(fmt::format("the job is submitted at parallelism {}", parallelism_));
    client_->submit(simulated_package(job_name, parallelism_));
  }

  bool is_dead() const override { return !cluster_ || (world_.current() != nullptr && world_.current()->is_dead()); }

  void kill() override {
    faults_ = {};
    world_.on_log = nullptr;
    cluster_.reset();
  }

  std::string status() override {
    const std::optional<JobView> view = client_->poll();
    return view ? view->waiting_for : "No JobManager leads.";
  }

  void react() override {
    constexpr std::uint64_t steps_per_poll = 8;
    if (std::exchange(loses_power_, false)) {
      cut_power();
      latest_checkpoint_ = 0;  // It may have been visible, and not yet durable.
    }
    try {
      if (std::exchange(is_manifest_touched_, false)) check_manifest();
      // Whoever was frozen or cut off gets its chance to spoil the result.
      if (has_ended_) return void(is_finished_ = world_.time() >= calm_at_ && nested_ == 0);
      if (steps_ % steps_per_poll != 0) return;
      if (const std::optional<JobView> view = client_->poll()) observe(*view);
    } catch (const Error& error) {
      trial_.error = error;
    }
  }

  void check_manifest() {
    if (!storage_.stat(folder_ + "/" + manifest_name)) return;
    const std::uint64_t checkpoint = open_checkpoint(storage_, folder_).manifest.checkpoint;
    if (checkpoint > latest_checkpoint_) ++trial_.coverage["checkpoint"];
    if (checkpoint < latest_checkpoint_ && trial_.violation.empty()) {
      trial_.violation = fmt::format("Checkpoint {} has replaced checkpoint {}.", checkpoint, latest_checkpoint_);
    }
    latest_checkpoint_ = checkpoint;
  }

  void observe(const JobView& view) {
    if (const auto concluded = client_->take_concluded()) observe(concluded->kind, concluded->outcome);
    const std::optional<CheckpointView>& restore = view.checkpoints.latest_restore;
    if (restore && std::exchange(restores_, view.checkpoints.restored) < view.checkpoints.restored &&
        restore->id == latest_checkpoint_) {
      note_restore(open_checkpoint(storage_, folder_).manifest);
    }
    if (!has_ended(view.state)) return;
    trial_.counters = view.counters;
    if (view.state == JobState::failed) {
      const Failure& failure = view.failures.back();
      const bool is_expected = had_disk_errors_ || (was_disturbed_ && gives_up_early_);
      if (!was_full_ && !(is_expected && failure.kind == ErrorKind::transient)) {
        throw Error(failure.kind, failure.message);
      }
    } else if (view.state == JobState::finished && view.savepoint.empty()) {
      faults_ = {};
      has_ended_ = true;
      return;
    }
    restores_ = 0;
    submit();
  }

  void observe(Operation::Kind kind, const OperationOutcome& outcome) {
    if (outcome.failure) return note("the request is turned down: " + outcome.failure->message);
    note("the request is done");
    if (kind == Operation::Kind::rescale) ++trial_.coverage["rescale"];
    if (kind == Operation::Kind::upgrade) ++trial_.coverage["upgrade"];
    if (outcome.savepoint.empty()) return;
    verify_segments(storage_, open_checkpoint(storage_, outcome.savepoint));
    ++trial_.coverage["savepoint"];
  }

  void before_change(std::string_view action, const std::string& path) override {
    TrialRunner::before_change(action, path);
    if (!path.starts_with(folder_) || path.find(manifest_name) == std::string::npos) return;
    is_manifest_touched_ = is_manifest_touched_ || action == "rename";
    if (job_.planted().ignore_fence) change_disk([&] { storage_.create_folders(SimulatedNames::parent_of(path)); });
  }

  void strike(const SimulatedFault& fault) override {
    using enum SimulatedFault::Kind;
    was_disturbed_ = true;
    parallelism_ = fault.parallelism;
    switch (fault.kind) {
      case disk_errors: had_disk_errors_ = true; [[fallthrough]];
      case full_disk: return trouble_disk(fault.kind);
      case power_cut:
        loses_power_ = true;
        for (std::size_t node = 0; node < cluster_->size(); ++node) kill_for_a_while(node);
        return;
      case crash: return kill_worker();
      case leader_change:
        return cluster_->ensemble().depose(std::chrono::ceil<Duration>(draw_trouble() - world_.time()));
      case coordinator_outage: return cluster_->ensemble().go_down(draw_trouble());
      case stop: return client_->operate({.kind = Operation::Kind::stop});
      case cancel: return client_->operate({.kind = Operation::Kind::cancel});
      case savepoint: return client_->operate({.kind = Operation::Kind::savepoint});
      case rescale: return client_->operate({.kind = Operation::Kind::rescale, .parallelism = parallelism_});
      case upgrade:
        return client_->operate(
            {.kind = Operation::Kind::upgrade, .package = simulated_package(job_name, parallelism_)});
      default: return strike_node(fault.kind, draw_victim());
    }
  }

  void strike_node(SimulatedFault::Kind kind, std::size_t node) {
    using enum SimulatedFault::Kind;
    SimulatedNetwork& network = cluster_->network();
    const std::string host = cluster_->address(node);
    const std::string other = cluster_->address((node + 1 + random_() % (cluster_->size() - 1)) % cluster_->size());
    const Instant until = draw_trouble();
    const bool is_pair = kind == link_cut || kind == one_way_cut;
    const bool leads = node == cluster_->leading_node();
    note(
        fmt::format("it strikes {}{}{}", host, leads ? ", the leader" : "", is_pair ? ", on the way to " + other : ""));
    if (leads) ++trial_.coverage[std::string(fault_name(kind)) + " of the leader"];
    switch (kind) {
      case node_loss: cluster_->isolate(node, until); [[fallthrough]];
      case node_kill: return kill_for_a_while(node);
      case drain: return cluster_->drain(node, [this, node] { start_later(node); });
      case freeze: cluster_->freeze(node, until); return wait_while_frozen();
      case partition: return cluster_->isolate(node, until);
      case link_cut: network.cut(other, host, until); [[fallthrough]];
      case one_way_cut: return network.cut(host, other, until);
      case link_delay: return network.slow_down(host, draw_duration(heartbeat_interval_), until);
      default: return network.refuse_dials(host, until);
    }
  }

  /// Mostly the node whose step is under way, since the fault's occasion was chosen for that.
  std::size_t draw_victim() {
    if (const SimulatedProcess* process = world_.current(); process != nullptr && random_() % 4 != 0) {
      return cluster_->node_of(*process);
    }
    const std::size_t any = random_() % cluster_->size();
    return any < SimulatedCluster::job_managers ? cluster_->leading_node().value_or(any) : any;
  }

  /// When a trouble ends: before anyone notices, or after each of the timeouts.
  Instant draw_trouble() {
    const Duration timeout = SimulatedCluster::heartbeats_in_timeout * heartbeat_interval_;
    const std::array longest{Duration{100}, 2 * SimulatedEnsemble::session_timeout, 2 * timeout, 3 * timeout};
    const Instant until = world_.time() + draw_duration(longest.at(random_() % longest.size()));
    calm_at_ = std::max(calm_at_, until + std::chrono::seconds{1});
    return until;
  }

  void kill_worker() {
    const std::vector<SimulatedProcess*> workers = cluster_->workers();
    if (workers.empty()) return;
    const auto current = std::ranges::find(workers, world_.current());
    const SimulatedProcess& victim = current != workers.end() ? **current : *workers[random_() % workers.size()];
    note("it strikes the worker on " + victim.host());
    cluster_->kill_worker(victim);
  }

  void kill_for_a_while(std::size_t node) {
    cluster_->kill(node);
    start_later(node);
  }

  void start_later(std::size_t node) {
    world_.at(draw_trouble(), [this, node] { cluster_->start(node); });
  }

  /// A blocking work is one step, so the rest of the cluster goes on inside that step while the work stands still.
  void wait_while_frozen() {
    const SimulatedProcess* process = world_.current();
    if (process == nullptr || !process->is_working() || !process->is_frozen()) return;
    ++trial_.coverage["freeze inside a change to the disk"];
    ++nested_;
    world_.set_aside_step([&] {
      while (process->is_frozen() && !trial_.error) take_turn();
    });
    --nested_;
  }

  // Long enough that a job which mostly waits is not mostly heartbeats.
  Duration heartbeat_interval_ = std::max(Duration{1000}, std::chrono::ceil<Duration>(job_.waits() / 100));
  std::uint32_t parallelism_ = schedule_.settings.parallelism;
  std::optional<SimulatedCluster> cluster_;
  std::optional<SimulatedClient> client_;

  Instant calm_at_;
  int nested_ = 0;
  std::uint64_t latest_checkpoint_ = 0;
  std::uint64_t restores_ = 0;
  bool is_manifest_touched_ = false;
  bool loses_power_ = false;
  bool has_ended_ = false;

  // A failure of the job needs an excuse: lost nodes and links are none.
  bool gives_up_early_ = false;
  bool was_disturbed_ = false;
  bool had_disk_errors_ = false;
};

}  // namespace

Trial run_cluster_trial(SimulatedJob& job, const Schedule& schedule, std::span<const SimulatedFault> faults,
                        std::uint64_t max_steps) {
  return ClusterRunner(job, schedule, faults, max_steps).run();
}

}  // namespace weir
