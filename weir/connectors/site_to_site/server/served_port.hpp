// A subtask's part in serving a port. All ports of a process that have the same address share one server, and all
// subtasks of a process that serve the same port share that port.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "weir/connectors/site_to_site/queues.hpp"
#include "weir/core/error.hpp"
#include "weir/core/monitor.hpp"

namespace weir::site_to_site {

struct ServerContext {
  /// Its board tells the job's servers on different nodes of each other.
  Monitor monitor;
  std::string node_host;  // under which the cluster knows this node; empty in an embedded run
  /// Gets what no retry can cure, such as an address that another program holds. Called on any thread.
  std::function<void(const Error&)> fail;
};

/// Its destructor rolls back the transactions that use its queue, and returns promptly. The last one closes the server.
class ServedPort {
 public:
  virtual ~ServedPort() = default;
};

/// Throws a usage error for options that cannot work or are not safe. It touches neither the network nor a file.
void check(const ServerOptions& options);

std::unique_ptr<ServedPort> serve_input(const ServerOptions& options, std::shared_ptr<Intake> intake,
                                        ServerContext context);
std::unique_ptr<ServedPort> serve_output(const ServerOptions& options, std::shared_ptr<Supply> supply,
                                         ServerContext context);

}  // namespace weir::site_to_site
