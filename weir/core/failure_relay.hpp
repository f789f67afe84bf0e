// Carries an error from a connector's own threads to its operator.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "weir/core/error.hpp"

namespace weir {

/// Copies share the error.
class FailureRelay {
 public:
  explicit FailureRelay(std::function<void()> wake) : shared_(std::make_shared<Shared>(std::move(wake))) {}

  /// Keeps the first error, and wakes the operator. Any thread may call it.
  void operator()(const Error& error) const {
    {
      const std::lock_guard lock(shared_->mutex);
      if (!shared_->error) shared_->error = error;
    }
    shared_->wake();
  }

  void throw_if_failed() const {
    const std::lock_guard lock(shared_->mutex);
    if (const std::optional<Error>& error = shared_->error) throw Error(*error);
  }

 private:
  struct Shared {
    explicit Shared(std::function<void()> waker) : wake(std::move(waker)) {}

    std::function<void()> wake;
    std::mutex mutex;
    std::optional<Error> error;
  };

  std::shared_ptr<Shared> shared_;
};

}  // namespace weir
