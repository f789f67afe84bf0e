#include "weir/core/settings.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <vector>

#include <sched.h>
#include <unistd.h>

#include "weir/core/error.hpp"
#include "weir/core/option_values.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

using namespace option;

struct Option {
  Text keys;  // as newest_key() takes them
  void (*apply)(Settings&, Text);
};

std::string time_zone(Text text) {
  std::string name(text == "default" ? "UTC" : text);
  // The time zone library has its own spelling of an offset.
  if (name.starts_with("GMT+") || name.starts_with("GMT-")) {
    const std::string offset = name.substr(4) + (name.find(':') == std::string::npos ? ":00" : "");
    name = "Fixed/UTC" + name.substr(3, 1) + (offset.find(':') == 1 ? "0" : "") + offset + ":00";
  }
  try {
    return TimeZone(name).name();
  } catch (const Error&) {
    throw_usage("a time zone such as Europe/Berlin or GMT+08:00");
  }
}

const std::vector<Option>& options() {
  static const std::vector<Option> all{
      {"parallelism.default", [](Settings& s, Text v) { s.parallelism = number(v, 1, max_parallelism); }},
      {"execution.runtime-mode",
       [](Settings& s, Text v) {
         s.runtime_mode = RuntimeMode(choice(v, {"automatic", "streaming", "batch"}));
       }},
      {"pipeline.operator-chaining.enabled pipeline.operator-chaining",
       [](Settings& s, Text v) { s.chaining = flag(v); }},
      {"weir.batch-size", [](Settings& s, Text v) { s.batch_size = number(v, 1, 1U << 16U); }},
      {"weir.max-record-size", [](Settings& s, Text v) { s.max_record_bytes = size(v, 1U << 10U, 1U << 30U); }},
      {"table.exec.source.idle-timeout", [](Settings& s, Text v) { s.idle_timeout = duration(v); }},
      {"pipeline.watermark-alignment.max-drift", [](Settings& s, Text v) { s.max_watermark_drift = duration(v); }},
      {"weir.max-timestamp-lead", [](Settings& s, Text v) { s.max_timestamp_lead = duration(v); }},
      {"execution.checkpointing.interval", [](Settings& s, Text v) { s.checkpoint_interval = duration(v); }},
      {"execution.checkpointing.mode",
       [](Settings&, Text v) {
         choice(v, {"exactly_once", "at_least_once"});
       }},
      {"execution.checkpointing.dir state.checkpoints.dir",
       [](Settings& s, Text v) { s.checkpoint_folder = folder(v); }},
      {"execution.checkpointing.savepoint-dir state.savepoints.dir",
       [](Settings& s, Text v) { s.savepoint_folder = folder(v); }},
      {"execution.checkpointing.num-retained state.checkpoints.num-retained",
       [](Settings& s, Text v) { s.retained_checkpoints = number(v, 1, 1000); }},
      {"execution.state-recovery.ignore-unclaimed-state execution.savepoint.ignore-unclaimed-state",
       [](Settings& s, Text v) { s.allow_dropped_state = flag(v); }},
      {"taskmanager.memory.managed.size",
       [](Settings& s, Text v) { s.state_memory = size(v, 1U << 20U, std::size_t{1} << 44U); }},
      {"io.tmp.dirs", [](Settings& s, Text v) { s.spill_folder = local_folder(v); }},
      {"hdfs.http-address", [](Settings& s, Text v) { s.stores["hdfs.http-address"] = v; }},
      {"hdfs.conf-dir env.hadoop.conf.dir", [](Settings& s, Text v) { s.stores["hdfs.conf-dir"] = v; }},
      {"fs.hdfs.hadoopconf", [](Settings& s, Text v) { s.stores["hdfs.conf-dir"] = v; }},
      {"hdfs.user", [](Settings& s, Text v) { s.stores["hdfs.user"] = v; }},
      {"hdfs.delegation-token", [](Settings& s, Text v) { s.stores["hdfs.delegation-token"] = v; }},
      {"hdfs.ca-file", [](Settings& s, Text v) { s.stores["hdfs.ca-file"] = v; }},
      {"s3.endpoint fs.s3a.endpoint", [](Settings& s, Text v) { s.stores["s3.endpoint"] = v; }},
      {"s3.region s3.endpoint.region", [](Settings& s, Text v) { s.stores["s3.region"] = v; }},
      {"s3.access-key s3.access.key", [](Settings& s, Text v) { s.stores["s3.access-key"] = v; }},
      {"s3.secret-key s3.secret.key", [](Settings& s, Text v) { s.stores["s3.secret-key"] = v; }},
      {"s3.session-token s3.session.token", [](Settings& s, Text v) { s.stores["s3.session-token"] = v; }},
      {"s3.path.style.access s3.path-style-access",
       [](Settings& s, Text v) { s.stores["s3.path.style.access"] = flag(v) ? "true" : "false"; }},
      {"restart-strategy.type restart-strategy",
       [](Settings& s, Text v) {
         s.restarts = choice(v, {"exponential-delay", "none", "off", "disable"}) == 0;
       }},
      {"restart-strategy.exponential-delay.attempts-before-reset-backoff",
       [](Settings& s, Text v) { s.restart_attempts = number(v, 0, INT32_MAX); }},
      {"restart-strategy.exponential-delay.initial-backoff",
       [](Settings& s, Text v) { s.first_restart_delay = duration(v); }},
      {"restart-strategy.exponential-delay.max-backoff",
       [](Settings& s, Text v) { s.max_restart_delay = duration(v); }},
      {"table.local-time-zone", [](Settings& s, Text v) { s.time_zone = time_zone(v); }},
      {"table.exec.state.ttl", [](Settings& s, Text v) { s.state_ttl = duration(v); }},
      {"table.optimizer.distinct-agg.split.enabled", [](Settings& s, Text v) { s.splits_distinct = flag(v); }},
      {"table.sql-dialect", [](Settings&, Text v) { choice(v, {"default"}); }},
      {"table.exec.legacy-cast-behaviour", [](Settings&, Text v) { choice(v, {"disabled"}); }},
      {"table.exec.sink.not-null-enforcer", [](Settings&, Text v) { choice(v, {"error"}); }},
      {"table.exec.sink.type-length-enforcer", [](Settings&, Text v) { choice(v, {"ignore"}); }},
      {"log.format",
       [](Settings& s, Text v) {
         s.log.format = LogSettings::Format(choice(v, {"brief", "text", "json"}));
       }},
      {"log.level",
       [](Settings& s, Text v) {
         s.log.level = LogSettings::Level(choice(v, {"debug", "info", "warn", "error"}));
       }},
      {"weir.scheduler",
       [](Settings& s, Text v) {
         s.work_stealing = choice(v, {"sharing", "stealing"}) == 1;
       }},
  };
  return all;
}

