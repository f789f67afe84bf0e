#include "weir/core/settings.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <span>
#include <vector>

#include <sched.h>
#include <unistd.h>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

using Text = std::string_view;

std::string lower(Text text) {
  std::string result(text);
  for (char& letter : result) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

struct UnitSpelling {
  Text spellings;  // each between spaces
  std::int64_t factor;
};

std::optional<std::int64_t> parse_amount(Text text, std::span<const UnitSpelling> units) {
  std::int64_t amount = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
  if (error != std::errc{} || amount < 0) return std::nullopt;
  std::string unit = lower({end, text.data() + text.size()});
  std::erase(unit, ' ');
  if (unit.empty()) return amount;
  for (const auto& [spellings, factor] : units) {
    if (spellings.find(" " + unit + " ") != Text::npos && !__builtin_mul_overflow(amount, factor, &amount)) {
      return amount;
    }
  }
  return std::nullopt;
}

// Each of these throws what it expected; Settings::set() adds the key.

std::uint32_t number(Text text, std::uint32_t least, std::uint32_t most) {
  const auto value = parse_amount(text, {});
  if (!value || *value < least || *value > most) {
    throw_usage("a whole number from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return static_cast<std::uint32_t>(*value);
}

Duration duration(Text text) {
  const auto value = parse_duration(text);
  if (!value || *value > std::chrono::years{100}) throw_usage("a duration such as 500ms, 10s or 5min");
  return *value;
}

std::size_t size(Text text, std::size_t least, std::size_t most) {
  const auto value = parse_size(text);
  if (!value || *value < least || *value > most) {
    throw_usage("a size such as 64m or 2g, from " + format_bytes(least) + " to " + format_bytes(most));
  }
  return *value;
}

std::size_t choice(Text text, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, lower(text));
  if (found == choices.end()) throw_usage("one of " + join(choices));
  return static_cast<std::size_t>(found - choices.begin());
}

bool flag(Text text) { return choice(text, {"false", "true"}) == 1; }

std::string folder(Text text) {
  if (text.starts_with("file:")) text.remove_prefix(text.starts_with("file://") ? 7 : 5);
  if (text.empty() || text.find("://") != Text::npos) throw_usage("a local path or a file:// URL");
  return std::string(text);
}

struct Option {
  Text keys;  // the key, then any older spellings, separated by spaces
  void (*apply)(Settings&, Text);
};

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
      {"io.tmp.dirs", [](Settings& s, Text v) { s.spill_folder = folder(v); }},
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
      {"weir.scheduler",
       [](Settings& s, Text v) {
         s.work_stealing = choice(v, {"sharing", "stealing"}) == 1;
       }},
  };
  return all;
}

/// Flink's keys, and families of keys, for machinery that Weir does not have or tunes by itself.
bool means_nothing_here(Text key) {
  constexpr auto prefixes = std::to_array<Text>({"akka.",
                                                 "classloader.",
                                                 "env.java.",
                                                 "execution.buffer-timeout",
                                                 "execution.checkpointing.externalized-checkpoint-retention",
                                                 "execution.checkpointing.incremental",
                                                 "execution.checkpointing.max-concurrent-checkpoints",
                                                 "execution.checkpointing.min-pause",
                                                 "execution.checkpointing.storage",
                                                 "execution.checkpointing.timeout",
                                                 "execution.checkpointing.tolerable-failed-checkpoints",
                                                 "execution.checkpointing.unaligned",
                                                 "jobmanager.memory.",
                                                 "pekko.",
                                                 "pipeline.auto-watermark-interval",
                                                 "pipeline.generic-types",
                                                 "pipeline.max-parallelism",
                                                 "pipeline.name",
                                                 "pipeline.object-reuse",
                                                 "state.backend",
                                                 "table.exec.mini-batch.",
                                                 "table.optimizer.",
                                                 "taskmanager.memory.flink.",
                                                 "taskmanager.memory.framework.",
                                                 "taskmanager.memory.jvm-",
                                                 "taskmanager.memory.managed.fraction",
                                                 "taskmanager.memory.network.",
                                                 "taskmanager.memory.process.",
                                                 "taskmanager.memory.task.",
                                                 "taskmanager.network.",
                                                 "taskmanager.numberOfTaskSlots"});
  return std::ranges::any_of(prefixes, [&](Text prefix) { return key.starts_with(prefix); });
}

std::uint32_t usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<std::uint32_t>(CPU_COUNT(&cores)) : 1;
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

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr std::array<UnitSpelling, 5> units{{{" ms milli millis millisecond milliseconds ", 1},
                                               {" s sec secs second seconds ", 1000},
                                               {" m min minute minutes ", 60'000},
                                               {" h hour hours ", 3'600'000},
                                               {" d day days ", 86'400'000}}};
  const auto millis = parse_amount(text, units);
  return millis ? std::optional(Duration{*millis}) : std::nullopt;
}

std::optional<std::size_t> parse_size(std::string_view text) {
  constexpr std::array<UnitSpelling, 5> units{{{" b bytes ", 1},
                                               {" k kb kib ", 1LL << 10U},
                                               {" m mb mib ", 1LL << 20U},
                                               {" g gb gib ", 1LL << 30U},
                                               {" t tb tib ", 1LL << 40U}}};
  return parse_amount(text, units);
}

Settings::Settings()
    : parallelism(usable_cores()), checkpoint_folder(state_home() + "/weir"), state_memory(usable_memory() / 5 * 2) {}

bool Settings::set(std::string_view key, std::string_view value) {
  std::vector<std::string> known;
  for (const Option& option : options()) {
    known.emplace_back(option.keys.substr(0, option.keys.find(' ')));
    if (key != known.back() && !option.keys.ends_with(" " + std::string(key))) continue;
    try {
      option.apply(*this, value);
      return true;
    } catch (const Error& expected) {
      throw_usage("the option " + std::string(key) + " takes " + expected.what() + ", not '" + std::string(value) +
                  "'");
    }
  }
  if (means_nothing_here(key)) return false;
  throw_usage("there is no option '" + std::string(key) + "'" + did_you_mean(key, known));
}

}  // namespace weir
