// UTF-8 text by characters, and what the files of text functions bind their calls with. A character is a byte that
// does not continue another, with those that continue it, so text that is not valid UTF-8 does no harm.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/sql/data/value_view.hpp"
#include "weir/sql/functions/function_table.hpp"
#include "weir/sql/functions/kernels.hpp"

namespace weir::sql {

using Text = std::string_view;
using MaybeText = std::optional<Text>;

inline bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80; }

inline bool is_ascii(Text text) {
  std::uint64_t bits = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    bits |= word;
  }
  for (const char byte : text) bits |= static_cast<unsigned char>(byte);
  return (bits & 0x8080808080808080) == 0;
}

/// As text.find(wanted), but quicker for a single byte.
inline std::size_t find_text(Text text, Text wanted) {
  return wanted.size() == 1 ? text.find(wanted[0]) : text.find(wanted);
}

std::int64_t count_characters(Text text);
/// The first `count` characters, or all if there are fewer.
Text first_characters(Text text, std::int64_t count);
Text last_characters(Text text, std::int64_t count);
inline Text skip_characters(Text text, std::int64_t count) { return text.substr(first_characters(text, count).size()); }

/// Removes the first character of `text` and returns it.
inline Text take_character(Text& text) {
  std::size_t size = std::min<std::size_t>(1, text.size());
  while (size < text.size() && continues_character(text[size])) ++size;
  return std::exchange(text, text.substr(size)).substr(0, size);
}

/// Throws if a function's result would have more bytes than a value may. Returns `bytes`.
std::size_t check_result_size(Int128 bytes);
/// In quotes and cut short, for a message.
std::string excerpt(Text text);

/// A MAP of keys and values in turn. A key that comes again keeps its place and takes the later value.
Text pack_map(TextArena& arena, std::span<const ValueView> parts);

/// Adds a last argument that the call has left out, if it has exactly `index`.
void default_argument(Binding& call, std::size_t index, Value value);
/// Converts an argument to text, or to an integer, unless it is that already.
void want_text(Binding& call, std::size_t index);
void want_integer(Binding& call, std::size_t index);

/// Binds a function of text and integers, as map_rows() takes it.
template <class Out, class... In, class Function>
Expr bind_strict(Binding& call, DataType type, Function function) {
  std::size_t index = 0;
  ((std::is_same_v<In, Text> ? want_text(call, index++) : want_integer(call, index++)), ...);
  return call.call(std::move(type), row_kernel<Out, In...>(std::move(function)));
}

template <class... In, class Function>
Expr bind_text(Binding& call, Function function) {
  return bind_strict<Text, In...>(call, {TypeId::string}, std::move(function));
}
template <class... In, class Function>
Expr bind_test(Binding& call, Function function) {
  return bind_strict<std::int64_t, In...>(call, {TypeId::boolean}, std::move(function));
}
template <class... In, class Function>
Expr bind_count(Binding& call, Function function) {
  return bind_strict<std::int64_t, In...>(call, {TypeId::integer}, std::move(function));
}

/// Binds a function whose arguments have any types. It gets those of one row, and the text that it returns lies in one
/// of them or in the arena. It is not called, and the result is NULL, if one of the first `strict_arguments` is.
Expr bind_views(Binding& call, DataType type, std::size_t strict_arguments,
                std::function<ValueView(TextArena&, std::span<const ValueView>)> function);
/// The same on copies, for a function that builds text from values.
Expr bind_values(Binding& call, DataType type, std::size_t strict_arguments,
                 std::function<Value(std::span<Value>)> function);

Expr bind_printf(Binding& call);

}  // namespace weir::sql
