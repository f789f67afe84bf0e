#include "weir/node/server/node_config.hpp"

#include <algorithm>
#include <filesystem>

#include <spdlog/spdlog.h>

#include "weir/core/error.hpp"
#include "weir/core/option_values.hpp"
#include "weir/core/path.hpp"
#include "weir/core/text.hpp"
#include "weir/node/server/config_file.hpp"

namespace weir {
namespace {

constexpr const char* loopback = "127.0.0.1";
constexpr std::uint16_t job_manager_port = 6123;
constexpr std::uint16_t rest_port = 8081;
constexpr std::size_t shortest_token = 16;

HostPort parse_address(const std::string& flag, const std::string& text) {
  HostPort address = HostPort::parse(text, flag);
  option::read_value(flag, text, [&] { address.host = parse_host(address.host); });
  return address;
}

void bind_to(EndpointKeys& endpoint, const HostPort& address) {
  endpoint.bind_host = address.host;
  endpoint.bind_port = address.port;
  endpoint.port.reset();
}

void advertise(EndpointKeys& endpoint, const std::string& text) {
  const bool has_port = text.find("]:") != std::string::npos || std::ranges::count(text, ':') == 1;
  if (!has_port) return option::read_value("--advertise", text, [&] { endpoint.host = parse_host(text); });
  const HostPort address = parse_address("--advertise", text);
  endpoint.host = address.host;
  endpoint.port = address.port;
}

EndpointKeys& own_endpoint(NodeKeys& keys) {
  return keys.role == Role::task_manager ? keys.task_manager : keys.job_manager;
}

/// One file can serve all nodes, so a key of another role is let be. A flag of another role is a mistake.
void apply_flags(const NodeFlags& flags, NodeKeys& keys) {
  if (!flags.join.empty()) keys.role = Role::task_manager;
  if (!flags.role.empty()) option::read_value("--role", flags.role, [&] { keys.role = parse_role(flags.role); });
  const bool is_task_manager = keys.role == Role::task_manager;
  if (!flags.join.empty()) {
    if (!is_task_manager) throw_usage("only a TaskManager joins; leave out --role. JobManagers meet through ZooKeeper");
    if (keys.uses_zookeeper) spdlog::info("--join is ignored, since ZooKeeper names the leader");
    const HostPort leader = parse_address("--join", flags.join);
    keys.job_manager = {.host = leader.host, .port = leader.port};
  }
  if (flags.slots) {
    if (keys.role == Role::job_manager) throw_usage("a JobManager has no slots; leave out --slots or use --role all");
    const std::string slots = std::to_string(*flags.slots);
    option::read_value("--slots", slots, [&] { keys.slots = option::number(slots, 1, max_slots); });
  }
  if (!flags.http.empty()) {
    if (is_task_manager) keys.rest = {};
    bind_to(keys.rest, parse_address("--http", flags.http));
  }
  if (!flags.certificates.empty()) keys.certificates = flags.certificates;

  EndpointKeys& own = own_endpoint(keys);
  own.bind_port = own.bind_port.value_or(own.port.value_or(is_task_manager ? 0 : job_manager_port));
  if (!flags.listen.empty()) bind_to(own, parse_address("--listen", flags.listen));
  if (!flags.advertise.empty()) advertise(own, flags.advertise);
}

void read_certificates(const std::string& given, NodeConfig& config) {
  const auto file = [&](const char* name) {
    std::string path = std::filesystem::path(absolute_path(given)) / name;
    if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
      throw_usage(given + " has no " + name + "; `weir certificates DIR` makes a folder for --certificates");
    }
    return path;
  };
  config.links.tls = TlsFiles{file("ca.pem"), file("node.pem"), file("node.key")};
  if (!config.serves_http) return;
  config.rest.tls = config.links.tls;
  std::string& token = config.rest.token = read_small_file(file("token"));
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  if (token.size() < shortest_token || std::ranges::any_of(token, [](char c) { return c <= ' ' || c > '~'; })) {
    throw_usage(fmt::format("{} must hold one word of at least {} ASCII characters", file("token"), shortest_token));
  }
}

/// What the messages about an endpoint call its parts.
struct EndpointNames {
  const char* port;
  const char* bind_flag;
  const char* advertise_flag;
};

/// The address to listen on, and the one to advertise.
std::pair<HostPort, HostPort> resolve(const EndpointKeys& keys, const EndpointNames& names, bool is_secure) {
  const HostPort listen{keys.bind_host.empty() ? loopback : keys.bind_host, *keys.bind_port};
  const HostPort advertised{keys.host.empty() ? listen.host : keys.host, keys.port.value_or(0)};
  if (!listen.is_loopback() && !is_secure) {
    throw_usage(
        fmt::format("{} {} is open to other hosts, and whoever reaches it can run code on every node. Make "
                    "certificates with `weir certificates DIR`, copy them to every node, and add --certificates DIR",
                    names.port, listen.text()));
  }
  if (advertised.is_wildcard()) {
    throw_usage(fmt::format("nobody can dial {} at {}; name this host with {}", names.port, advertised.host,
                            names.advertise_flag));
  }
  // A loopback bind that is spelt out may be the end of a tunnel.
  if (keys.bind_host.empty() && !advertised.is_loopback()) {
    throw_usage(fmt::format("{} is advertised at {} but listens on {} alone; add {} 0.0.0.0:{}{}", names.port,
                            advertised.host, loopback, names.bind_flag, listen.port,
                            is_secure ? "" : " and --certificates DIR"));
  }
  return {listen, advertised};
}

void place_rest(EndpointKeys keys, NodeConfig& config) {
  keys.bind_port = keys.bind_port.value_or(keys.port.value_or(rest_port));
  const bool is_open = !keys.bind_host.empty() && !HostPort{keys.bind_host}.is_loopback();
  if (keys.host.empty() && is_open && !config.advertised.is_loopback()) keys.host = config.advertised.host;
  std::tie(config.rest.listen, config.rest.advertised) =
      resolve(keys, {"the REST port", "--http", "-D rest.address=HOST"}, config.rest.tls.has_value());
}

/// Links from 127.0.0.2 can reach only IPv4 loopback addresses, so they are tied to it only when all that the node
/// knows of is there. The system picks 127.0.0.1 by itself, which leaves a node with the default address free to dial
/// anywhere.
std::string source_host(const NodeConfig& config, std::vector<HostPort> known) {
  known.insert(known.end(), {config.listen, config.advertised});
  const auto is_near = [](const HostPort& address) {
    return address.is_loopback() && address.host.starts_with("127.");
  };
  return config.listen.host != loopback && std::ranges::all_of(known, is_near) ? config.listen.host : "";
}

void find_leader(const NodeKeys& keys, NodeConfig& config) {
  std::vector<HostPort> known;
  if (keys.uses_zookeeper) {
    if (keys.quorum.empty()) throw_usage("ZooKeeper's servers are not named; set high-availability.zookeeper.quorum");
    if ((keys.root + keys.cluster_id).empty()) throw_usage("high-availability.zookeeper.path.root must be below /");
    known = keys.quorum;
    ZooKeeperSettings& zookeeper = config.zookeeper.emplace();
    // ZooKeeper's client takes an IPv6 address without brackets.
    for (const auto& [host, port] : known) {
      zookeeper.quorum += fmt::format("{}{}:{}", zookeeper.quorum.empty() ? "" : ",", host, port);
    }
    zookeeper.path = keys.root + keys.cluster_id;
    zookeeper.session_timeout = keys.session_timeout.value_or(zookeeper.session_timeout);
  } else if (!config.runs_job_manager) {
    const EndpointKeys& leader = keys.job_manager;
    known = {{leader.host.empty() ? loopback : leader.host, leader.port.value_or(job_manager_port)}};
    config.join = known[0].text();
    if (known[0].port == 0 || known[0].is_wildcard()) {
      throw_usage("cannot join " + config.join + "; give --join the address that the JobManager advertises");
    }
  }
  if (!keys.uses_zookeeper && !keys.quorum.empty()) {
    spdlog::warn("high-availability.zookeeper.quorum is ignored, since high-availability.type is not zookeeper");
  }
  if (config.advertised.is_loopback() && !std::ranges::all_of(known, &HostPort::is_loopback)) {
    spdlog::warn("nodes on other hosts cannot reach this one at {}; see --listen and --advertise",
                 config.advertised.host);
  }
  config.links.source_host = source_host(config, known);
}

void set_timeouts(const NodeKeys& keys, NodeConfig& config) {
  LinkSettings& links = config.links;
  links.heartbeat_timeout = keys.heartbeat_timeout.value_or(links.heartbeat_timeout);
  links.heartbeat_interval =
      keys.heartbeat_interval.value_or(std::min(links.heartbeat_interval, links.heartbeat_timeout / 10));
  if (links.heartbeat_interval >= links.heartbeat_timeout) {
    throw_usage(fmt::format("heartbeat.timeout ({} ms) must be longer than heartbeat.interval ({} ms)",
                            links.heartbeat_timeout.count(), links.heartbeat_interval.count()));
  }
  config.cancellation_timeout = keys.cancellation_timeout.value_or(config.cancellation_timeout);
  config.drain_timeout = keys.drain_timeout.value_or(config.drain_timeout);
}

void set_folders(const NodeKeys& keys, const Settings& defaults, NodeConfig& config) {
  config.spill_folder =
      absolute_path(keys.job.spill_folder.empty() ? defaults.checkpoint_folder + "/spill" : keys.job.spill_folder);
  if (!keys.storage_folder.empty()) config.storage_folder = absolute_path(keys.storage_folder + keys.cluster_id);
  const bool has_standbys = keys.uses_zookeeper && config.runs_job_manager;
  if (has_standbys && config.storage_folder.empty()) {
    throw_usage("with ZooKeeper, set high-availability.storageDir to a folder that all JobManagers share");
  }
  // A home folder would not outlive its host.
  const bool uses_storage = has_standbys && keys.job.checkpoint_folder.empty();
  std::string checkpoints =
      keys.job.checkpoint_folder.empty() ? defaults.checkpoint_folder : keys.job.checkpoint_folder;
  if (uses_storage) checkpoints = config.storage_folder + "/checkpoints";
  config.job_defaults.emplace_back("execution.checkpointing.dir", absolute_path(checkpoints));
  if (!keys.job.savepoint_folder.empty()) {
    config.job_defaults.emplace_back("execution.checkpointing.savepoint-dir", absolute_path(keys.job.savepoint_folder));
  }
}

}  // namespace

