// The built-in aggregates, and what a user's own must look like:
//
//   struct Average {
//     using Accumulator = std::pair<double, std::int64_t>;   // a Record; default-constructed means empty
//     void add(Accumulator&, const Trip&) const;
//     double result(const Accumulator&) const;
//     void merge(Accumulator&, const Accumulator&) const;    // optional: sessions need it
//     static constexpr bool any_order = true;                // optional: allows slices and combiners
//   };
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/operators/api/callables.hpp"

namespace weir {
namespace detail {

template <class A, class T>
concept AggregateOf =
    Record<typename A::Accumulator> && requires(A aggregate, typename A::Accumulator sum, const T& record) {
      aggregate.add(sum, record);
      { aggregate.result(std::as_const(sum)) } -> std::convertible_to<Owned<decltype(aggregate.result(sum))>>;
    };

template <class A>
concept Merges = requires(A aggregate, typename A::Accumulator sum) { aggregate.merge(sum, std::as_const(sum)); };

template <class A>
concept AnyOrder = Merges<A> && requires { requires A::any_order; };

/// A built-in aggregate, before it knows the type of the records.
template <template <class, class> class Bound, class Select>
struct Unbound {
  Select select;
};

template <class T, class A>
A bind_aggregate(A aggregate) {
  return aggregate;
}
template <class T, template <class, class> class Bound, Selects<T> Select>
Bound<T, Select> bind_aggregate(Unbound<Bound, Select> aggregate) {
  return {{aggregate.select}};
}

template <class A>
std::string label_of(const A& aggregate) {
  if constexpr (requires { aggregate.label(); }) {
    return aggregate.label();
  } else {
    return class_name(typeid(A));
  }
}

template <class T>
struct Present {
  using type = T;
};
template <class T>
struct Present<std::optional<T>> {
  using type = T;
};

template <class Number>
void add_checked(Number& sum, const Number& value) {
  if constexpr (std::is_integral_v<Number>) {
    if (__builtin_add_overflow(sum, value, &sum))
      throw_permanent("a sum overflows its type, " + type_of<Number>().name);
  } else if constexpr (Optional<Number>) {
    if (value) add_checked(sum ? *sum : sum.emplace(), *value);
  } else {
    sum += value;
  }
}

/// As <, but NaN is above every number, so that the least and greatest do not depend on the order.
template <class V>
bool is_less(const V& a, const V& b) {
  if constexpr (std::is_floating_point_v<V>) return a < b || (std::isnan(b) && !std::isnan(a));
  return a < b;
}

/// Whether `candidate` beats `best` as the least or the greatest. An absent value never does.
template <bool Greatest, class V>
bool beats(const V& candidate, const V& best) {
  if constexpr (Optional<V>) {
    return candidate && (!best || beats<Greatest>(*candidate, *best));
  } else {
    return Greatest ? is_less(best, candidate) : is_less(candidate, best);
  }
}

/// The part that aggregates over one field share. Absent values are skipped.
template <class T, class Select>
struct OverField {
  using Field = Returned<Select, const T&>;
  using Value = typename Present<Field>::type;

  template <class Visit>
  void with_value(const T& record, const Visit& visit) const {
    decltype(auto) selected = std::invoke(select, record);
    if constexpr (!Optional<Field>) {
      visit(selected);
    } else if (selected) {
      visit(*selected);
    }
  }
  std::string label_with(std::string function) const {
    const std::string name = selected_name<T>(select);
    return name.empty() ? function : function + "_" + name;
  }

  Select select;
};

struct Count {
  using Accumulator = std::int64_t;
  static constexpr bool any_order = true;

  void add(Accumulator& count, const auto& /*record*/) const { ++count; }
  static void merge(Accumulator& count, Accumulator other) { count += other; }
  static std::int64_t result(Accumulator count) { return count; }
  static std::string label() { return "count"; }
};

template <class T, class Select>
struct Sum : OverField<T, Select> {
  using Value = typename OverField<T, Select>::Value;
  using Accumulator = std::conditional_t<std::is_integral_v<Value> && sizeof(Value) < 8, std::int64_t,
                                         std::conditional_t<std::is_floating_point_v<Value>, double, Value>>;
  static constexpr bool any_order = true;

  void add(Accumulator& sum, const T& record) const {
    this->with_value(record, [&](const Value& value) { add_checked<Accumulator>(sum, value); });
  }
  void merge(Accumulator& sum, const Accumulator& other) const { add_checked(sum, other); }
  Accumulator result(const Accumulator& sum) const { return sum; }
  std::string label() const { return this->label_with("sum"); }
};

template <class T, class Select>
struct Average : OverField<T, Select> {
  using Accumulator = std::pair<double, std::int64_t>;
  static constexpr bool any_order = true;

