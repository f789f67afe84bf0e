// The real JobManager, TaskManager and subtask actors on one thread, with a simulated clock. A seed decides which
// message or blocking work comes next, so the same seed always gives the same run.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "weir/actors/job_spec.hpp"

namespace weir {

class SimulatedWorld final : public Environment {
 public:
  SimulatedWorld(std::uint64_t seed, Storage& storage, Timestamp wall_clock);
  SimulatedWorld(const SimulatedWorld&) = delete;
  SimulatedWorld& operator=(const SimulatedWorld&) = delete;
  ~SimulatedWorld() override;

  /// Starts a process that runs one job. Any earlier process is killed first.
  void start(JobSpec spec, JobObserver observer);
  void request(JobRequest request);
  /// Ends the process as kill -9 does: no further message is handled, and no waiting work runs.
  void kill();

  /// Handles one message or runs one blocking work. Returns false if there is none.
  bool step();
  /// When the next alarm of any actor is due.
  std::optional<Instant> next_alarm() const;
  /// Moves the clocks. Alarms that fall due become messages.
  void advance(std::chrono::nanoseconds time);

  /// Called at each named step of a checkpoint or commit.
  std::function<void(std::string_view step)> on_reach;
  /// All that was printed.
  std::string printed;

  Timestamp now() override;
  Instant steady_now() override;
  std::uint64_t random() override { return random_(); }
  Storage& storage() override { return storage_; }
  void run_blocking(std::function<void()> work) override { works_.push_back(std::move(work)); }
  void print(std::string_view lines) override { printed += lines; }
  void reach(std::string_view step) override;

 private:
  struct Actors;

  std::mt19937_64 random_;
  Storage& storage_;
  Timestamp wall_clock_at_start_;
  std::unique_ptr<Actors> actors_;
  std::vector<std::function<void()>> works_;
};

}  // namespace weir
