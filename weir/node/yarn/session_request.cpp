#include "weir/node/yarn/session_request.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <spdlog/spdlog.h>

#include "weir/core/error.hpp"
#include "weir/core/option_values.hpp"
#include "weir/core/path.hpp"
#include "weir/core/text.hpp"

namespace weir::yarn {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr std::size_t least_task_manager_bytes = 256 * mebibyte;
constexpr std::size_t least_job_manager_bytes = 512 * mebibyte;  // the ApplicationMaster's JVM is in there too
constexpr std::size_t most_container_bytes = std::size_t{1} << 44U;
constexpr std::uint32_t most_containers = 10'000;
constexpr std::size_t longest_name = 100;
constexpr const char* state_memory_key = "taskmanager.memory.managed.size";

std::uint32_t count_of(const char* flag, std::uint64_t value, std::uint32_t most) {
  if (value < 1 || value > most) throw_usage(fmt::format("{} takes a number from 1 to {}", flag, format_count(most)));
  return static_cast<std::uint32_t>(value);
}

std::size_t mebibytes_of(const char* flag, const std::string& text, std::size_t least) {
  std::size_t bytes = 0;
  option::read_value(flag, text, [&] { bytes = option::size(text, least, most_container_bytes); });
  return (bytes + mebibyte - 1) / mebibyte;
}

const std::string& checked_name(const char* flag, const std::string& text) {
  if (text.size() > longest_name || std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c); })) {
    throw_usage(fmt::format("{} takes one line of at most {} bytes", flag, longest_name));
  }
  return text;
}

bool is_set_by_session(std::string_view key) {
  constexpr auto prefixes = std::to_array<std::string_view>(
      {"high-availability", "jobmanager.rpc.", "rest.address", "rest.bind-port", "rest.port", "taskmanager.host",
       "taskmanager.rpc.", "weir.node.address-file", "weir.node.certificates", "weir.node.role"});
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return key.starts_with(prefix); });
}

void check_outlives_container(const std::string& folder) {
  if (folder.empty() || is_url(folder) || folder.starts_with('/')) return;
  throw_usage("the folder " + folder +
              " would lie in a container, and be removed with it; give a URL such as hdfs:///" + folder +
              ", or an absolute path that all hosts share");
}

/// Of a key that is set twice, the last value counts.
std::string to_yaml(const NodeKeys& keys) {
  const Options& options = keys.given;
  std::string yaml;
  std::vector<std::string> ignored;
  for (auto entry = options.begin(); entry != options.end(); ++entry) {
    const auto& [key, value] = *entry;
    if (std::ranges::find(entry + 1, options.end(), key, &Options::value_type::first) != options.end()) continue;
    if (is_set_by_session(key) || std::ranges::count(keys.ignored, key) > 0) {
      ignored.push_back(key);
      continue;
    }
    append_json_string(yaml, key);
    yaml += ": ";
    append_json_string(yaml, value);
    yaml += '\n';
  }
  if (!ignored.empty()) spdlog::info("these options mean nothing in a session, and are ignored: {}", join(ignored));
  return yaml;
}

}  // namespace

void SessionFlags::declare(Parameters& parameters) {
  parameters.number("-n,--containers", "How many TaskManagers to start (1)", containers, {});
  parameters.number("-s,--slots", "The slots of each, and the cores that it asks for (1)", node.slots, {});
  parameters.text("--taskmanager-memory", "SIZE", "The memory of each TaskManager (2g)", task_manager_memory);
  parameters.text("--jobmanager-memory", "SIZE", "The memory of the JobManager's container (1g)", job_manager_memory);
  parameters.text("--queue", "NAME", "YARN's queue (default)", queue);
  parameters.text("--name", "TEXT", "The session's name in YARN", name);
  parameters.text("-c,--config", "FILE", "Read the nodes' options from a YAML file", node.file);
  parameters.texts("-D", "KEY=VALUE", "Set an option of the nodes; docs/node-options.md lists them", node.definitions);
  parameters.text("--timeout", "TIME", "How long to wait for YARN, and for a session to be ready (2min)", patience);
}

std::vector<std::string> SessionFlags::only_for_start() {
  return {"-n", "-s", "--taskmanager-memory", "--jobmanager-memory", "--queue", "--name", "-c", "-D"};
}

Duration SessionFlags::timeout() const {
  Duration value{};
  option::read_value("--timeout", patience, [&] {
    value = option::duration(patience);
    if (value < std::chrono::seconds{1} || value > std::chrono::days{1}) throw_usage("a duration from 1s to 1d");
  });
  return value;
}

SessionRequest read_request(const SessionFlags& flags) {
  NodeKeys keys = read_node_keys(flags.node);
  check_outlives_container(keys.job.checkpoint_folder);
  check_outlives_container(keys.job.savepoint_folder);

  const std::uint32_t slots = count_of("--slots", flags.node.slots.value_or(keys.slots.value_or(1)), max_slots);
  keys.set("taskmanager.numberOfTaskSlots", std::to_string(slots));
  const std::size_t memory = mebibytes_of("--taskmanager-memory", flags.task_manager_memory, least_task_manager_bytes);
  if (std::ranges::find(keys.given, state_memory_key, &Options::value_type::first) == keys.given.end()) {
    keys.set(state_memory_key, fmt::format("{}m", memory * 2 / 5));
  }
  if (keys.job.state_memory >= memory * mebibyte) {
    throw_usage(fmt::format("{} ({}) leaves no room in a container of {}; raise --taskmanager-memory", state_memory_key,
                            format_bytes(keys.job.state_memory), format_bytes(memory * mebibyte)));
  }

  const std::size_t master = mebibytes_of("--jobmanager-memory", flags.job_manager_memory, least_job_manager_bytes);
  const std::uint32_t containers = count_of("--containers", flags.containers.value_or(1), most_containers);
  return {{{"containers", std::to_string(containers)},
           {"slots", std::to_string(slots)},
           {"taskmanager-mib", std::to_string(memory)},
           {"jobmanager-mib", std::to_string(master)},
           {"queue", checked_name("--queue", flags.queue)},
           {"name", checked_name("--name", flags.name)}},
          to_yaml(keys)};
}

}  // namespace weir::yarn
