// The options of a run. Keys are Flink's wherever Flink has one; docs/options.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/core/log.hpp"
#include "weir/core/time.hpp"

namespace weir {

enum class RuntimeMode : std::uint8_t { automatic, streaming, batch };

inline constexpr std::uint32_t max_parallelism = 1024;

/// KEY=VALUE pairs. A later one overrides an earlier.
using Options = std::vector<std::pair<std::string, std::string>>;

/// The options s3.* and hdfs.*, by their newest keys. Some are secrets.
using StoreOptions = std::map<std::string, std::string>;

struct Settings {
  /// Starts with the defaults that depend on the machine: parallelism, memory and folders.
  Settings();

  /// Applies `key`=`value`. Returns false for a Flink key that means nothing here; throws a usage error for an
  /// unknown key or a wrong value.
  bool set(std::string_view key, std::string_view value);

  std::uint32_t parallelism = 1;
  RuntimeMode runtime_mode = RuntimeMode::automatic;
  bool chaining = true;
  std::size_t batch_size = 2048;
  std::size_t max_record_bytes = std::size_t{16} << 20U;

  Duration idle_timeout = std::chrono::minutes{1};  // zero: a split is never idle
  Duration max_watermark_drift = std::chrono::hours{1};
  Duration max_timestamp_lead = std::chrono::hours{18};  // beyond every time zone, so local times pass

  Duration checkpoint_interval = std::chrono::seconds{1};  // zero: only the final checkpoint
  std::string checkpoint_folder;                           // each run has its own folder in here
  std::string savepoint_folder;                            // empty: "savepoints" in the checkpoint folder
  std::uint32_t retained_checkpoints = 1;
  bool allow_dropped_state = false;

  std::size_t state_memory = 0;  // of all slots together
  std::string spill_folder;      // empty: the run's own folder

  StoreOptions stores;

  bool restarts = true;
  std::uint32_t restart_attempts = 10;  // in a row, with no checkpoint in between
  Duration first_restart_delay = std::chrono::milliseconds{100};
  Duration max_restart_delay = std::chrono::minutes{1};

  bool work_stealing = false;
  LogSettings log;

  std::string time_zone = "UTC";        // of SQL's TIMESTAMP_LTZ
  Duration state_ttl{0};                // of SQL's unbounded joins, groups and ranks; zero: for ever
  std::optional<bool> splits_distinct;  // none: the optimiser decides
};

/// Flink's spellings: "500 ms", "10s", "5 min", "1h", "2 d". A bare number is milliseconds.
std::optional<Duration> parse_duration(std::string_view text);
/// Flink's spellings: "64k", "100 mb", "2g". A bare number is bytes.
std::optional<std::size_t> parse_size(std::string_view text);

}  // namespace weir
