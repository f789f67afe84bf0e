#include "weir/core/option_values.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <span>

#include "weir/core/error.hpp"
#include "weir/core/path.hpp"
#include "weir/core/settings.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

using option::Text;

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

namespace option {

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
  if (text.empty()) throw_usage("a path or a URL");
  check_url(text);
  return std::string(text);
}

std::string local_folder(Text text) {
  if (text.empty() || (is_url(text) && !text.starts_with("file:"))) throw_usage("a local path or a file:// URL");
  return folder(text);
}

void read_value(Text key, Text value, FunctionRef<void()> read) {
  try {
    read();
  } catch (const Error& expected) {
    const bool may_hold_password = value.find('@') != Text::npos;  // as in s3://KEY:SECRET@bucket
    throw_usage("the option " + std::string(key) + " takes " + expected.what() +
                (may_hold_password ? "" : ", not '" + std::string(value) + "'"));
  }
}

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
                                                 "s3.attempts.",
                                                 "s3.connection.maximum",
                                                 "s3.connection.timeout",
                                                 "s3.fast.upload",
                                                 "s3.max-connections",
                                                 "s3.multipart.",
                                                 "s3.retry.",
                                                 "s3.threads.",
                                                 "s3.upload.",
                                                 "sql-client.",
                                                 "state.backend",
                                                 "table.display.max-column-width",
                                                 "table.dml-sync",
                                                 "table.dynamic-table-options.enabled",
                                                 "table.exec.async-lookup.",
                                                 "table.exec.deduplicate.mini-batch.",
                                                 "table.exec.mini-batch.",
                                                 "table.exec.resource.",
                                                 "table.exec.simplify-operator-name-enabled",
                                                 "table.exec.sink.keyed-shuffle",
                                                 "table.exec.sink.upsert-materialize",
                                                 "table.exec.sort.",
                                                 "table.exec.source.cdc-events-duplicate",
                                                 "table.exec.spill-compression.",
                                                 "table.generated-code.",
                                                 "table.optimizer.",
                                                 "taskmanager.memory.flink.",
                                                 "taskmanager.memory.framework.",
                                                 "taskmanager.memory.jvm-",
                                                 "taskmanager.memory.managed.fraction",
                                                 "taskmanager.memory.network.",
                                                 "taskmanager.memory.process.",
                                                 "taskmanager.memory.task.",
                                                 "taskmanager.network."});
  return std::ranges::any_of(prefixes, [&](Text prefix) { return key.starts_with(prefix); });
}

}  // namespace option
}  // namespace weir
