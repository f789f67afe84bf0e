// Lets any thread get an actor's attention, for as long as the actor wants it.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>

namespace weir {

class Doorbell {
 public:
  explicit Doorbell(std::function<void()> notify) : notify_(std::move(notify)) {}

  /// Notifies once, however often it is rung before answer().
  void ring() {
    if (ringing_.exchange(true)) return;
    const std::lock_guard lock(mutex_);
    if (notify_) notify_();
  }
  /// Call it before looking for what has happened.
  void answer() { ringing_ = false; }
  /// Once this returns, no notification is under way or will come.
  void disconnect() {
    const std::lock_guard lock(mutex_);
    notify_ = nullptr;
  }

 private:
  std::atomic<bool> ringing_ = false;
  std::mutex mutex_;
  std::function<void()> notify_;
};

}  // namespace weir