bool belongs_to_node(Text key) {
  constexpr auto prefixes =
      std::to_array<Text>({"heartbeat.", "high-availability", "jobmanager.bind-host", "jobmanager.rpc.", "rest.",
                           "task.cancellation.timeout", "taskmanager.bind-host", "taskmanager.host",
                           "taskmanager.numberOfTaskSlots", "taskmanager.rpc.", "weir.node."});
  return std::ranges::any_of(prefixes, [&](Text prefix) { return key.starts_with(prefix); });
}

std::uint32_t usable_cores() {
  cpu_set_t cores;
  const int machine = ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  std::int64_t quota = 0;
  std::int64_t period = 0;
  const bool is_limited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period);
  return static_cast<std::uint32_t>(is_limited ? std::min<std::int64_t>(machine, (quota + period - 1) / period)
                                               : machine);
}

std::size_t usable_memory() {
  const auto machine = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  std::size_t container = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> container ? std::min(machine, container) : machine;
}

std::string state_home() {
  if (const char* xdg = std::getenv("XDG_STATE_HOME"); xdg != nullptr && *xdg != '\0') return xdg;
  const char* home = std::getenv("HOME");
  return std::string(home != nullptr ? home : ".") + "/.local/state";
}

}  // namespace

std::vector<Text> option::job_keys() {
  std::vector<Text> keys;
  for (const Option& option : options()) keys.push_back(option.keys);
  return keys;
}

Settings::Settings()
    : parallelism(usable_cores()), checkpoint_folder(state_home() + "/weir"), state_memory(usable_memory() / 5 * 2) {}

bool Settings::set(std::string_view key, std::string_view value) {
  std::vector<std::string> known;
  for (const Option& option : options()) {
    known.emplace_back(newest_key(option.keys));
    if (!is_spelt(option.keys, key)) continue;
    read_value(key, value, [&] { option.apply(*this, value); });
    return true;
  }
  if (belongs_to_node(key)) throw_usage("the option " + std::string(key) + " belongs to `weir node`, not to a job");
  if (means_nothing_here(key)) return false;
  throw_usage("there is no option '" + std::string(key) + "'" + did_you_mean(key, known));
}

}  // namespace weir
