// How a plain class runs as an actor: all that happens to it comes as a call on one Loop, one call at a time.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "weir/core/environment.hpp"
#include "weir/core/error.hpp"

namespace weir {

using Action = std::function<void()>;
/// Gets what a blocking work threw, if anything.
using Completion = std::function<void(const std::optional<Error>&)>;

/// Any thread may call any member. Actions must not throw.
class Loop {
 public:
  virtual ~Loop() = default;
  virtual void post(Action action) = 0;
  virtual void post_at(Instant time, Action action) = 0;
  /// Ends the actor after the action that is running. Later ones are dropped.
  virtual void close() = 0;
};

/// One object's use of a Loop. What is still to come is dropped when the agenda is destroyed, so actions may refer to
/// its owner.
class Agenda {
 public:
  Agenda(std::shared_ptr<Loop> loop, Environment& environment) : loop_(std::move(loop)), environment_(environment) {}
  Agenda(const Agenda&) = delete;
  Agenda& operator=(const Agenda&) = delete;
  ~Agenda() = default;

  /// A function that any thread may call at any time, and that has `handler` called on the loop.
  template <class... Args, class Handler>
  std::function<void(Args...)> callback(Handler handler) const {
    return [loop = loop_, life = std::weak_ptr(life_), handler = std::move(handler)](Args... args) {
      loop->post([life, handler, ... args = std::move(args)]() mutable {
        if (!life.expired()) handler(std::move(args)...);
      });
    };
  }
  void post(Action action) const { loop_->post(guarded(std::move(action))); }
  void at(Instant time, Action action) const { loop_->post_at(time, guarded(std::move(action))); }
  void after(std::chrono::nanoseconds delay, Action action) const;
  /// Runs `work` where it may block, and then `done` on the loop. `work` must own what it touches.
  void run_blocking(Action work, Completion done) const;

  const std::shared_ptr<Loop>& loop() const { return loop_; }
  Environment& environment() const { return environment_; }

 private:
  Action guarded(Action action) const;

  std::shared_ptr<Loop> loop_;
  Environment& environment_;
  std::shared_ptr<bool> life_ = std::make_shared<bool>();
};

/// One action that is put off again and again. A loop holds what is posted until its time, so this posts only when
/// nothing earlier is on its way. It lives as long as the agenda.
class Reminder {
 public:
  explicit Reminder(const Agenda& agenda) : agenda_(agenda) {}

  /// Replaces the action that was set.
  void set(std::chrono::nanoseconds delay, Action action);
  void cancel() { action_ = nullptr; }

 private:
  void arm();

  const Agenda& agenda_;
  Action action_;
  Instant due_ = never;
  Instant armed_for_ = never;
};

}  // namespace weir
