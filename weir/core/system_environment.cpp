// The Environment of a real process.
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include <spdlog/spdlog.h>

#include "weir/core/crash_stack.hpp"
#include "weir/core/environment.hpp"
#include "weir/core/status_line.hpp"

namespace weir {
namespace {

/// Starts a thread whenever all are busy, since one work may wait for another. Callers bound their own work.
class ElasticPool {
 public:
  ~ElasticPool() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void run(std::function<void()> work) {
    {
      const std::lock_guard lock(mutex_);
      queue_.push_back(std::move(work));
      if (queue_.size() > waiting_ && !closing_) threads_.emplace_back([this] { serve(); });
    }
    changed_.notify_one();
  }

 private:
  void serve() {
    prepare_thread_for_crashes();
    std::unique_lock lock(mutex_);
    while (true) {
      ++waiting_;
      changed_.wait(lock, [this] { return closing_ || !queue_.empty(); });
      --waiting_;
      if (queue_.empty()) return;
      std::function<void()> work = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      std::exchange(work, nullptr)();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> queue_;
  std::vector<std::thread> threads_;
  std::size_t waiting_ = 0;
  bool closing_ = false;
};

class SystemEnvironment final : public Environment {
 public:
  explicit SystemEnvironment(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {}

  Timestamp now() override { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
  Instant steady_now() override { return std::chrono::steady_clock::now(); }
  std::uint64_t random() override {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }
  Storage& storage() override { return storage_ ? *storage_ : local_storage(); }
  void run_blocking(std::function<void()> work) override { pool_.run(std::move(work)); }
  void print(std::string_view lines) override {
    const std::lock_guard lock(print_mutex_);
    print_clear_of_status_line(lines);
  }
  void log(const std::string& event) override { spdlog::info("{}", event); }
  void warn(const std::string& event) override { spdlog::warn("{}", event); }
  void reach(std::string_view step) override {
    if (freeze_at_ == nullptr || step != freeze_at_ || freezes_in_.fetch_sub(1) != 1) return;
    std::ignore = std::raise(SIGSTOP);
  }

 private:
  // For tests, which then kill the process or wake it: docs/testing.md.
  // NOLINTBEGIN(concurrency-mt-unsafe)
  const char* freeze_at_ = std::getenv("WEIR_FREEZE_AT");
  const char* freeze_count_ = std::getenv("WEIR_FREEZE_COUNT");
  // NOLINTEND(concurrency-mt-unsafe)
  std::atomic<std::int64_t> freezes_in_ = freeze_count_ == nullptr ? 1 : std::strtol(freeze_count_, nullptr, 10);
  std::shared_ptr<Storage> storage_;
  std::mutex print_mutex_;
  ElasticPool pool_;
};

}  // namespace

std::unique_ptr<Environment> make_system_environment(std::shared_ptr<Storage> storage) {
  return std::make_unique<SystemEnvironment>(std::move(storage));
}

}  // namespace weir
