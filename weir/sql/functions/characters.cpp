#include "weir/sql/functions/characters.hpp"

#include <unordered_map>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir::sql {

std::int64_t count_characters(Text text) {
  return static_cast<std::int64_t>(text.size()) -
         (is_ascii(text) ? 0 : std::ranges::count_if(text, continues_character));
}

Text first_characters(Text text, std::int64_t count) {
  if (count <= 0) return {};
  const Text bytes = text.substr(0, static_cast<std::size_t>(count));
  if (bytes.size() == text.size() || is_ascii(bytes)) return bytes;
  Text rest = text;
  for (; count > 0 && !rest.empty(); --count) take_character(rest);
  return text.substr(0, text.size() - rest.size());
}

Text last_characters(Text text, std::int64_t count) {
  std::size_t start = text.size();
  while (count > 0 && start > 0) count -= continues_character(text[--start]) ? 0 : 1;
  return text.substr(start);
}

std::size_t check_result_size(Int128 bytes) {
  constexpr std::size_t most = std::size_t{64} << 20U;
  if (bytes > static_cast<Int128>(most)) {
    throw_permanent("the result of a function would be larger than " + format_bytes(most) +
                    ", the limit for one value");
  }
  return static_cast<std::size_t>(bytes);
}

std::string excerpt(Text text) {
  const Text shown = first_characters(text, 60);
  return "'" + std::string(shown) + (shown.size() < text.size() ? "...'" : "'");
}

Text pack_map(TextArena& arena, std::span<const ValueView> parts) {
  TextArena keys;
  std::unordered_map<Text, std::size_t> places;
  std::vector<ValueView> kept;
  for (std::size_t index = 0; index < parts.size(); index += 2) {
    const auto [place, is_new] = places.try_emplace(pack_views(keys, parts.subspan(index, 1)), kept.size() + 1);
    if (is_new) kept.insert(kept.end(), {parts[index], {}});
    kept[place->second] = parts[index + 1];
  }
  return pack_views(arena, kept);
}

void default_argument(Binding& call, std::size_t index, Value value) {
  const TypeId type = std::holds_alternative<std::string>(value) ? TypeId::string : TypeId::bigint;
  if (call.arguments.size() == index) call.arguments.push_back(literal(std::move(value), {type}));
}

void want_text(Binding& call, std::size_t index) {
  const TypeId type = call.type(index).id;
  if (type != TypeId::string && type != TypeId::bytes) call.convert(index, {TypeId::string});
}

void want_integer(Binding& call, std::size_t index) {
  if (!call.type(index).is_integer()) call.convert(index, {TypeId::bigint});
}

Expr bind_views(Binding& call, DataType type, std::size_t strict_arguments,
                std::function<ValueView(TextArena&, std::span<const ValueView>)> function) {
  const Layout layout = type.layout();
  std::vector<std::size_t> varying;
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    if (call.constant(index) == nullptr) varying.push_back(index);
  }
  return call.call(std::move(type), [=, function = std::move(function)](const KernelCall& batch) {
    const auto strict = batch.arguments.first(std::min(strict_arguments, batch.arguments.size()));
    Vector result = strict_result(layout, {strict, batch.rows, batch.environment});
    if (batch.rows == 0) return result;
    std::vector<ValueView> values;
    for (const Vector& argument : batch.arguments) {
      if (layout == Layout::text) result.borrow_text(argument);
      values.push_back(view_at(argument, 0));
    }
    TextArena scratch;
    TextArena& arena = layout == Layout::text ? result.arena() : scratch;
    for (std::size_t row = 0; row < batch.rows; ++row) {
      for (const std::size_t index : varying) values[index] = view_at(batch.arguments[index], row);
      const ValueView value = result.is_null(row) ? ValueView{} : function(arena, values);
      if (const auto* text = std::get_if<Text>(&value)) check_result_size(text->size());
      set_view(result, row, value);
    }
    return result;
  });
}

Expr bind_values(Binding& call, DataType type, std::size_t strict_arguments,
                 std::function<Value(std::span<Value>)> function) {
  return bind_views(call, std::move(type), strict_arguments,
                    [function = std::move(function), values = std::vector<Value>(call.arguments.size())](
                        TextArena& arena, std::span<const ValueView> views) mutable {
                      std::ranges::transform(views, values.begin(), copy_of);
                      const Value value = function(values);
                      const auto* const text = std::get_if<std::string>(&value);
                      return text != nullptr ? arena.store(*text) : view_of(value);
                    });
}

}  // namespace weir::sql
