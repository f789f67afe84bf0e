#include "weir/node/server/node_command.hpp"

#include <csignal>
#include <filesystem>

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include "weir/actors/actor_host.hpp"
#include "weir/cluster/forwarding_environment.hpp"
#include "weir/cluster/job_manager.hpp"
#include "weir/cluster/task_manager.hpp"
#include "weir/connectors/remote/routing_storage.hpp"
#include "weir/core/path.hpp"
#include "weir/core/text.hpp"
#include "weir/node/guarded_files.hpp"
#include "weir/node/inbox.hpp"
#include "weir/node/output_record.hpp"
#include "weir/node/rest/rest_server.hpp"
#include "weir/node/server/coordinators.hpp"
#include "weir/node/server/process_launcher.hpp"
#include "weir/node/server/worker_command.hpp"
#include "weir/node/stop_signals.hpp"
#include "weir/state/checkpoint_folder.hpp"
#include "weir/transport/network/listener.hpp"
#include "weir/transport/network/socket_network.hpp"

namespace weir {
namespace {

/// The node's environment with one job's stores.
class StoresEnvironment final : public JobEnvironment {
 public:
  StoresEnvironment(Environment& node, StoreOptions stores) : JobEnvironment(node), storage_(std::move(stores)) {}

  Storage& storage() override { return storage_; }

 private:
  RoutingStorage storage_;
};

/// Does for a cluster's job what `weir run` does at the end of an embedded one.
class RunFolderKeeper final : public RunKeeper {
 public:
  explicit RunFolderKeeper(Environment& environment) : environment_(environment) {}

  std::shared_ptr<void> hold(const PreparedJob& job) override {
    auto folder = std::make_shared<RunFolder>(environment_, job.run_folder);
    folder->lock_for_cluster(job.sink_folders);
    return folder;
  }

  std::shared_ptr<Environment> environment_of(const PreparedJob& job) override {
    return std::make_shared<StoresEnvironment>(environment_, settings_of(job.options).stores);
  }

  std::vector<std::string> list_outputs(Storage& storage, const PreparedJob& job, const std::string& run) override {
    return outputs_of(job, run).list(storage);
  }

  void close(const PreparedJob& job, bool has_finished) override {
    const std::shared_ptr<Environment> environment = environment_of(job);
    environment->storage().stop_waiting();
    const RunFolder folder(*environment, job.run_folder);
    if (!job.outline.has_lasting_output) return has_finished ? folder.forget_run() : void();
    const std::optional<Checkpoint> latest = CheckpointFolder(*environment, job.checkpoint_folder).load();
    if (!latest) return;
    OutputRecord(*environment, folder, outputs_of(job, latest->manifest.run.id), folder.read_note().value_or(RunNote{}))
        .close(has_finished);
  }

  void forget(const JobView& job, const Options& defaults) override {
    const Settings settings = settings_of(defaults);
    const std::filesystem::path path = std::filesystem::path(job.checkpoint_folder).parent_path();
    if (path != absolute_path(settings.checkpoint_folder) / path.filename()) return;
    const auto environment = std::make_shared<StoresEnvironment>(environment_, settings.stores);
    environment->storage().stop_waiting();
    RunFolder folder(*environment, path);
    folder.lock_as_it_is();
    if (job.outline.has_lasting_output || folder.read_note()) {
      const std::optional<Checkpoint> latest = CheckpointFolder(*environment, folder.checkpoints()).load();
      if (!latest || !latest->manifest.run.finished || latest->manifest.has_commits()) return;
      // Files keep the same command from repeating its output. For other sinks, only this folder does.
      if (latest->manifest.run.outputs.empty()) return;
    }
    folder.forget_run();
  }

 private:
  static Settings settings_of(const Options& options) {
    Settings settings;
    for (const auto& [key, value] : options) settings.set(key, value);
    return settings;
  }

  static RunOutputs outputs_of(const PreparedJob& job, const std::string& run) {
    return {{job.sink_folders.begin(), job.sink_folders.end()}, writers_of(job.sink_names, run), true};
  }

  Environment& environment_;
};

/// All that runs in a node's process. It serves from its construction to its destruction.
class RunningNode {
 public:
  explicit RunningNode(const NodeConfig& config)
      : config_(config), listener_(config.listen, config.links), info_(describe_node()) {
    const std::string storage_folder =
        config.storage_folder.empty()
            ? Settings().checkpoint_folder + "/cluster-" + config.listen.host + "-" + std::to_string(listener_.port())
            : config.storage_folder;
    if (config.serves_http) rest_.emplace(config.rest);
    if (config.zookeeper) {
      coordinator_ = make_zookeeper_coordinator(*config.zookeeper);
    } else if (config.runs_job_manager) {
      coordinator_ = make_lone_coordinator(storage_folder, environment_->storage());
    }
    // Jobs' arguments may be secrets.
    if (config.runs_job_manager) create_private_folder(environment_->storage(), storage_folder + "/jobs");
    if (!config.address_file.empty()) publish_addresses(config.address_file);

    // Nothing below throws: an actor that is left running would keep the process from ending.
    const std::optional<Contact> contact =
        config.runs_job_manager ? std::optional(Contact{info_.id, info_.address, rest_.value().url()}) : std::nullopt;
    if (contact) start_job_manager(*contact, storage_folder + "/jobs");
    start_task_manager();
    control_ = make_control(job_manager_.get(), *task_manager_);
    if (rest_) rest_->start(*control_);
    listener_.start([this](const std::string& recipient, Descriptor socket) {
      if (!recipient.empty()) return launcher_.hand_over(recipient, std::move(socket));
      if (job_manager_network_) job_manager_network_->adopt(std::move(socket));
    });
    spdlog::info("this node listens at {}, with {}{}", info_.address, format_count(info_.slots, "slot"),
                 contact ? "; clients use --cluster " + contact->url : "");
    if (rest_) spdlog::info("{} at {}", contact ? "the dashboard is" : "/health and /ready are", rest_->url());
    if (!coordinator_) return;
    coordinator_->start(contact, [to_task_manager = task_manager_->leader_observer(),
                                  to_job_manager = job_manager_ ? job_manager_->leader_observer()
                                                                : nullptr](const std::optional<Leader>& leader) {
      if (to_job_manager) to_job_manager(leader);
      to_task_manager(leader);
    });
  }

