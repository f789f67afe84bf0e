#include "weir/node/server/worker_command.hpp"

#include "weir/node/server/package_loader.hpp"
#include "weir/node/server/worker_process.hpp"
#include "weir/transport/network/socket_network.hpp"

namespace weir {
namespace {

class WorkerCommand final : public Command {
 public:
  void declare(Parameters& /*parameters*/) override {}

  int execute() override {
    WorkerProcess process;
    const auto settings = from_bytes<WorkerSettings>(process.setup_bytes());
    configure_log(settings.log);
    set_logged_job(process.order().job);
    const auto storage = std::make_shared<RoutingStorage>();
    const std::unique_ptr<Environment> environment = make_system_environment(storage);
    const std::unique_ptr<ActorHost> actors = make_actor_host(false);
    PackageLoader loader(*environment, *storage, settings.spill_folder);

    const auto make_network = [&](LinkObserver observer) {
      std::shared_ptr<SocketNetwork> network = make_socket_network(settings.links, std::move(observer));
      process.receive_sockets([network](Descriptor socket) { network->adopt(std::move(socket)); });
      return network;
    };
    const Worker worker({.order = process.order(),
                         .heartbeat_interval = settings.links.heartbeat_interval,
                         .make_spill_store = [&] { return loader.make_spill_store(); },
                         .leave =
                             [&] {
                               loader.release();
                               process.leave();
                             }},
                        *actors, *environment, make_network, loader);
    actors->wait();
    return exit_failed;  // It only ever leaves from its loop.
  }
};

}  // namespace

std::unique_ptr<Command> make_worker_command() { return std::make_unique<WorkerCommand>(); }

}  // namespace weir
