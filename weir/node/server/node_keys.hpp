// The keys of a node, each read by itself. node_config.cpp weighs them against each other and against the flags.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/cluster/job_package.hpp"
#include "weir/core/address.hpp"
#include "weir/core/settings.hpp"

namespace weir {

enum class Role : std::uint8_t { all, job_manager, task_manager };

inline constexpr std::uint32_t max_slots = 1024;

/// As in Flink, `host` and `port` are what others dial, and the bound port is `port` unless it is set itself.
struct EndpointKeys {
  std::string host;
  std::optional<std::uint16_t> port;
  std::string bind_host;
  std::optional<std::uint16_t> bind_port;
};

struct NodeKeys {
  /// Returns false for a Flink key that means nothing here; throws a usage error for an unknown key or a wrong value.
  bool set(const std::string& key, const std::string& value);

  Role role = Role::all;
  std::optional<std::uint32_t> slots;
  EndpointKeys job_manager;
  EndpointKeys task_manager;
  EndpointKeys rest;
  std::string certificates;
  std::string address_file;

  std::optional<Duration> heartbeat_interval;
  std::optional<Duration> heartbeat_timeout;
  std::optional<Duration> cancellation_timeout;
  std::optional<Duration> drain_timeout;

  bool uses_zookeeper = false;
  std::vector<HostPort> quorum;
  std::string root = "/weir";
  std::string cluster_id = "/default";  // like the root, it is empty or starts with a slash, and ends without one
  std::string storage_folder;
  std::optional<Duration> session_timeout;

  Settings job;                      // holds the memory and the folders
  Options job_options;               // the rest of what `job` was given
  Options given;                     // all that was set, in order
  std::vector<std::string> ignored;  // Flink's keys among them that mean nothing here
};

// These throw what they expected, as the functions of option_values.hpp do.
Role parse_role(std::string_view text);
/// A name or an address; an IPv6 address may be in brackets.
std::string parse_host(std::string_view text);

}  // namespace weir
