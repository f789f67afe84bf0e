// What a new session on YARN is to be. All of it is checked here, before Java starts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/node/server/node_config.hpp"

namespace weir::yarn {

struct SessionFlags {
  void declare(Parameters& parameters);
  static std::vector<std::string> only_for_start();
  Duration timeout() const;

  std::optional<std::uint64_t> containers;
  std::string task_manager_memory = "2g";
  std::string job_manager_memory = "1g";
  std::string queue;
  std::string name = "Weir session";
  std::string patience = "2min";
  NodeFlags node;  // its slots, file and definitions
};

struct SessionRequest {
  Options facts;             // for the launcher's command line, so none is a secret
  std::string node_options;  // YAML with a line for each key, which may hold secrets
};

/// Throws a usage error for a wrong flag, key or value.
SessionRequest read_request(const SessionFlags& flags);

}  // namespace weir::yarn
