// Blocking work that must happen in order, such as the writes, syncs and commits of one subtask.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "weir/core/environment.hpp"
#include "weir/core/error.hpp"

namespace weir {

/// Runs works one at a time, in the order posted. After one throws, the rest are dropped: so a work may rely on all
/// earlier ones having succeeded. Only the owner's thread calls the members.
class IoQueue {
 public:
  /// `wake` is called from any thread when there is something for poll() to report, or room again.
  IoQueue(Environment& environment, std::function<void()> wake);
  IoQueue(const IoQueue&) = delete;
  IoQueue& operator=(const IoQueue&) = delete;
  ~IoQueue() { cancel(); }

  /// `work` runs on another thread, so it must own what it touches. `bytes` is the memory it holds until then.
  void post(std::function<void()> work, std::size_t bytes = 0);
  /// Has poll() call `then` once all that was posted so far has succeeded.
  void when_done(std::function<void()> then);
  /// Calls the when_done() functions that are due. Throws if a work has failed.
  void poll();

  /// The owner should produce no more until it is woken.
  bool is_full() const;
  /// Blocks until the queue is no longer full, by doing the work itself. For code that cannot yield.
  void make_room();
  /// Drops the works that have not started.
  void cancel();
  /// No work is waiting or running.
  bool is_idle() const;

 private:
  class Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace weir
