// Two streams, of any types, that meet in one operator.
#pragma once

#include <utility>

#include "weir/operators/api/stream.hpp"

namespace weir {

template <Record A, Record B, Record K, detail::Inputs Shape>
class ConnectedStreams {
 public:
  ConnectedStreams(detail::StreamCore first, detail::StreamCore second)
      : first_(std::move(first)), second_(std::move(second)) {}
  ConnectedStreams(detail::StreamCore first, const BroadcastStream<B>& rules)
      : first_(std::move(first)), second_(rules.core()), holds_first_(rules.is_loaded_first()) {}

  /// One function for each input, with the same result type. For shared state, use process().
  template <Maps<A> F, Maps<B> G>
    requires std::same_as<detail::Returned<F, detail::Passed<A, F>>, detail::Returned<G, detail::Passed<B, G>>>
  auto map(F for_first, G for_second) const {
    return Stream<A>(first_).map(std::move(for_first)).union_with(Stream<B>(second_).map(std::move(for_second)));
  }
  template <class Given = void, class F, class G, Record U = detail::Emitted<F, A, Given>>
    requires EmitsTo<F, A, Collector<U>> && EmitsTo<G, B, Collector<U>>
  auto flat_map(F for_first, G for_second) const {
    return Stream<A>(first_)
        .template flat_map<U>(std::move(for_first))
        .union_with(Stream<B>(second_).template flat_map<U>(std::move(for_second)));
  }

  /// See process_adapter.hpp for what the function may have.
  template <class F, Record U = detail::Processed<F, A, void>>
    requires(Shape == detail::Inputs::two ? ProcessesBoth<F, A, B, U> : ProcessesWithBroadcast<F, A, B, U>)
  Stream<U> process(F function) const {
    using Adapter = detail::ProcessAdapter<F, Shape, A, B, K, U>;
    return finish<U>(first_.process(&second_, type_of<U>(), typeid(F), Adapter::factory(std::move(function))));
  }

  /// An operator of the user's own. Batch::input tells the inputs apart.
  template <Record U>
  Stream<U> transform(OperatorFactory make, OperatorTraits traits = {}) const {
    return finish<U>(first_.custom(&second_, type_of<U>(), std::move(make), std::move(traits)));
  }

  WEIR_DETAIL_OTHERWISE(process, "a struct with on_first and on_second, or with on_record and on_broadcast")

 private:
  template <class U>
  Stream<U> finish(const detail::StreamCore& results) const {
    results.node("").holds_first_input = holds_first_;
    return Stream<U>(results);
  }

  detail::StreamCore first_;
  detail::StreamCore second_;
  bool holds_first_ = false;
};

}  // namespace weir
