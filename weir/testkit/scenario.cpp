#include "weir/testkit/scenario.hpp"

#include <algorithm>
#include <array>
#include <random>

#include <fmt/core.h>

#include "weir/core/text.hpp"

namespace weir {
namespace {

using std::chrono::microseconds;

/// The standard's distributions differ between libraries; the engine's own output does not.
class Dice {
 public:
  Dice(std::uint64_t seed, std::string_view purpose) : engine_(checksum(purpose, seed)) {}

  std::uint64_t bits() { return engine_(); }
  std::uint64_t below(std::uint64_t limit) { return engine_() % std::max<std::uint64_t>(limit, 1); }
  bool one_in(std::uint64_t count) { return below(count) == 0; }
  std::uint32_t parallelism(const SimulatedJob& job) {
    return 1 + static_cast<std::uint32_t>(below(job.settings().parallelism));
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace

std::string Schedule::text() const {
  return fmt::format("batches of {}, a checkpoint every {}, {} for state{}{}", settings.batch_size,
                     format_duration(settings.checkpoint_interval), format_bytes(settings.state_memory),
                     settings.chaining ? "" : ", no chaining",
                     nodes == 0 ? "" : ", on " + format_count(nodes, "TaskManager"));
}

Schedule plain_schedule(const SimulatedJob& job) {
  Schedule schedule{.settings = job.settings(), .timing = {.tick = microseconds{10}}};
  schedule.settings.checkpoint_interval = {};
  return schedule;
}

std::uint32_t draw_nodes(const SimulatedJob& job, std::uint64_t seed) {
  return job.nodes().value_or(seed % 3 == 0 ? Dice(seed, "nodes").pick({2U, 3U, 3U, 4U}) : 0);
}

// Batches, ticks and the interval follow the size of the input, so that several checkpoints fall inside any input.
Schedule draw_schedule(const SimulatedJob& job, std::uint64_t seed, std::uint32_t nodes) {
  constexpr std::uint64_t large_input = 5000;
  constexpr std::int64_t ticks_per_batch = 10;
  Dice dice(seed, "schedule");
  Schedule schedule{.seed = seed, .settings = job.settings(), .nodes = nodes};
  Settings& settings = schedule.settings;
  const std::uint64_t records = job.records();

  settings.parallelism = dice.parallelism(job);
  settings.chaining = settings.chaining && !dice.one_in(4);
  settings.retained_checkpoints = dice.pick({1U, 1U, 2U});
  settings.batch_size = std::clamp<std::size_t>(records / dice.pick({1U, 8U, 20U, 20U, 50U, 50U, 200U}), 1, 4096);
  if (dice.one_in(3)) settings.state_memory = std::max<std::size_t>(records, 256) * dice.pick({4U, 16U, 128U});

  // Slow ticks make the runtime shrink its batches to single records, which only a small input can afford.
  schedule.timing.tick = microseconds{records > large_input ? dice.pick({20, 50}) : dice.pick({50, 200, 500, 1000})};
  // Nodes work side by side, and share the one clock.
  schedule.timing.tick /= nodes + 1;
  if (dice.one_in(2)) schedule.timing.slow_actors = dice.bits();
  schedule.timing.slow_disk = dice.one_in(8);
  const auto batches = static_cast<std::int64_t>(records / settings.batch_size);
  const auto length = schedule.timing.tick * ticks_per_batch * batches + job.waits();
  settings.checkpoint_interval = std::chrono::floor<Duration>(length / dice.pick({2, 4, 8, 16})) + Duration{1};
  schedule.longest_pause = Duration{dice.pick({0, 0, 100, nodes == 0 ? 10'000 : 200})};
  schedule.longest_link_delay = microseconds{dice.pick({0, 200, 2000, 10'000})};
  return schedule;
}

const char* fault_name(SimulatedFault::Kind kind) {
  constexpr std::array<const char*, SimulatedFault::kinds> names{"crash",
                                                                 "power cut",
                                                                 "disk errors",
                                                                 "full disk",
                                                                 "stop with savepoint",
                                                                 "node kill",
                                                                 "node loss",
                                                                 "drain",
                                                                 "freeze",
                                                                 "partition",
                                                                 "link cut",
                                                                 "one-way cut",
                                                                 "link delay",
                                                                 "refused dials",
                                                                 "leader change",
                                                                 "coordinator outage",
                                                                 "cancel",
                                                                 "savepoint request",
                                                                 "rescale request",
                                                                 "upgrade request"};
  return names.at(static_cast<std::size_t>(kind));
}

std::vector<SimulatedFault> draw_faults(const SimulatedJob& job, const Schedule& schedule, const Occasions& occasions) {
  using enum SimulatedFault::Kind;
  constexpr std::uint64_t max_faults = 5;
  Dice dice(schedule.seed, "faults");
  std::vector<SimulatedFault> faults(1 + dice.below(max_faults));
  std::uint32_t parallelism = schedule.settings.parallelism;
  for (SimulatedFault& fault : faults) {
    fault.kind = dice.pick(
        {crash, crash, crash, power_cut, power_cut, power_cut, disk_errors, disk_errors, full_disk, stop, stop});
    if (schedule.nodes > 0) {
      // A zombie can do the most harm.
      fault.kind = dice.one_in(3) ? dice.pick({freeze, freeze, freeze, leader_change, partition})
                                  : static_cast<SimulatedFault::Kind>(dice.below(SimulatedFault::kinds));
    }
    const auto any = std::next(occasions.begin(), static_cast<std::ptrdiff_t>(dice.below(occasions.size())));
    fault.occasion = dice.pick<std::string_view>({any_step, any_change, any->first});
    // Some faults follow closely on the one before, to strike during its recovery.
    const std::uint64_t count = occasions.find(fault.occasion)->second;
    const bool is_close = &fault != faults.data() && dice.one_in(3);
    fault.skipped = dice.below(is_close ? count / 16 + 1 : std::min(count, 3 * count / (2 * faults.size()) + 1));
    if (dice.one_in(2)) parallelism = dice.parallelism(job);
    fault.parallelism = parallelism;
  }
  return faults;
}

}  // namespace weir