  void drain(Action then) { task_manager_->drain(std::move(then)); }

  /// Ends the process. Its workers go with it, and a standby takes over at once.
  [[noreturn]] void leave() {
    exit_soon(exit_done);
    environment_->storage().stop_waiting();
    actors_->kill_all();
    actors_->wait();
    environment_.reset();  // It waits for the blocking work, which may be using the coordinator.
    coordinator_.reset();
    ::_exit(exit_done);
  }

 private:
  NodeInfo describe_node() const {
    HostPort address = config_.advertised;
    if (address.port == 0) address.port = listener_.port();
    return {.id = address.text() + "-" + format_id(environment_->random()).substr(0, 6),
            .address = address.text(),
            .slots = config_.slots,
            .cores = Settings().parallelism,
            .state_memory = config_.state_memory,
            .physical_memory = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)),
            .host = address.host};
  }

  void publish_addresses(const std::filesystem::path& file) {
    local_storage().publish(file.parent_path(), file.filename(),
                            info_.address + "\n" + (rest_ ? rest_->url() + "\n" : ""));
  }

  void start_job_manager(const Contact& contact, const std::string& storage_folder) {
    const auto make_network = [this](LinkObserver observer) {
      return job_manager_network_ = make_socket_network(config_.links, std::move(observer));
    };
    job_manager_ = std::make_unique<JobManager>(
        JobManagerSetup{contact, storage_folder, config_.job_defaults, config_.links.heartbeat_interval,
                        config_.cancellation_timeout, &runs_},
        actors_->spawn_loop(), *environment_, make_network, *coordinator_);
  }

  void start_task_manager() {
    HostPort local{config_.listen.host, listener_.port()};
    if (local.is_wildcard()) local.host = local.host == "::" ? "::1" : "127.0.0.1";
    task_manager_ = std::make_unique<TaskManager>(
        TaskManager::Setup{info_, config_.runs_job_manager, config_.join, local.text(),
                           config_.links.heartbeat_interval},
        actors_->spawn_loop(), *environment_,
        [this](LinkObserver observer) { return make_socket_network(config_.links, std::move(observer)); }, launcher_);
  }

  const NodeConfig& config_;
  std::unique_ptr<Environment> environment_ = make_routing_environment(config_.stores);
  std::unique_ptr<ActorHost> actors_ = make_actor_host(false);
  Listener listener_;
  NodeInfo info_;
  std::optional<RestServer> rest_;
  std::unique_ptr<Coordinator> coordinator_;
  RunFolderKeeper runs_{*environment_};
  ProcessLauncher launcher_{to_bytes(WorkerSettings{config_.links, config_.spill_folder, config_.log})};
  std::shared_ptr<SocketNetwork> job_manager_network_;
  std::unique_ptr<JobManager> job_manager_;
  std::unique_ptr<Control> control_;
  std::unique_ptr<TaskManager> task_manager_;
};

/// A link is a descriptor, and the usual soft limit is too low for a large cluster.
void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

class NodeCommand final : public Command {
 public:
  void declare(Parameters& parameters) override { flags_.declare(parameters); }

  int execute() override {
    const NodeConfig config = read_node_config(flags_);
    if (config.links.tls) check_tls_files(*config.links.tls);
    allow_many_descriptors();
    // While the node waits for its store, a signal still ends it.
    if (config.runs_job_manager && is_url(config.storage_folder))
      RoutingStorage(config.stores).stat(config.storage_folder);
    // Blocked before any thread starts, so that they come only to this one.
    sigset_t signals;
    ::sigemptyset(&signals);
    for (const int number : {SIGINT, SIGTERM}) ::sigaddset(&signals, number);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    std::atomic<bool> is_drained = false;
    RunningNode node(config);
    int number = 0;
    ::sigwait(&signals, &number);
    StopSignals requests;
    requests.counts(number);
    spdlog::info("draining: jobs stop at a checkpoint and move away; a second signal ends the node at once");
    node.drain([&is_drained] {
      is_drained = true;
      ::kill(::getpid(), SIGTERM);
    });
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(config.drain_timeout);
    const timespec patience{seconds.count(), 0};
    do {
      number = ::sigtimedwait(&signals, nullptr, &patience);
    } while (number > 0 && !is_drained && !requests.counts(number));
    if (!is_drained) spdlog::info("leaving before the drain is done; the jobs go on from their last checkpoints");
    node.leave();
  }

 private:
  NodeFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_node_command() { return std::make_unique<NodeCommand>(); }

}  // namespace weir
