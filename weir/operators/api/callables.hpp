// What the API needs to know about users' functions and field selectors.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "weir/core/record.hpp"

/// The overload of last resort for a member: a wrong argument gets this sentence instead of a list of failed concepts.
#define WEIR_DETAIL_OTHERWISE(member, expected)                             \
  template <class Given = void>                                             \
  auto member(...) const { /* NOLINT(*-dcl50-cpp, *-named-parameter) */     \
    static_assert(::weir::detail::fits<Given>, #member " takes " expected); \
  }

namespace weir {
namespace detail {

template <class>
inline constexpr bool fits = false;

template <class Function>
struct Signature : Signature<decltype(&Function::operator())> {};
template <class Result, class... Args, bool NoThrow>
struct Signature<Result (*)(Args...) noexcept(NoThrow)> {
  using Parameters = std::tuple<std::remove_cvref_t<Args>...>;
};
template <class Result, class Class, class... Args, bool NoThrow>
struct Signature<Result (Class::*)(Args...) noexcept(NoThrow)> : Signature<Result (*)(Args...)> {};
template <class Result, class Class, class... Args, bool NoThrow>
struct Signature<Result (Class::*)(Args...) const noexcept(NoThrow)> : Signature<Result (*)(Args...)> {};

/// A function whose parameter types can be read off it: no `auto` parameters and no overloads.
template <class Function>
concept HasPlainSignature = std::is_member_function_pointer_v<Function> ||
                            std::is_function_v<std::remove_pointer_t<Function>> || requires { &Function::operator(); };

template <HasPlainSignature Function, std::size_t Index>
using Parameter = std::tuple_element_t<Index, typename Signature<Function>::Parameters>;

template <HasPlainSignature Function>
using LastParameter = Parameter<Function, std::tuple_size_v<typename Signature<Function>::Parameters> - 1>;

template <class Function, class First, class Given>
auto emitted() {
  if constexpr (!std::is_void_v<Given>) {
    return std::type_identity<Given>{};
  } else if constexpr (requires { typename LastParameter<Function>::Row; }) {
    return std::type_identity<typename LastParameter<Function>::Row>{};
  } else if constexpr (requires {
                         requires !std::is_void_v<First>;
                         &Function::template operator()<First>;
                       }) {
    return emitted<decltype(&Function::template operator()<First>), void, void>();
  } else {
    return std::type_identity<void>{};
  }
}

/// The record type of the Collector, Context or AsyncResult that a function takes last; void if that cannot be told.
/// A first parameter that is `auto` stands for `First`. A type that the user has `Given` overrides the signature.
template <class Function, class First = void, class Given = void>
using Emitted = typename decltype(emitted<Function, First, Given>())::type;

/// How a record that the runtime is done with is handed to a function: moved, unless it takes `T&` or `auto&`.
template <class T, class Function, class... Rest>
using Passed = std::conditional_t<std::invocable<Function&, T, Rest...>, T&&, T&>;

template <class T>
struct Owner {
  using type = std::conditional_t<std::convertible_to<T, std::string_view>, std::string, T>;
};

/// Text becomes a std::string and references become values, also inside pairs and tuples.
template <class T>
using Owned = typename Owner<std::remove_cvref_t<T>>::type;

template <class... Parts>
struct Owner<std::tuple<Parts...>> {
  using type = std::tuple<Owned<Parts>...>;
};
template <class First, class Second>
struct Owner<std::pair<First, Second>> {
  using type = std::pair<Owned<First>, Owned<Second>>;
};

template <class Function, class... Args>
using Returned = Owned<std::invoke_result_t<Function&, Args...>>;

template <std::size_t Index>
struct TupleField {
  template <class Tuple>
  constexpr decltype(auto) operator()(Tuple& tuple) const {
    return std::get<Index>(tuple);
  }
};

}  // namespace detail

/// Selects an element of a tuple or pair, wherever a member pointer would do: `sum(weir::field<1>)`.
template <std::size_t Index>
inline constexpr detail::TupleField<Index> field;

/// A function that takes these arguments and returns a Record.
template <class Function, class... Args>
concept ReturnsRecord = std::invocable<Function&, Args...> && Record<detail::Returned<Function, Args...>>;

/// A member pointer, weir::field<N>, or a function of the record.
template <class Select, class T>
concept Selects = ReturnsRecord<Select, const T&>;

/// A selector through which the field can be changed.
template <class Select, class T>
concept SelectsField =
    Selects<Select, T> && std::same_as<std::invoke_result_t<Select&, T&>, detail::Returned<Select, T&>&>;

/// `U function(T)`, for some Record U.
template <class Function, class T>
concept Maps = ReturnsRecord<Function, detail::Passed<T, Function>>;

/// `Total function(Total, const T&)`.
template <class Function, class Total, class T>
concept Folds = std::is_invocable_r_v<Total, Function&, Total, const T&>;

/// A function that takes a record that it may keep or change, and then `Out&`.
template <class Function, class T, class Out>
concept EmitsTo = std::invocable<Function&, detail::Passed<T, Function, Out&>, Out&>;

namespace detail {

template <class Select>
inline constexpr bool is_tuple_field = false;
template <std::size_t Index>
inline constexpr bool is_tuple_field<TupleField<Index>> = true;

/// The name of the field that a selector picks; nothing for a function.
template <Record T, class Select>
std::string selected_name(const Select& select) {
  if constexpr (std::is_member_object_pointer_v<Select> || is_tuple_field<Select>) {
    const T sample{};
    return field_name_at(type_of<T>(), offset_in(sample, std::invoke(select, sample)));
  } else {
    return {};
  }
}

}  // namespace detail
}  // namespace weir