void NodeFlags::declare(Parameters& parameters) {
  parameters.text("--role", "all|jobmanager|taskmanager", "What the node is (all)", role);
  parameters.text("--listen", "HOST:PORT", "The port for other nodes (127.0.0.1:6123; a TaskManager picks one)",
                  listen);
  parameters.text("--http", "HOST:PORT",
                  "The port of the dashboard and API (127.0.0.1:8081), or of a TaskManager's health", http);
  parameters.text("--join", "HOST:PORT", "Be a TaskManager of this JobManager", join);
  parameters.text("--advertise", "HOST[:PORT]", "Where other nodes reach this one, if not where it listens", advertise);
  parameters.number("--slots", "How many slots to offer (one for each core)", slots, {});
  parameters.text("--certificates", "DIR", "Use TLS and a token, from `weir certificates DIR`", certificates);
  parameters.text("-c,--config", "FILE", "Read options from a YAML file", file);
  parameters.texts("-D", "KEY=VALUE", "Set an option; docs/node-options.md lists them", definitions);
}

RestSettings rest_settings_of_run(const std::string& http, const std::string& certificates) {
  NodeConfig config;
  if (!certificates.empty()) read_certificates(certificates, config);
  config.rest.listen = parse_address("--http", http);
  return config.rest;
}

