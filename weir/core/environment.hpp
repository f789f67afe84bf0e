// All that a running job takes from the world. Nothing else in the runtime reads a clock, draws a random number or
// starts a thread, which is what lets the simulator replay a run from a seed.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "weir/core/storage.hpp"
#include "weir/core/time.hpp"

namespace weir {

/// Any thread may call any member.
class Environment {
 public:
  virtual ~Environment() = default;

  /// The wall clock: processing time.
  virtual Timestamp now() = 0;
  virtual Instant steady_now() = 0;
  virtual std::uint64_t random() = 0;
  virtual Storage& storage() = 0;
  /// Runs `work`, which may block and must not throw, away from the actors' threads. There is no order among works.
  virtual void run_blocking(std::function<void()> work) = 0;
  /// Writes whole lines to standard output.
  virtual void print(std::string_view lines) = 0;
  /// Tells the operator of something that has happened in a cluster.
  virtual void log(const std::string& /*event*/) {}
  /// The same for something that has gone wrong.
  virtual void warn(const std::string& event) { log(event); }
  /// Announces a named step of a checkpoint or a commit, so that the simulator can crash exactly there.
  virtual void reach(std::string_view /*step*/) {}
};

/// The real clock and threads, with `storage` or else the local file system. Its destructor waits for blocking work.
std::unique_ptr<Environment> make_system_environment(std::shared_ptr<Storage> storage = nullptr);

}  // namespace weir
