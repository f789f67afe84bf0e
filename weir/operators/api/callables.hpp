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

namespace weir {
namespace detail {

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

/// The record type of the Collector, Context or AsyncResult that a function takes last.
template <HasPlainSignature Function>
using Emitted = typename LastParameter<Function>::Row;

template <class T>
using Owned = std::conditional_t<std::convertible_to<T, std::string_view>, std::string, std::remove_cvref_t<T>>;

/// What a function returns, with text as a std::string.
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

/// A function that takes these arguments, and then a Collector, Context or AsyncResult of some Record.
template <class Function, class... Args>
concept Emits = requires { typename detail::Emitted<Function>; } &&
                std::invocable<Function&, Args..., detail::LastParameter<Function>&>;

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
