// Two streams with the same kind of key, joined within windows or over their whole length.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "weir/operators/api/windowed_stream.hpp"

namespace weir {

template <Record A, Record B, Record K>
class JoinedStreams : public detail::WindowSettings<JoinedStreams<A, B, K>> {
 public:
  /// Until window() says otherwise, the join covers the whole of both inputs and emits when they end.
  JoinedStreams(const detail::StreamCore& left, const detail::StreamCore& right)
      : detail::WindowSettings<JoinedStreams>({left, std::make_shared<WindowGrid>(), right}) {}

  template <std::derived_from<WindowAssigner> Assigner>
    requires AssignsWindows<Assigner, A> && AssignsWindows<Assigner, B>
  JoinedStreams window(Assigner assigner) const {
    JoinedStreams changed = *this;
    changed.builder().set_assigner(std::make_shared<Assigner>(std::move(assigner)));
    return changed;
  }

  /// `U pair(const A&, const B&)`, for every two records of a key and window.
  template <ReturnsRecord<const A&, const B&> F>
  auto inner(F pair) const {
    return join<JoinKind::inner, A, B>(std::move(pair));
  }
  /// `U pair(const A&, const std::optional<B>&)`: also for left records that have no partner.
  template <ReturnsRecord<const A&, const std::optional<B>&> F>
  auto left_outer(F pair) const {
    return join<JoinKind::left, A, std::optional<B>>(std::move(pair));
  }
  /// `U pair(const std::optional<A>&, const B&)`.
  template <ReturnsRecord<const std::optional<A>&, const B&> F>
  auto right_outer(F pair) const {
    return join<JoinKind::right, std::optional<A>, B>(std::move(pair));
  }
  /// `U pair(const std::optional<A>&, const std::optional<B>&)`.
  template <ReturnsRecord<const std::optional<A>&, const std::optional<B>&> F>
  auto full_outer(F pair) const {
    return join<JoinKind::full, std::optional<A>, std::optional<B>>(std::move(pair));
  }

  /// `void function(const K&, const Window&, std::span<const A>, std::span<const B>, Collector<U>&)`.
  /// If a parameter is `auto`, write `co_group<U>(...)`.
  template <class Given = void, class F, Record U = detail::Emitted<F, void, Given>>
    requires std::invocable<F&, const K&, const Window&, std::span<A>, std::span<B>, Collector<U>&>
  TimedResults<U, A, B> co_group(F function) const {
    return apply<U>(
        "co-group", Order::arrival,
        [function](const Key& key, const Window& window, Column& left, Column& right, Output& output) mutable {
          Collector<U> collector(output.rows());
          const K value = key_value<K>(key);
          function(value, window, left.as<A>(), right.as<B>(), collector);
        });
  }

 private:
  template <class Side, class T>
  static decltype(auto) side(const void* record) {
    if constexpr (std::same_as<Side, T>) {
      return *static_cast<const T*>(record);
    } else {
      return record != nullptr ? Side(*static_cast<const T*>(record)) : Side();
    }
  }

  template <JoinKind Kind, class Left, class Right, class F>
  auto join(F pair) const {
    using U = detail::Returned<F, const Left&, const Right&>;
    return apply<U>("join", Order::irrelevant,
                    join_groups(Kind, [pair](const void* left, const void* right, Column& out) mutable {
                      out.emplace<U>(pair(side<Left, A>(left), side<Right, B>(right)));
                    }));
  }

  template <class U>
  TimedResults<U, A, B> apply(const char* name, Order order, GroupsFunction function) const {
    const auto contents = [function = std::move(function)](StateRegistry& state) {
      return std::unique_ptr<WindowContents>(new CoGroupContents<A, B>(state, function));
    };
    return TimedResults<U, A, B>(this->builder().apply(name, type_of<U>(), contents, order));
  }
};

}  // namespace weir
