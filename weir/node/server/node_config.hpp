// The settings of one node, from its flags, its YAML file and -D. docs/node-options.md lists the keys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/cluster/job_package.hpp"
#include "weir/core/address.hpp"
#include "weir/node/command.hpp"
#include "weir/node/rest/rest_settings.hpp"
#include "weir/node/server/node_keys.hpp"
#include "weir/transport/network/link_settings.hpp"

namespace weir {

struct ZooKeeperSettings {
  std::string quorum;  // HOST:PORT[,HOST:PORT]...
  std::string path;    // of this cluster's nodes: the root, then the cluster id
  Duration session_timeout = std::chrono::seconds{10};
};

struct NodeConfig {
  bool runs_job_manager = true;
  std::uint32_t slots = 0;  // none unless it is a TaskManager

  HostPort listen;      // port 0 picks a free one
  HostPort advertised;  // port 0 stands for the one that it listens on
  std::string join;     // HOST:PORT; empty if the node is a JobManager or asks ZooKeeper
  LinkSettings links;
  bool serves_http = true;  // a TaskManager does on request, for its health
  RestSettings rest;
  LogSettings log;
  std::string address_file;  // absolute; empty if none is wanted

  std::optional<ZooKeeperSettings> zookeeper;
  /// Where a JobManager keeps its jobs; absolute. Empty for a lone one that has none set: it has a folder for each port
  /// under the user's state folder.
  std::string storage_folder;

  std::size_t state_memory = 0;  // of all slots together
  std::string spill_folder;      // absolute
  Duration cancellation_timeout = std::chrono::seconds{10};
  Duration drain_timeout = std::chrono::seconds{30};
  /// A JobManager's defaults for its jobs. The checkpoint folder is always among them, and all folders are absolute.
  Options job_defaults;
  StoreOptions stores;  // for the storage folder
};

/// The command line of `weir node`.
struct NodeFlags {
  void declare(Parameters& parameters);

  std::string role;
  std::string listen;
  std::string http;
  std::string join;
  std::string advertise;
  std::optional<std::uint64_t> slots;
  std::string file;
  std::string certificates;
  std::vector<std::string> definitions;
};

/// Those of the file and of -D, without the other flags.
NodeKeys read_node_keys(const NodeFlags& flags);
/// Flags override -D, which overrides the file. Throws a usage error for anything that is wrong or unsafe.
/// It configures the log as soon as it knows how.
NodeConfig read_node_config(const NodeFlags& flags);

/// For `weir run --http`, under the same rules as a node's port.
RestSettings rest_settings_of_run(const std::string& http, const std::string& certificates);

}  // namespace weir
