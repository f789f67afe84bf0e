#include "weir/actors/loop.hpp"

namespace weir {

void Agenda::after(std::chrono::nanoseconds delay, Action action) const {
  at(environment_.steady_now() + delay, std::move(action));
}

void Agenda::run_blocking(Action work, Completion done) const {
  environment_.run_blocking([work = std::move(work), done = callback<std::optional<Error>>(std::move(done))] {
    std::optional<Error> error;
    try {
      work();
    } catch (...) {
      error = current_error();
    }
    done(std::move(error));
  });
}

Action Agenda::guarded(Action action) const {
  return [life = std::weak_ptr(life_), action = std::move(action)] {
    if (!life.expired()) action();
  };
}

void Reminder::set(std::chrono::nanoseconds delay, Action action) {
  action_ = std::move(action);
  due_ = agenda_.environment().steady_now() + delay;
  if (due_ < armed_for_) arm();
}

void Reminder::arm() {
  armed_for_ = due_;
  agenda_.at(due_, [this, time = due_] {
    if (time != armed_for_) return;
    armed_for_ = never;
    if (action_) due_ <= time ? std::exchange(action_, nullptr)() : arm();
  });
}

}  // namespace weir
