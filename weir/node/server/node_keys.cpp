#include "weir/node/server/node_keys.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <arpa/inet.h>

#include "weir/core/error.hpp"
#include "weir/core/option_values.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

using namespace option;

bool is_name(Text text) {
  const auto fits = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || Text("-_.").find(static_cast<char>(letter)) != Text::npos;
  };
  return !text.empty() && std::ranges::all_of(text, fits);
}

std::uint16_t port(Text text) { return static_cast<std::uint16_t>(number(text, 0, UINT16_MAX)); }

Duration timeout(Text text) {
  const Duration value = duration(text);
  if (value < Duration{10} || value > std::chrono::days{1}) throw_usage("a duration from 10ms to 1d");
  return value;
}

std::vector<HostPort> quorum(Text text) {
  std::vector<HostPort> servers;
  try {
    for (const Text server : split_list(text, ',')) {
      servers.push_back(HostPort::parse(server, 2181, ""));
      parse_host(servers.back().host);
    }
  } catch (const Error&) {
    throw_usage("a list of servers such as zk1:2181,zk2:2181 (a path goes into high-availability.zookeeper.path.root)");
  }
  return servers;
}

std::string znode_path(Text text) {
  std::string path;
  for (const Text name : split_list(text, '/')) {
    if (!is_name(name) || name == "." || name == "..") throw_usage("a path of letters, digits, '-', '_' and '.'");
    path += "/" + std::string(name);
  }
  return path;
}

struct NodeOption {
  Text keys;
  void (*apply)(NodeKeys&, Text);
};

// clang-format off
constexpr auto node_options = std::to_array<NodeOption>({
  {"weir.node.role", [](NodeKeys& k, Text v) { k.role = parse_role(v); }},
  {"weir.node.certificates", [](NodeKeys& k, Text v) { k.certificates = local_folder(v); }},
  {"weir.node.address-file", [](NodeKeys& k, Text v) { k.address_file = local_folder(v); }},
  {"weir.node.drain-timeout", [](NodeKeys& k, Text v) { k.drain_timeout = duration(v); }},
  {"jobmanager.rpc.address", [](NodeKeys& k, Text v) { k.job_manager.host = parse_host(v); }},
  {"jobmanager.rpc.port", [](NodeKeys& k, Text v) { k.job_manager.port = port(v); }},
  {"jobmanager.bind-host", [](NodeKeys& k, Text v) { k.job_manager.bind_host = parse_host(v); }},
  {"jobmanager.rpc.bind-port", [](NodeKeys& k, Text v) { k.job_manager.bind_port = port(v); }},
  {"taskmanager.host", [](NodeKeys& k, Text v) { k.task_manager.host = parse_host(v); }},
  {"taskmanager.rpc.port", [](NodeKeys& k, Text v) { k.task_manager.port = port(v); }},
  {"taskmanager.bind-host", [](NodeKeys& k, Text v) { k.task_manager.bind_host = parse_host(v); }},
  {"taskmanager.rpc.bind-port", [](NodeKeys& k, Text v) { k.task_manager.bind_port = port(v); }},
  {"taskmanager.numberOfTaskSlots", [](NodeKeys& k, Text v) { k.slots = number(v, 1, max_slots); }},
  {"rest.address", [](NodeKeys& k, Text v) { k.rest.host = parse_host(v); }},
  {"rest.port", [](NodeKeys& k, Text v) { k.rest.port = port(v); }},
  {"rest.bind-address", [](NodeKeys& k, Text v) { k.rest.bind_host = parse_host(v); }},
  {"rest.bind-port", [](NodeKeys& k, Text v) { k.rest.bind_port = port(v); }},
  {"heartbeat.interval", [](NodeKeys& k, Text v) { k.heartbeat_interval = timeout(v); }},
  {"heartbeat.timeout", [](NodeKeys& k, Text v) { k.heartbeat_timeout = timeout(v); }},
  {"task.cancellation.timeout", [](NodeKeys& k, Text v) { k.cancellation_timeout = timeout(v); }},
  {"high-availability.type high-availability",
   [](NodeKeys& k, Text v) { k.uses_zookeeper = choice(v, {"none", "zookeeper"}) == 1; }},
  {"high-availability.cluster-id", [](NodeKeys& k, Text v) { k.cluster_id = znode_path(v); }},
  {"high-availability.storageDir", [](NodeKeys& k, Text v) { k.storage_folder = folder(v); }},
  {"high-availability.zookeeper.quorum", [](NodeKeys& k, Text v) { k.quorum = quorum(v); }},
  {"high-availability.zookeeper.path.root", [](NodeKeys& k, Text v) { k.root = znode_path(v); }},
  {"high-availability.zookeeper.client.session-timeout", [](NodeKeys& k, Text v) { k.session_timeout = timeout(v); }},
  // To ignore another value would leave the cluster less protected than its owner thinks.
  {"high-availability.zookeeper.client.acl", [](NodeKeys&, Text v) { choice(v, {"open"}); }},
});
// clang-format on

