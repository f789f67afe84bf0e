// What a seed stands for: a schedule, which any run might meet, and faults.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "weir/testkit/simulated_job.hpp"
#include "weir/testkit/simulated_world.hpp"

namespace weir {

struct Schedule {
  std::uint64_t seed = 0;
  Settings settings;
  SimulatedWorld::Timing timing;
  Duration longest_pause{0};  // of the whole machine, now and then
  std::uint32_t nodes = 0;    // TaskManagers; with none, the job runs embedded
  std::chrono::microseconds longest_link_delay{0};

  std::string text() const;
};

/// The job's own settings, with no checkpoint before the last.
Schedule plain_schedule(const SimulatedJob& job);
/// The number of TaskManagers that the seed runs on.
std::uint32_t draw_nodes(const SimulatedJob& job, std::uint64_t seed);
Schedule draw_schedule(const SimulatedJob& job, std::uint64_t seed, std::uint32_t nodes);

/// How often a run came to each point at which a fault can strike: the two below, and the named steps.
using Occasions = std::map<std::string, std::uint64_t, std::less<>>;
inline constexpr std::string_view any_step = "any step";
inline constexpr std::string_view any_change = "any change to the disk";

struct SimulatedFault {
  enum class Kind : std::uint8_t {
    crash,  // on a cluster, of a worker
    power_cut,
    disk_errors,
    full_disk,
    stop,
    // The rest need a cluster.
    node_kill,
    node_loss,  // nobody is told
    drain,
    freeze,
    partition,
    link_cut,
    one_way_cut,
    link_delay,
    refused_dials,
    leader_change,
    coordinator_outage,
    cancel,
    savepoint,
    rescale,
    upgrade,
  };
  static constexpr std::size_t kinds = static_cast<std::size_t>(Kind::upgrade) + 1;

  Kind kind = Kind::crash;
  std::string occasion;
  std::uint64_t skipped = 0;      // occasions that pass first, counted from the fault before
  std::uint32_t parallelism = 1;  // of the next process
};

const char* fault_name(SimulatedFault::Kind kind);

/// A few faults, spread over a run like the one that had these `occasions`.
std::vector<SimulatedFault> draw_faults(const SimulatedJob& job, const Schedule& schedule, const Occasions& occasions);

}  // namespace weir
