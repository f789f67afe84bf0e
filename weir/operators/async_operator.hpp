// Calls an outside service for each record, with many calls under way at once.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "weir/operators/operator.hpp"

namespace weir {

struct AsyncOptions {
  std::size_t capacity = 100;  // calls under way in each subtask
  Duration timeout = std::chrono::seconds{30};
  /// False lets a result overtake earlier ones, though never a watermark.
  bool ordered = true;
};

/// The end of one call. Any thread may use it at any time, and only the first outcome counts.
class AsyncCall {
 public:
  virtual ~AsyncCall() = default;
  virtual void complete(Column results) = 0;
  virtual void fail(const Error& error) = 0;
};

/// What a user's asynchronous function is given to report its outcome with. It can be copied into a callback.
template <Record T>
class AsyncResult {
 public:
  using Row = T;

  explicit AsyncResult(std::shared_ptr<AsyncCall> call) : call_(std::move(call)) {}

  void complete(T result) const {
    Column results(type_of<T>());
    results.emplace<T>(std::move(result));
    call_->complete(std::move(results));
  }
  /// The record gives no result.
  void skip() const { call_->complete({}); }
  /// Fails the job, which restarts from its last checkpoint.
  void fail(const std::string& message) const { call_->fail({ErrorKind::transient, message}); }

 private:
  std::shared_ptr<AsyncCall> call_;
};

/// Runs one subtask's blocking calls, each on a thread. A call that has timed out keeps its thread until it returns, so
/// beyond twice the capacity no more are started: they time out too.
class BlockingCalls {
 public:
  explicit BlockingCalls(const AsyncOptions& options) : capacity_(options.capacity) {}

  void start(Environment& environment, std::shared_ptr<AsyncCall> call, std::function<void()> work);

 private:
  std::size_t capacity_;
  std::shared_ptr<const bool> running_;  // each running call holds a reference
};

using AsyncFunction = std::function<void(const void* record, const std::shared_ptr<AsyncCall>&, Environment&)>;

/// Without `on_timeout`, a call that takes too long fails the job.
OperatorFactory async_operator(AsyncFunction start, AsyncFunction on_timeout, AsyncOptions options);

}  // namespace weir
