#include "weir/operators/async_operator.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>
#include <variant>

#include "weir/core/operator_scope.hpp"
#include "weir/operators/output.hpp"

namespace weir {
namespace {

class Call final : public AsyncCall {
 public:
  explicit Call(std::function<void()> wake) : wake_(std::move(wake)) {}

  void complete(Column results) override { settle(std::move(results)); }
  void fail(const Error& error) override { settle(error); }

  bool is_done() const {
    const std::lock_guard lock(mutex_);
    return outcome_.has_value();
  }
  /// Only once it is done.
  Column& results() {
    if (const Error* error = std::get_if<Error>(&*outcome_)) throw Error(*error);
    return std::get<Column>(*outcome_);
  }

 private:
  void settle(std::variant<Column, Error> outcome) {
    const std::lock_guard lock(mutex_);
    if (outcome_) return;
    outcome_ = std::move(outcome);
    wake_();
  }

  std::function<void()> wake_;
  mutable std::mutex mutex_;
  std::optional<std::variant<Column, Error>> outcome_;
};

// Calls under way are not state: a barrier waits until the batch before it is answered.
class AsyncOperator final : public Operator {
 public:
  AsyncOperator(OperatorContext& context, AsyncFunction start, AsyncFunction on_timeout, AsyncOptions options)
      : Operator(context),
        start_(std::move(start)),
        on_timeout_(std::move(on_timeout)),
        options_(options),
        output_(context) {}

  bool accepts_input() const override { return !batch_; }
  bool is_settled() const override { return !batch_ && pending_.empty(); }

  void on_batch(Batch batch) override {
    batch_ = std::make_shared<Batch>(std::move(batch));
    next_row_ = 0;
    next_mark_ = 0;
    on_wake();
  }

  void on_wake() override {
    const Instant now = context().environment().steady_now();
    time_out(now);
    emit_done();
    start_calls(now);
    output_.flush();
    const auto first = std::ranges::find_if(pending_, [](const Pending& entry) { return entry.deadline != never; });
    context().wake_at(first != pending_.end() ? first->deadline : never);
  }

 private:
  struct Pending {
    std::shared_ptr<Call> call;
    std::shared_ptr<Batch> batch;
    std::size_t row;
    Instant deadline;
    std::vector<Timestamp> marks_before;  // they wait for all earlier calls, and later results wait for them
  };

  void start_calls(Instant now) {
    while (batch_) {
      for (; next_mark_ < batch_->marks.size() && batch_->marks[next_mark_].row == next_row_; ++next_mark_) {
        const Timestamp time = batch_->marks[next_mark_].time;
        pending_.empty() ? output_.mark(time) : trailing_marks_.push_back(time);
      }
      if (next_row_ == batch_->size()) return batch_.reset();
      if (pending_.size() >= options_.capacity) return;
      pending_.push_back({std::make_shared<Call>(context().waker()), batch_, next_row_, now + options_.timeout,
                          std::exchange(trailing_marks_, {})});
      start_(batch_->rows.at(next_row_++), pending_.back().call, context().environment());
    }
  }

  void time_out(Instant now) {
    for (Pending& entry : pending_) {
      if (entry.deadline == never) continue;
      if (entry.deadline > now) return;
      entry.deadline = never;
      if (entry.call->is_done()) continue;
      if (on_timeout_) on_timeout_(entry.batch->rows.at(entry.row), entry.call, context().environment());
      entry.call->fail({ErrorKind::transient, "a call had no answer within " + format_duration(options_.timeout)});
    }
  }

  void emit_done() {
    for (auto entry = pending_.begin(); entry != pending_.end();) {
      if (entry == pending_.begin()) emit_marks(entry->marks_before);
      if (!entry->marks_before.empty()) return;
      if (!entry->call->is_done()) {
        if (options_.ordered) return;
        ++entry;
        continue;
      }
      Column& results = entry->call->results();
      const Batch& batch = *entry->batch;
      output_.rows().append_moved(results, 0, results.size());
      output_.stamp(batch.times.empty() ? Timestamp() : batch.times[entry->row],
                    batch.origins.empty() ? 0 : batch.origins[entry->row]);
      entry = pending_.erase(entry);
    }
    if (pending_.empty()) emit_marks(trailing_marks_);
  }

  void emit_marks(std::vector<Timestamp>& marks) {
    for (const Timestamp time : std::exchange(marks, {})) output_.mark(time);
  }

  AsyncFunction start_;
  AsyncFunction on_timeout_;
  AsyncOptions options_;
  Output output_;
  std::shared_ptr<Batch> batch_;
  std::size_t next_row_ = 0;
  std::size_t next_mark_ = 0;
  std::list<Pending> pending_;
  std::vector<Timestamp> trailing_marks_;
};

}  // namespace

void BlockingCalls::start(Environment& environment, std::shared_ptr<AsyncCall> call, std::function<void()> work) {
  if (!running_) running_ = std::make_shared<const bool>();
  if (static_cast<std::size_t>(running_.use_count() - 1) / 2 >= capacity_) return;
  const OperatorScope* const caller = OperatorScope::current();
  environment.run_blocking([running = running_, call = std::move(call), work = std::move(work),
                            monitor = caller != nullptr ? caller->monitor : Monitor()] {
    OperatorScope scope{monitor};
    const OperatorScope::Entered entered(scope);
    try {
      work();
    } catch (...) {
      call->fail(current_error());
    }
  });
}

OperatorFactory async_operator(AsyncFunction start, AsyncFunction on_timeout, AsyncOptions options) {
  if (options.capacity == 0 || options.timeout <= Duration::zero()) {
    throw_usage("map_async: the capacity and the timeout must be positive");
  }
  options.timeout = std::min<Duration>(options.timeout, std::chrono::years{100});  // Deadlines count nanoseconds.
  return [start = std::move(start), on_timeout = std::move(on_timeout), options](OperatorContext& context) {
    return std::make_unique<AsyncOperator>(context, start, on_timeout, options);
  };
}

}  // namespace weir