/// Flink's keys for parts of a cluster that Weir does not have or tunes by itself.
bool means_nothing_to_node(Text key) {
  constexpr auto prefixes = std::to_array<Text>({"blob.",
                                                 "cluster.",
                                                 "env.",
                                                 "fs.",
                                                 "heartbeat.rpc-failure-threshold",
                                                 "high-availability.jobmanager.port",
                                                 "high-availability.zookeeper.client.connection-timeout",
                                                 "high-availability.zookeeper.client.max-retry",
                                                 "high-availability.zookeeper.client.retry-wait",
                                                 "high-availability.zookeeper.client.tolerate-",
                                                 "historyserver.",
                                                 "jobmanager.archive.",
                                                 "jobmanager.execution.",
                                                 "jobmanager.heap.",
                                                 "jobmanager.scheduler",
                                                 "metrics.",
                                                 "query.",
                                                 "resourcemanager.",
                                                 "rest.client.",
                                                 "rest.flamegraph.",
                                                 "rest.profiling.",
                                                 "rest.server.",
                                                 "slot.",
                                                 "slotmanager.",
                                                 "sql-gateway.",
                                                 "task.cancellation.interval",
                                                 "taskmanager.data.",
                                                 "taskmanager.heap.",
                                                 "web."});
  return means_nothing_here(key) || std::ranges::any_of(prefixes, [&](Text prefix) { return key.starts_with(prefix); });
}

/// Folders are made absolute first, and the log, memory and spill space are the node's, not a job's.
bool is_passed_on_as_given(Text key) {
  return !(key.ends_with("dir") && (key.starts_with("execution.") || key.starts_with("state."))) &&
         !key.starts_with("log.") && key != "io.tmp.dirs" && key != "taskmanager.memory.managed.size";
}

}  // namespace

Role parse_role(Text text) { return static_cast<Role>(choice(text, {"all", "jobmanager", "taskmanager"})); }

std::string parse_host(Text text) {
  std::string host(text.starts_with('[') && text.ends_with(']') ? text.substr(1, text.size() - 2) : text);
  std::array<char, INET6_ADDRSTRLEN> shortest{};
  if (in6_addr six{}; ::inet_pton(AF_INET6, host.c_str(), &six) == 1) {
    return ::inet_ntop(AF_INET6, &six, shortest.data(), shortest.size());
  }
  // The resolver also takes "0" for 0.0.0.0, so each address gets the one spelling that the checks know.
  if (in_addr four{}; is_name(host) && ::inet_aton(host.c_str(), &four) == 1) {
    return ::inet_ntop(AF_INET, &four, shortest.data(), shortest.size());
  }
  if (!is_name(host)) throw_usage("a host's name or address");
  return host;
}

bool NodeKeys::set(const std::string& key, const std::string& value) {
  given.emplace_back(key, value);
  std::vector<std::string> known;
  for (const NodeOption& option : node_options) {
    known.emplace_back(newest_key(option.keys));
    if (!is_spelt(option.keys, key)) continue;
    read_value(key, value, [&] { option.apply(*this, value); });
    return true;
  }
  for (const Text keys : job_keys()) {
    known.emplace_back(newest_key(keys));
    if (!is_spelt(keys, key)) continue;
    if (is_passed_on_as_given(key)) job_options.emplace_back(key, value);
    // Flink takes a list of folders here. Weir spills into the first.
    return job.set(key, key == "io.tmp.dirs" ? value.substr(0, value.find_first_of(",|")) : value);
  }
  if (key.starts_with("security.") || key.starts_with("zookeeper.sasl.")) {
    throw_usage("Weir has no option " + key + "; remove it, and secure the cluster with --certificates DIR");
  }
  if (means_nothing_to_node(key)) return false;
  throw_usage("there is no option '" + key + "'" + did_you_mean(key, known));
}

}  // namespace weir
