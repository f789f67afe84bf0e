#include "weir/transport/network/event_loop.hpp"

#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/io/network/default_multiplexer.hpp>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "weir/transport/network/sockets.hpp"

namespace weir {

namespace net = caf::io::network;

class EventLoop::Handler final : public net::event_handler {
 public:
  Handler(net::default_multiplexer& multiplexer, int descriptor, Callback on_ready)
      : event_handler(multiplexer, net::invalid_native_socket), on_ready_(std::move(on_ready)) {
    fd_ = descriptor;
    subscribe(net::operation::read, true);
  }
  ~Handler() override { fd_ = net::invalid_native_socket; }  // or CAF would close it

  /// Takes effect at once, since the descriptor may be closed, and its number reused, before the poll ends.
  void subscribe(net::operation operation, bool is_wanted) {
    is_wanted ? backend().add(operation, fd_, this) : backend().del(operation, fd_, this);
    backend().handle_internal_events();
  }

  void handle_event(net::operation /*operation*/) override {
    if (!state_.shutting_down) on_ready_();
  }
  void removed_from_loop(net::operation /*operation*/) override {}
  void graceful_shutdown() override {
    state_.shutting_down = true;
    subscribe(net::operation::write, false);
    subscribe(net::operation::read, false);
  }

 private:
  Callback on_ready_;
};

class EventLoop::Core {
 public:
  void post(Callback work) {
    std::unique_lock lock(mutex_);
    posted_.push_back(std::move(work));
    const bool is_first = posted_.size() == 1;
    lock.unlock();
    if (is_first) ::eventfd_write(wake_.get(), 1);
  }

  void run() {
    // The multiplexer needs an actor system, but runs no actors. This scheduler is the one that starts no threads.
    caf::actor_system_config configuration;
    configuration.set("scheduler.policy", caf::atom("testing"));
    caf::actor_system system(configuration);
    net::default_multiplexer events(&system);
    multiplexer = &events;
    // CAF's own post() blocks when its pipe is full.
    const Handler wake(events, wake_.get(), [this] { run_posted(); });
    const Handler timer(events, timer_.get(), [this] {
      clear(timer_);
      timer_due_ = never;
    });
    started.set_value();
    while (!is_stopping) {
      events.poll_once(arm_timer());
      ring_alarms();
      retired.clear();
    }
  }

  net::default_multiplexer* multiplexer = nullptr;
  std::vector<std::unique_ptr<Handler>> retired;  // the current poll may still hold events for them
  Alarms alarms;
  bool is_stopping = false;
  std::promise<void> started;
  std::thread thread;

 private:
  static void clear(const Descriptor& counter) {
    eventfd_t count = 0;
    ::eventfd_read(counter.get(), &count);
  }

  void run_posted() {
    clear(wake_);
    std::unique_lock lock(mutex_);
    const std::vector<Callback> works = std::exchange(posted_, {});
    lock.unlock();
    for (const Callback& work : works) work();
  }

  /// Returns whether the loop may sleep.
  bool arm_timer() {
    if (alarms.empty()) return true;
    const Instant due = alarms.begin()->first;
    const std::int64_t wait = std::chrono::nanoseconds(due - steady_now()).count();
    if (wait <= 0) return false;
    if (due < timer_due_) {
      const itimerspec time{.it_value = {wait / std::nano::den, wait % std::nano::den}};
      ::timerfd_settime(timer_.get(), 0, &time, nullptr);
      timer_due_ = due;
    }
    return true;
  }

  void ring_alarms() {
    for (const Instant now = steady_now(); !alarms.empty() && alarms.begin()->first < now;) {
      Alarm& alarm = *alarms.begin()->second;
      alarm.cancel();
      const Callback on_due = alarm.on_due_;  // it may destroy the alarm
      on_due();
    }
  }

  Descriptor wake_ = make_event_descriptor();
  Descriptor timer_ = own_descriptor(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "make a timer");
  Instant timer_due_ = never;
  std::mutex mutex_;
  std::vector<Callback> posted_;
};

EventLoop::EventLoop() : core_(std::make_unique<Core>()) {
  const std::future<void> started = core_->started.get_future();
  core_->thread = std::thread(&Core::run, core_.get());
  started.wait();
}

EventLoop::~EventLoop() {
  if (core_->thread.joinable()) stop([] {});
}

void EventLoop::post(Callback work) { core_->post(std::move(work)); }

void EventLoop::stop(Callback last) {
  post([&] {
    last();
    core_->is_stopping = true;
  });
  core_->thread.join();
}

EventLoop::Watch::Watch(EventLoop& loop, int descriptor, Callback on_ready)
    : core_(*loop.core_), handler_(std::make_unique<Handler>(*core_.multiplexer, descriptor, std::move(on_ready))) {}

EventLoop::Watch::~Watch() {
  handler_->graceful_shutdown();
  core_.retired.push_back(std::move(handler_));
}

void EventLoop::Watch::await_room(bool awaits) { handler_->subscribe(net::operation::write, awaits); }

void EventLoop::Alarm::set(Instant time) {
  cancel();
  entry_ = core_.alarms.emplace(time, this);
}

void EventLoop::Alarm::set_soon() {
  if (const Instant now = steady_now(); !entry_ || (*entry_)->first > now) set(now);
}

void EventLoop::Alarm::cancel() {
  if (entry_) core_.alarms.erase(*std::exchange(entry_, std::nullopt));
}

}  // namespace weir
