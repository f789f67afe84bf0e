// A keyed stream cut into windows, waiting for the function that turns each window into results.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "weir/operators/api/aggregates.hpp"
#include "weir/operators/api/stream.hpp"

namespace weir {
namespace detail {

template <class T, class K, class A>
class TypedAggregation final : public Aggregation {
 public:
  using Accumulator = typename A::Accumulator;
  using Result = Windowed<K, Owned<decltype(std::declval<A&>().result(std::declval<const Accumulator&>()))>>;

  static AggregationSpec spec(A aggregate) {
    return {[aggregate]() -> std::unique_ptr<Aggregation> {
              return std::unique_ptr<Aggregation>(new TypedAggregation(aggregate));
            },
            &type_of<Accumulator>(), Merges<A>, AnyOrder<A>};
  }

  void add(Column& accumulators, std::span<const Slot> slots, const Column& rows, std::size_t first) override {
    const T* const records = rows.as<T>().data() + first;
    for_each_slot(accumulators.as<Accumulator>(), slots,
                  [&](Accumulator& sum, std::size_t i) { aggregate_.add(sum, records[i]); });
  }

  void merge(Column& accumulators, std::span<const Slot> slots, const Column& others, std::size_t first) override {
    if constexpr (Merges<A>) {
      const Accumulator* const later = others.as<Accumulator>().data() + first;
      for_each_slot(accumulators.as<Accumulator>(), slots,
                    [&](Accumulator& sum, std::size_t i) { aggregate_.merge(sum, later[i]); });
    }
  }

  void emit(const Window& window, const Table::Chunk& chunk, Column& results) override {
    const Accumulator* const sums = chunk.values->as<Accumulator>().data() + chunk.first_value;
    results.generate<Result>(chunk.addresses.size(), [&](std::size_t i) {
      return Result{key_value<K>(chunk.addresses[i].key), window.start, window.end, aggregate_.result(sums[i])};
    });
  }

 private:
  explicit TypedAggregation(A aggregate) : aggregate_(std::move(aggregate)) {}

  A aggregate_;
};

/// The settings that windows over one stream and over two share.
template <class Self>
class WindowSettings {
 public:
  explicit WindowSettings(const WindowBuilder& builder) : builder_(builder) {}

  Self trigger(SharedTrigger trigger) const {
    Self changed = static_cast<const Self&>(*this);
    changed.builder_.set_trigger(std::move(trigger));
    return changed;
  }
  /// A window stays for this long after it has closed, and fires again for each record that it still gets.
  Self allowed_lateness(Duration lateness) const {
    Self changed = static_cast<const Self&>(*this);
    changed.builder_.set_allowed_lateness(lateness);
    return changed;
  }

 protected:
  const WindowBuilder& builder() const { return builder_; }
  WindowBuilder& builder() { return builder_; }

 private:
  WindowBuilder builder_;
};

}  // namespace detail

/// With an evictor a window keeps its records, whatever its function. That is in the type, so that jobs without one
/// do not pay to compile it.
template <Record T, Record K, bool Evicts = false>
class WindowedStream : public detail::WindowSettings<WindowedStream<T, K, Evicts>> {
 public:
  explicit WindowedStream(const detail::WindowBuilder& builder, Evictor<T> before = {}, Evictor<T> after = {})
      : detail::WindowSettings<WindowedStream>(builder), before_(std::move(before)), after_(std::move(after)) {}

  using detail::WindowSettings<WindowedStream>::trigger;
  template <std::derived_from<Trigger> Custom>
    requires(!requires { typename Custom::Row; } || std::same_as<typename Custom::Row, T>)
  WindowedStream trigger(Custom custom) const {
    return trigger(std::make_shared<Custom>(std::move(custom)));
  }

  /// Runs each time that a window fires, before its function.
  WindowedStream<T, K, true> evictor(Evictor<T> evictor) const {
    return WindowedStream<T, K, true>(this->builder(), std::move(evictor), after_);
  }
  /// The same, after its function.
  WindowedStream<T, K, true> evictor_after(Evictor<T> evictor) const {
    return WindowedStream<T, K, true>(this->builder(), before_, std::move(evictor));
  }

  /// Emits a Windowed<K, V> for each window. With several aggregates, V is a tuple of their results.
  template <Aggregates<T>... A>
    requires(sizeof...(A) > 0)
  auto aggregate(A... aggregates) const {
    const std::vector<std::string> labels{detail::label_of(detail::bind_aggregate<T>(aggregates))...};
    if constexpr (sizeof...(A) == 1) {
      return aggregate_bound(detail::bind_aggregate<T>(aggregates)..., labels);
    } else {
      using All = detail::Together<decltype(detail::bind_aggregate<T>(aggregates))...>;
      return aggregate_bound(All{{detail::bind_aggregate<T>(aggregates)...}}, labels);
    }
  }

  /// `T function(T total, const T& next)`, in the order that the records arrive.
  template <Folds<T, T> F>
  auto reduce(F function) const {
    return aggregate(detail::Reduce<T, F>{std::move(function)});
  }

  /// `V function(V total, const T& next)`, from `initial`.
  template <Record V, Folds<V, T> F>
  auto fold(V initial, F function) const {
    return aggregate(detail::Fold<V, F>{std::move(initial), std::move(function)});
  }

  /// `void function(const K&, const Window&, std::span<const T>, Collector<U>&)`, with the records in arrival order.
  /// If a parameter is `auto`, write `process<U>(...)`.
  template <class Given = void, class F, Record U = detail::Emitted<F, void, Given>>
    requires std::invocable<F&, const K&, const Window&, std::span<T>, Collector<U>&>
  TimedResults<U, T> process(F function) const {
    const auto apply = [function](const Key& key, const Window& window, Column& records, Output& output) mutable {
      Collector<U> collector(output.rows());
      const K value = key_value<K>(key);
      function(value, window, records.as<T>(), collector);
    };
    return TimedResults<U, T>(this->builder().apply("window", type_of<U>(), listed(apply), Order::arrival));
  }

  WEIR_DETAIL_OTHERWISE(aggregate, "aggregates over the stream's T, such as weir::sum(&T::x); see aggregates.hpp")
  WEIR_DETAIL_OTHERWISE(reduce, "`T function(T total, const T& next)` for the stream's T")
  WEIR_DETAIL_OTHERWISE(process, "`void(const K&, const Window&, std::span<const T>, Collector<U>&)`")

 private:
  template <class A>
  auto aggregate_bound(A aggregate, const std::vector<std::string>& labels) const {
    using Typed = detail::TypedAggregation<T, K, A>;
    const AggregationSpec spec = Typed::spec(std::move(aggregate));
    ContentsFactory contents;
    if constexpr (Evicts) contents = listed(aggregate_list(spec));
    using Result = typename Typed::Result;
    return TimedResults<Result, T>(this->builder().aggregate(type_of<Result>(), labels, spec, std::move(contents)));
  }

  ContentsFactory listed(ListFunction function) const {
    return [function = std::move(function), before = before_, after = after_](StateRegistry& state) {
      return std::unique_ptr<WindowContents>(new ListedContents<T>(state, function, before, after));
    };
  }

  Evictor<T> before_;
  Evictor<T> after_;
};

}  // namespace weir
