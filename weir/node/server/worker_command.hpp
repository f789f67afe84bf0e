// `weir worker`: the process in which a node runs job code. Only a node starts it.
#pragma once

#include <memory>
#include <string>

#include "weir/core/log.hpp"
#include "weir/node/command.hpp"
#include "weir/transport/network/link_settings.hpp"

namespace weir {

/// What a node tells all its workers.
struct WorkerSettings {
  LinkSettings links;
  std::string spill_folder;
  LogSettings log;
};
WEIR_RECORD(WorkerSettings, links, spill_folder, log)

std::unique_ptr<Command> make_worker_command();

}  // namespace weir
