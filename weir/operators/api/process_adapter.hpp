// What a process function may look like. It is a lambda `(const T&, Context<Out>&)`, or a struct with state handles
// as members and these functions, of which only the ones for records are required:
//
//   void on_record(const T&, Context<Out>&);                    // one input
//   void on_first(const A&, Context<Out>&);                     // connected streams ...
//   void on_second(const B&, Context<Out>&);
//   void on_broadcast(const Rule&, Context<Out>&);              // beside on_record, with a broadcast stream
//   void on_timer(Timestamp, [const Key&,] Context<Out>&);
//   void on_processing_timer(Timestamp, [const Key&,] Context<Out>&);
//   void open();                                                // state is restored, and no record has come
//   void on_end(Context<Out>&);                                 // all input and timers are done
#pragma once

#include <memory>
#include <utility>

#include "weir/operators/api/callables.hpp"
#include "weir/operators/process_operator.hpp"

namespace weir {
namespace detail {

template <class F>
auto first_callback(F* function = nullptr) {
  if constexpr (requires { &F::on_record; }) {
    return &F::on_record;
  } else if constexpr (requires { &F::on_first; }) {
    return &F::on_first;
  } else {
    return *function;
  }
}

template <class F, class T, class Given>
using Processed = Emitted<decltype(first_callback<F>()), T, Given>;

enum class Inputs : std::uint8_t { one, two, with_broadcast };

template <class F, Inputs Shape, class A, class B, class K, class Out>
class ProcessAdapter final : public ProcessFunction {
 public:
  static OperatorFactory factory(F function) {
    return process_operator([function = std::move(function)] { return std::make_unique<ProcessAdapter>(function); },
                            Shape == Inputs::with_broadcast);
  }

  explicit ProcessAdapter(const F& function) : function_(function) {}  // NOLINT(*-pass-by-value): the copy binds state

  void open() override {
    if constexpr (requires {
                    &F::open;
                    requires std::is_member_function_pointer_v<decltype(&F::open)>;
                  })
      function_.open();
  }

  void on_record(std::size_t input, void* record, ProcessScope& scope) override {
    Ctx context(scope);
    if (input == 0) {
      A& first = *static_cast<A*>(record);
      if constexpr (Shape == Inputs::two) {
        function_.on_first(std::move(first), context);
      } else if constexpr (requires { &F::on_record; }) {
        function_.on_record(std::move(first), context);
      } else {
        function_(static_cast<Passed<A, F, Ctx&>>(first), context);
      }
    } else if constexpr (Shape == Inputs::two) {
      function_.on_second(std::move(*static_cast<B*>(record)), context);
    } else if constexpr (Shape == Inputs::with_broadcast) {
      function_.on_broadcast(std::move(*static_cast<B*>(record)), context);
    }
  }

  bool handles_timers(TimeDomain domain) const override {
    return domain == TimeDomain::event ? has_on_timer : has_on_processing_timer;
  }

  void on_timer(TimeDomain domain, ProcessScope& scope, Timestamp time) override {
    if constexpr (has_on_timer) {
      if (domain == TimeDomain::event) call_timer(&F::on_timer, scope, time);
    }
    if constexpr (has_on_processing_timer) {
      if (domain == TimeDomain::processing) call_timer(&F::on_processing_timer, scope, time);
    }
  }

  bool handles_end() const override { return has_on_end; }

  void on_end(ProcessScope& scope) override {
    if constexpr (has_on_end) {
      Ctx context(scope);
      function_.on_end(context);
    }
  }

 private:
  using Ctx = Context<Out>;
  static constexpr bool has_on_end = requires { &F::on_end; };
  static constexpr bool has_on_timer = requires { &F::on_timer; };
  static constexpr bool has_on_processing_timer = requires { &F::on_processing_timer; };

  template <class Callback>
  void call_timer(Callback callback, ProcessScope& scope, Timestamp time) {
    Ctx context(scope);
    const auto call = [&](auto&&... args) {
      if constexpr (std::is_member_function_pointer_v<Callback>) {
        (function_.*callback)(args...);
      } else {
        callback(args...);
      }
    };
    if constexpr (std::tuple_size_v<typename Signature<Callback>::Parameters> == 2) {
      call(time, context);
    } else {
      call(time, key_value<K>(scope.key()), context);
    }
  }

  F function_;
};

}  // namespace detail

template <class F, class T, class Out>
concept ProcessesRecords = EmitsTo<F, T, Context<Out>> || requires(F function, T record, Context<Out> context) {
  function.on_record(std::move(record), context);
};

template <class F, class A, class B, class Out>
concept ProcessesBoth = requires(F function, A first, B second, Context<Out> context) {
  function.on_first(std::move(first), context);
  function.on_second(std::move(second), context);
};

template <class F, class T, class Rule, class Out>
concept ProcessesWithBroadcast = ProcessesRecords<F, T, Out> && requires(F function, Rule rule, Context<Out> context) {
  function.on_broadcast(std::move(rule), context);
};

}  // namespace weir
