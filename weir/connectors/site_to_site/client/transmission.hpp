// A client at work: threads that move packets between a queue and a remote port until they are destroyed.
#pragma once

#include <functional>
#include <memory>

#include "weir/connectors/site_to_site/queues.hpp"
#include "weir/core/environment.hpp"
#include "weir/core/error.hpp"
#include "weir/core/monitor.hpp"

namespace weir::site_to_site {

struct ClientContext {
  Environment& environment;  // its storage has the peer file
  Monitor monitor;
  /// Gets what no retry can cure, such as an unknown port or a refused certificate. Called on any thread.
  std::function<void(const Error&)> fail;
  /// If it is set, a receiver that has found the port empty at every peer disables itself, with no transaction under
  /// way, and calls it on any thread.
  std::function<void()> on_drained;
};

/// Its destructor breaks off what is under way, and returns promptly.
class Transmission {
 public:
  virtual ~Transmission() = default;
  /// It starts disabled. Disabling lets the transactions that are under way end.
  virtual void set_enabled(bool is_enabled) = 0;
};

/// Throws a usage error for options that cannot work. It touches neither the network nor a file.
void check(const ClientOptions& options);

std::unique_ptr<Transmission> start_sending(const ClientOptions& options, std::shared_ptr<Supply> supply,
                                            ClientContext context);
std::unique_ptr<Transmission> start_receiving(const ClientOptions& options, std::shared_ptr<Intake> intake,
                                              ClientContext context);

}  // namespace weir::site_to_site