NodeKeys read_node_keys(const NodeFlags& flags) {
  NodeKeys keys;
  keys.job.checkpoint_folder.clear();  // to see whether one is set
  keys.job.log.format = LogSettings::Format::text;
  for (const auto& [key, value, place] :
       flags.file.empty() ? std::vector<ConfigEntry>() : read_config_file(flags.file)) {
    try {
      if (!keys.set(key, value)) keys.ignored.push_back(key);
    } catch (const Error&) {
      throw current_error(place);
    }
  }
  for (const std::string& definition : flags.definitions) {
    const std::size_t equals = definition.find('=');
    const std::string key = definition.substr(0, equals);
    // The word is not shown, as it may hold a secret.
    if (equals == std::string::npos || key.find_first_of(": ") != std::string::npos) {
      throw_usage("-D takes KEY=VALUE, such as -D heartbeat.timeout=5s");
    }
    if (!keys.set(key, definition.substr(equals + 1))) keys.ignored.push_back(key);
  }
  return keys;
}

NodeConfig read_node_config(const NodeFlags& flags) {
  const Settings defaults;
  NodeKeys keys = read_node_keys(flags);
  configure_log(keys.job.log);
  if (!keys.ignored.empty()) {
    spdlog::info("these Flink options mean nothing here, and are ignored: {}", join(keys.ignored));
  }
  apply_flags(flags, keys);

  NodeConfig config{.runs_job_manager = keys.role != Role::task_manager,
                    .slots = keys.role == Role::job_manager ? 0 : keys.slots.value_or(defaults.parallelism),
                    .serves_http = keys.role != Role::task_manager || !flags.http.empty(),
                    .log = keys.job.log,
                    .state_memory = keys.job.state_memory,
                    .job_defaults = keys.job_options,
                    .stores = keys.job.stores};
  if (!keys.certificates.empty()) read_certificates(keys.certificates, config);
  std::tie(config.listen, config.advertised) =
      resolve(own_endpoint(keys), {"the node's port", "--listen", "--advertise HOST"}, config.links.tls.has_value());
  if (config.serves_http) place_rest(keys.rest, config);
  find_leader(keys, config);
  config.address_file = absolute_path(keys.address_file);
  set_timeouts(keys, config);
  set_folders(keys, defaults, config);
  return config;
}

}  // namespace weir
