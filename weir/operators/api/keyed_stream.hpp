// A stream partitioned by key: all records of a key reach the same subtask, in order, and share its state.
#pragma once

#include <optional>
#include <tuple>
#include <utility>

#include "weir/operators/api/joined_streams.hpp"

namespace weir {

/// Which record min_by and max_by keep when two are equal.
enum class Tie : std::uint8_t { first, last };

template <Record T, Record K>
class KeyedStream {
 public:
  explicit KeyedStream(detail::StreamCore core) : core_(std::move(core)) {}

  const detail::StreamCore& core() const { return core_; }
  /// The same records, partitioned by the key, for an operator or sink that needs no key.
  Stream<T> partitioned() const { return Stream<T>(core_.without_key()); }

  // Rolling aggregates emit the key's new total for every record.

  /// `T function(T total, const T& next)`.
  template <Folds<T, T> F>
  Stream<T> reduce(F function) const {
    return rolling("reduce", {}, [function](T& total, T& next) mutable {
      total = function(std::move(total), std::as_const(next));
      next = total;
    });
  }

  /// `V function(V total, const T& next)`, from `initial`.
  template <Record V, Folds<V, T> F>
  Stream<V> fold(V initial, F function) const {
    const auto update = [fold = detail::Fold<V, F>{std::move(initial), std::move(function)}](
                            Column& states, const Slot* slots, Column& rows) mutable {
      Column results(type_of<V>());
      results.generate<V>(rows.size(), [&](std::size_t row) -> const V& {
        std::optional<V>& total = states.as<std::optional<V>>()[slots[row]];
        fold.add(total, std::as_const(rows).as<T>()[row]);
        return *total;
      });
      rows = std::move(results);
    };
    return Stream<V>(core_.rolling("fold", {}, type_of<std::optional<V>>(), &type_of<V>(), update));
  }

  // These three change one field, and keep the others of the key's first record. An integer overflow is an error.
  template <SelectsField<T> Select>
  Stream<T> sum(Select select) const {
    return rolling_field("sum", select, [](auto& total, const auto& value) { detail::add_checked(total, value); });
  }
  template <SelectsField<T> Select>
  Stream<T> min(Select select) const {
    return rolling_field("min", select, [](auto& best, const auto& value) { keep_better<false>(best, value); });
  }
  template <SelectsField<T> Select>
  Stream<T> max(Select select) const {
    return rolling_field("max", select, [](auto& best, const auto& value) { keep_better<true>(best, value); });
  }

  // These two emit the whole record that has the least or greatest value.
  template <Selects<T> Select>
  Stream<T> min_by(Select select, Tie tie = Tie::first) const {
    return rolling_best<false>("min_by", select, tie);
  }
  template <Selects<T> Select>
  Stream<T> max_by(Select select, Tie tie = Tie::first) const {
    return rolling_best<true>("max_by", select, tie);
  }

  /// The first `count` records of each key.
  Stream<T> first(std::int64_t count) const { return Stream<T>(core_.first(count, "first", Order::arrival)); }

  /// See process_adapter.hpp for what the function may have.
  template <class Given = void, class F, Record U = detail::Processed<F, T, Given>>
    requires ProcessesRecords<F, T, U>
  Stream<U> process(F function) const {
    using Adapter = detail::ProcessAdapter<F, detail::Inputs::one, T, T, K, U>;
    return Stream<U>(core_.process(nullptr, type_of<U>(), typeid(F), Adapter::factory(std::move(function))));
  }

  /// An operator of the user's own, whose batches have keys.
  template <Record U>
  Stream<U> transform(OperatorFactory make, OperatorTraits traits = {}) const {
    return Stream<U>(core_.custom(nullptr, type_of<U>(), std::move(make), std::move(traits)));
  }

  /// In event time if the stream has timestamps, and else in processing time.
  template <AssignsWindows<T> Assigner>
  WindowedStream<T, K> window(Assigner assigner) const {
    return WindowedStream<T, K>({core_, std::make_shared<Assigner>(std::move(assigner))});
  }
  /// Every `size` records of a key. A remainder at the end is dropped.
  WindowedStream<T, K> count_window(std::int64_t size) const {
    return window(global_window()).trigger(purging(every_records(size)));
  }
  /// The last `size` records of a key, at every `slide`-th.
  WindowedStream<T, K, true> count_window(std::int64_t size, std::int64_t slide) const {
    if (size <= 0) throw_usage("a count window's size must be positive");
    return window(global_window()).trigger(every_records(slide)).evictor(keep_last(static_cast<std::size_t>(size)));
  }

  template <Record B>
  JoinedStreams<T, B, K> join(const KeyedStream<B, K>& right) const {
    return {core_, right.core()};
  }

