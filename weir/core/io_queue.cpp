#include "weir/core/io_queue.hpp"

#include <atomic>
#include <deque>
#include <mutex>
#include <utility>

namespace weir {

class IoQueue::Shared : public std::enable_shared_from_this<Shared> {
 public:
  static constexpr std::size_t max_bytes = std::size_t{4} << 20U;

  struct Item {
    std::function<void()> work;
    std::function<void()> then;
    std::size_t bytes = 0;
  };

  Shared(Environment& environment, std::function<void()> wake) : environment_(environment), wake_(std::move(wake)) {}

  void push(Item item) {
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    bytes_ += item.bytes;
    waiting_.push_back(std::move(item));
    if (!std::exchange(scheduled_, true)) schedule();
  }

  void poll() {
    if (!has_news_.exchange(false)) return;
    std::unique_lock lock(mutex_);
    if (failure_) {
      has_news_ = true;  // for every later poll too
      throw Error(*failure_);
    }
    const std::deque<std::function<void()>> due = std::exchange(due_, {});
    lock.unlock();
    for (const auto& then : due) then();
  }

  void cancel() {
    const std::lock_guard lock(mutex_);
    close();
  }

  bool is_full() const { return bytes_ > max_bytes; }
  bool is_idle() const {
    const std::lock_guard lock(mutex_);
    return !scheduled_;
  }

  void run_next() {
    const std::lock_guard turn(turn_);
    std::unique_lock lock(mutex_);
    if (waiting_.empty()) return;
    Item item = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    std::optional<Error> failure;
    try {
      if (item.work) std::exchange(item.work, nullptr)();
    } catch (...) {
      failure = current_error();
    }
    lock.lock();
    const bool was_full = is_full();
    bytes_ -= item.bytes;
    if (failure) {
      failure_ = failure;
      close();
    } else if (item.then) {
      due_.push_back(std::move(item.then));
    }
    if (failure_ || !due_.empty() || was_full != is_full()) {
      has_news_ = true;
      wake_();
    }
  }

 private:
  void close() {
    closed_ = true;
    for (const Item& item : std::exchange(waiting_, {})) bytes_ -= item.bytes;
  }

  // One work per turn, so that the simulator can crash or switch between any two.
  void schedule() {
    environment_.run_blocking([self = shared_from_this()] {
      self->run_next();
      const std::lock_guard lock(self->mutex_);
      self->scheduled_ = !self->waiting_.empty();
      if (self->scheduled_) self->schedule();
      if (self->closed_) self->wake_();
    });
  }

  Environment& environment_;
  std::function<void()> wake_;
  std::mutex turn_;  // held while a work runs
  mutable std::mutex mutex_;
  std::deque<Item> waiting_;
  std::deque<std::function<void()>> due_;
  std::optional<Error> failure_;
  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<bool> has_news_ = false;
  bool scheduled_ = false;
  bool closed_ = false;
};

IoQueue::IoQueue(Environment& environment, std::function<void()> wake)
    : shared_(std::make_shared<Shared>(environment, std::move(wake))) {}

void IoQueue::post(std::function<void()> work, std::size_t bytes) {
  shared_->push({.work = std::move(work), .bytes = bytes});
}

void IoQueue::when_done(std::function<void()> then) { shared_->push({.then = std::move(then)}); }

void IoQueue::poll() { shared_->poll(); }

bool IoQueue::is_full() const { return shared_->is_full(); }

void IoQueue::make_room() {
  while (shared_->is_full()) shared_->run_next();
}

void IoQueue::cancel() { shared_->cancel(); }

bool IoQueue::is_idle() const { return shared_->is_idle(); }

}  // namespace weir
