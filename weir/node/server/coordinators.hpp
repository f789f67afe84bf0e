// The two Coordinators of real nodes: one that elects through ZooKeeper, and one for a JobManager without standbys.
#pragma once

#include <memory>
#include <string>

#include "weir/cluster/coordinator.hpp"
#include "weir/core/error.hpp"
#include "weir/core/storage.hpp"
#include "weir/node/server/node_config.hpp"

namespace weir {

/// ZooKeeper need not be up yet. A blocking call gives up after the session timeout.
std::unique_ptr<Coordinator> make_zookeeper_coordinator(const ZooKeeperSettings& settings);

/// Takes `folder` for this process and begins a new term. Throws if another JobManager has the folder, or if what it
/// holds is damaged. start() makes the candidate the leader at once, and calls the observer before it returns.
std::unique_ptr<Coordinator> make_lone_coordinator(const std::string& folder, Storage& storage = local_storage());

[[noreturn]] inline void throw_deposed() { throw Error(ErrorKind::transient, "this JobManager no longer leads"); }

}  // namespace weir