  /// `U pair(const T&, const B&)`, for each right record within `interval` of a left one.
  template <Record B, ReturnsRecord<const T&, const B&> F, class U = detail::Returned<F, const T&, const B&>>
  TimedResults<U, T, B> interval_join(const KeyedStream<B, K>& right, Interval interval, F pair) const {
    OperatorFactory make =
        interval_join_operator(interval, TypedJoinSide<T>::make, TypedJoinSide<B>::make,
                               [pair](const void* a, const void* b, Column& out) mutable {
                                 out.emplace<U>(pair(*static_cast<const T*>(a), *static_cast<const B*>(b)));
                               });
    return TimedResults<U, T, B>(core_.interval_join(right.core(), type_of<U>(), interval, std::move(make)));
  }

  template <Record B>
  ConnectedStreams<T, B, K, detail::Inputs::two> connect(const KeyedStream<B, K>& second) const {
    return {core_, second.core()};
  }
  template <Record Rule>
  ConnectedStreams<T, Rule, K, detail::Inputs::with_broadcast> connect(const BroadcastStream<Rule>& rules) const {
    return {core_, rules};
  }

  WEIR_DETAIL_OTHERWISE(reduce, "`T function(T total, const T& next)` for the stream's T")
  WEIR_DETAIL_OTHERWISE(sum, "a member of the stream's T, or weir::field<N>")
  WEIR_DETAIL_OTHERWISE(min, "a member of the stream's T, or weir::field<N>")
  WEIR_DETAIL_OTHERWISE(max, "a member of the stream's T, or weir::field<N>")
  WEIR_DETAIL_OTHERWISE(
      process, "`void(const T&, Context<U>&)`, or a struct with that as on_record; a struct U needs WEIR_RECORD")
  WEIR_DETAIL_OTHERWISE(join, "a stream that is keyed by the same type")
  WEIR_DETAIL_OTHERWISE(connect, "a stream that is keyed by the same type, or a broadcast()")

 private:
  template <bool Greatest, class V>
  static void keep_better(V& best, const V& value) {
    if (detail::beats<Greatest>(value, best)) best = value;
  }

  /// `step(total, next)` updates the total and leaves the record to emit in `next`.
  template <class Step>
  Stream<T> rolling(const char* function, const std::string& field_name, Step step) const {
    const auto update = [step](Column& states, const Slot* slots, Column& rows) mutable {
      for_each_slot(states.as<std::optional<T>>(), {slots, rows.size()},
                    [&, records = rows.as<T>()](std::optional<T>& total, std::size_t i) {
                      total ? step(*total, records[i]) : void(total = records[i]);
                    });
    };
    return Stream<T>(core_.rolling(function, field_name, type_of<std::optional<T>>(), nullptr, update));
  }

  template <class Select, class Combine>
  Stream<T> rolling_field(const char* function, Select select, Combine combine) const {
    return rolling(function, detail::selected_name<T>(select), [select, combine](T& total, T& next) mutable {
      combine(std::invoke(select, total), std::invoke(select, next));
      next = total;
    });
  }

  template <bool Greatest, class Select>
  Stream<T> rolling_best(const char* function, Select select, Tie tie) const {
    return rolling(function, detail::selected_name<T>(select), [select, tie](T& best, T& next) mutable {
      const auto beats = [&](const T& a, const T& b) {
        return detail::beats<Greatest>(std::invoke(select, a), std::invoke(select, b));
      };
      (tie == Tie::first ? beats(next, best) : !beats(best, next)) ? best = next : next = best;
    });
  }

  detail::StreamCore core_;
};

template <Record T>
template <Selects<T>... Select>
  requires(sizeof...(Select) > 0)
auto Stream<T>::key_by(Select... select) const {
  using Parts = std::tuple<detail::Returned<Select, const T&>...>;
  using K = std::conditional_t<sizeof...(Select) == 1, std::tuple_element_t<0, Parts>, Parts>;
  const auto extract = [select...](Batch& batch) mutable {
    batch.keys.assign<K>(batch.size(),
                         [&, rows = std::as_const(batch.rows).as<T>().data()](std::size_t row) -> decltype(auto) {
                           if constexpr (sizeof...(Select) == 1 &&
                                         (std::same_as<std::invoke_result_t<Select&, const T&>, const K&> && ...)) {
                             return (std::invoke(select, rows[row]), ...);
                           } else {
                             return K(std::invoke(select, rows[row])...);
                           }
                         });
  };
  return KeyedStream<T, K>(core().keyed(type_of<K>(), {detail::selected_name<T>(select)...}, extract));
}

}  // namespace weir
