// The typed side of Stream::map_async().
#pragma once

#include <memory>
#include <utility>

#include "weir/operators/api/stream.hpp"

namespace weir {

template <Record T, Record In>
class AsyncStream : public OperatorHandle<AsyncStream<T, In>, Stream<T>> {
 public:
  AsyncStream(const detail::StreamCore& input, const AsyncFunction& start, AsyncOptions options)
      : OperatorHandle<AsyncStream, Stream<T>>(input.async(type_of<T>(), start, {}, options)),
        start_(start),
        options_(options) {}

  /// `T fallback(const In&)` gives the result of a call that times out, instead of the job failing.
  template <ReturnsRecord<const In&> F>
  AsyncStream on_timeout(F fallback) const {
    this->core().node("").make = async_operator(start_, answer_with(std::move(fallback)), options_);
    return *this;
  }

  /// `T answer(const In&)` takes the service's place under `weir simulate` and in test harnesses.
  template <ReturnsRecord<const In&> F>
  AsyncStream stand_in(F answer) const {
    this->core().node("").make_stand_in = async_operator(answer_with(std::move(answer)), {}, options_);
    return *this;
  }

 private:
  template <class F>
  static AsyncFunction answer_with(F answer) {
    return [answer](const void* record, const std::shared_ptr<AsyncCall>& call, Environment&) mutable {
      AsyncResult<T>(call).complete(T(std::invoke(answer, *static_cast<const In*>(record))));
    };
  }

  AsyncFunction start_;
  AsyncOptions options_;
};

template <Record T>
template <class F>
  requires StartsCalls<F, T> || ReturnsRecord<const F, const T&>
auto Stream<T>::map_async(F call, AsyncOptions options) const {
  if constexpr (StartsCalls<F, T>) {
    using U = detail::Emitted<F, T>;
    const auto start = [call](const void* record, const std::shared_ptr<AsyncCall>& end, Environment&) mutable {
      AsyncResult<U> result(end);
      call(*static_cast<const T*>(record), result);
    };
    return AsyncStream<U, T>(core(), start, options);
  } else {
    using U = detail::Returned<const F, const T&>;
    const auto start = [shared = std::make_shared<const F>(std::move(call)), calls = BlockingCalls(options)](
                           const void* record, const std::shared_ptr<AsyncCall>& end,
                           Environment& environment) mutable {
      calls.start(environment, end, [shared, end, copy = *static_cast<const T*>(record)] {
        AsyncResult<U>(end).complete(U(std::invoke(*shared, copy)));
      });
    };
    return AsyncStream<U, T>(core(), start, options);
  }
}

}  // namespace weir