  void add(Accumulator& sum, const T& record) const {
    this->with_value(record, [&](const auto& value) { merge(sum, {static_cast<double>(value), 1}); });
  }
  void merge(Accumulator& sum, const Accumulator& other) const {
    sum.first += other.first;
    sum.second += other.second;
  }
  auto result(const Accumulator& sum) const {
    const double average = sum.first / static_cast<double>(sum.second);
    if constexpr (Optional<typename OverField<T, Select>::Field>) {
      return sum.second > 0 ? std::optional(average) : std::nullopt;
    } else {
      return average;
    }
  }
  std::string label() const { return this->label_with("average"); }
};

template <bool Greatest>
struct Extreme {
  template <class T, class Select>
  struct OfField : OverField<T, Select> {
    using Field = typename OverField<T, Select>::Field;
    using Accumulator = std::optional<typename OverField<T, Select>::Value>;
    static constexpr bool any_order = true;

    void add(Accumulator& best, const T& record) const {
      this->with_value(record, [&](const typename Accumulator::value_type& value) {
        if (!best || beats<Greatest>(value, *best)) best = value;
      });
    }
    void merge(Accumulator& best, const Accumulator& other) const {
      if (beats<Greatest>(other, best)) best = other;
    }
    Field result(const Accumulator& best) const {
      if constexpr (Optional<Field>) return best;
      if constexpr (!Optional<Field>) return best.value();
    }
    std::string label() const { return this->label_with(Greatest ? "max" : "min"); }
  };

  template <class T, class Select>
  struct OfRecord : OverField<T, Select> {
    using Accumulator = std::optional<T>;

    void add(Accumulator& best, const T& record) const {
      if (!best || beats<Greatest>(std::invoke(this->select, record), std::invoke(this->select, std::as_const(*best))))
        best = record;
    }
    void merge(Accumulator& best, const Accumulator& other) const {
      if (other) add(best, *other);
    }
    T result(const Accumulator& best) const { return best.value(); }
    std::string label() const { return this->label_with(Greatest ? "max_by" : "min_by"); }
  };
};

template <class T, class Function>
struct Reduce {
  using Accumulator = std::optional<T>;

  void add(Accumulator& total, const T& record) { total = total ? T(function(std::move(*total), record)) : record; }
  void merge(Accumulator& total, const Accumulator& other) {
    if (other) add(total, *other);
  }
  T result(const Accumulator& total) const { return total.value(); }
  static std::string label() { return "reduced"; }

  Function function;
};

template <class Value, class Function>
struct Fold {
  using Accumulator = std::optional<Value>;

  void add(Accumulator& total, const auto& record) {
    total = function(total ? std::move(*total) : Value(initial), record);
  }
  Value result(const Accumulator& total) const { return total.value(); }
  static std::string label() { return "folded"; }

  Value initial;
  Function function;
};

/// Several aggregates as one, whose result is a tuple.
template <class... Parts>
struct Together {
  using Accumulator = std::tuple<typename Parts::Accumulator...>;
  static constexpr bool any_order = (AnyOrder<Parts> && ...);

  void add(Accumulator& sums, const auto& record) {
    each([&](auto... index) { (std::get<index>(parts).add(std::get<index>(sums), record), ...); });
  }
  void merge(Accumulator& sums, const Accumulator& others)
    requires(Merges<Parts> && ...)
  {
    each([&](auto... index) { (std::get<index>(parts).merge(std::get<index>(sums), std::get<index>(others)), ...); });
  }
  auto result(const Accumulator& sums) {
    return each(
        [&](auto... index) { return std::make_tuple(std::get<index>(parts).result(std::get<index>(sums))...); });
  }

  template <class Visit>
  static auto each(const Visit& visit) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return visit(std::integral_constant<std::size_t, I>{}...);
    }(std::index_sequence_for<Parts...>{});
  }

  std::tuple<Parts...> parts;
};

}  // namespace detail

/// A built-in aggregate that fits T, or a user's as shown at the top of this file.
template <class A, class T>
concept Aggregates = detail::AggregateOf<decltype(detail::bind_aggregate<T>(std::declval<A>())), T>;

inline detail::Count count() { return {}; }

/// Integers add up in 64 bits, and an overflow is an error.
template <class Select>
detail::Unbound<detail::Sum, Select> sum(Select select) {
  return {select};
}
template <class Select>
detail::Unbound<detail::Average, Select> average(Select select) {
  return {select};
}
template <class Select>
detail::Unbound<detail::Extreme<false>::OfField, Select> min(Select select) {
  return {select};
}
template <class Select>
detail::Unbound<detail::Extreme<true>::OfField, Select> max(Select select) {
  return {select};
}
/// The first record with the least value.
template <class Select>
detail::Unbound<detail::Extreme<false>::OfRecord, Select> min_by(Select select) {
  return {select};
}
/// The first record with the greatest value.
template <class Select>
detail::Unbound<detail::Extreme<true>::OfRecord, Select> max_by(Select select) {
  return {select};
}

}  // namespace weir
