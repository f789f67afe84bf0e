// The functions that build arrays, maps and rows, and take them apart.
#include <cmath>
#include <set>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/data/row_codec.hpp"
#include "weir/sql/functions/characters.hpp"

namespace weir::sql {
namespace {

using Int = std::int64_t;
using Values = std::vector<ValueView>;
using Arguments = std::span<const ValueView>;
constexpr std::size_t all = SIZE_MAX;

/// NULL comes first, and NaN last.
struct Less {
  bool operator()(const ValueView& one, const ValueView& other) const {
    const auto is_nan = [](const ValueView& value) {
      return std::holds_alternative<double>(value) && std::isnan(std::get<double>(value));
    };
    return !is_nan(one) && (is_nan(other) || one < other);
  }
};

auto equal_to(const ValueView& wanted) {
  return [&wanted](const ValueView& value) { return !Less{}(value, wanted) && !Less{}(wanted, value); };
}

Values parts_of(const DataType& type, const ValueView& packed) {
  Values parts;
  unpack_views(type, std::get<Text>(packed), parts);
  return parts;
}

/// Binds a function of the parts of its first argument, and of all arguments.
template <class Function>
Expr bind_parts(Binding& call, DataType result, std::size_t strict_arguments, Function function) {
  return bind_views(call, std::move(result), strict_arguments,
                    [type = call.type(0), function = std::move(function), parts = Values()](
                        TextArena& arena, Arguments values) mutable -> ValueView {
                      parts.clear();
                      unpack_views(type, std::get<Text>(values[0]), parts);
                      return function(arena, parts, values);
                    });
}

DataType require(const Binding& call, std::size_t index, TypeId id) {
  if (call.type(index).id != id) call.refuse();
  return call.type(index);
}

DataType common(const Binding& call, const DataType& one, const DataType& other) {
  const std::optional<DataType> type = common_type(one, other);
  if (!type) call.refuse();
  return *type;
}

/// Text of different lengths is not padded to one.
DataType unpadded(const DataType& type) { return type.is_padded ? DataType{type.id} : type; }

Vector pack_arguments(const KernelCall& call) {
  Vector result(Layout::text, call.rows);
  ByteWriter bytes;
  for (std::size_t row = 0; row < call.rows; ++row) {
    bytes.clear();
    bytes.write_varint(call.arguments.size());
    write_row(call.arguments, row, bytes);
    check_result_size(bytes.size());
    result.edit<Text>()[row] = result.arena().store(bytes.view());
  }
  return result;
}

/// Converts every `step`th argument from `first` on to their common type.
DataType unify_every(Binding& call, std::size_t first, std::size_t step) {
  DataType type;
  for (std::size_t index = first; index < call.arguments.size(); index += step)
    type = common(call, type, unpadded(call.type(index)));
  for (std::size_t index = first; index < call.arguments.size(); index += step) call.cast(index, type);
  return type;
}

Expr bind_row(Binding& call) {
  DataType type{TypeId::row};
  for (const Expr& field : call.arguments) {
    type.names.push_back("EXPR$" + std::to_string(type.names.size()));
    type.children.push_back(field->type);
  }
  return call.call(type, pack_arguments);
}

Expr bind_map(Binding& call) {
  if (call.arguments.size() % 2 != 0) call.refuse();
  return bind_views(call, DataType::map(unify_every(call, 0, 2), unify_every(call, 1, 2)), 0, pack_map);
}

/// Reads the fields up to the wanted one for a whole batch.
Expr field_at(Binding& call, const DataType& type, std::size_t index) {
  return call.call(type.children[index],
                   [type, index, all_null = std::string(index + 1, '\0')](const KernelCall& batch) {
                     std::vector<Text> rows(batch.rows, all_null);
                     for (std::size_t row = 0; row < batch.rows; ++row) {
                       if (batch.arguments[0].is_null(row)) continue;
                       ByteReader packed(batch.arguments[0].values<Text>()[row]);
                       packed.read_varint();
                       rows[row] = packed.rest();
                     }
                     std::vector<Vector> fields;
                     for (std::size_t field = 0; field <= index; ++field)
                       fields.emplace_back(type.children[field].layout());
                     read_rows(rows, fields);
                     return fields.back();
                   });
}

Expr bind_row_field(Binding& call) {
  const DataType type = call.type(0);
  const std::string& name = call.keyword(1);
  if (type.id != TypeId::row)
    throw_usage("a value of type " + type.text() + " has no field '" + name + "', since it is not a ROW");
  const auto found = std::ranges::find(type.names, name);
  if (found == type.names.end())
    throw_usage(type.text() + " has no field '" + name + "'" + did_you_mean(name, type.names));
  return field_at(call, type, static_cast<std::size_t>(found - type.names.begin()));
}

Expr bind_item(Binding& call) {
  DataType type = call.type(0);
  const auto* const number = std::get_if<Int>(call.constant(1));
  if (type.id == TypeId::row) {
    if (number == nullptr) return bind_row_field(call);
    if (*number < 1 || *number > std::ssize(type.children))
      throw_usage(type.text() + " has no field " + std::to_string(*number));
    return field_at(call, type, static_cast<std::size_t>(*number - 1));
  }
  if (type.id == TypeId::map) {
    type.children[0] = common(call, type.children[0], unpadded(call.type(1)));
    call.cast(0, type);
    call.cast(1, type.children[0]);
    return bind_parts(call, type.children[1], all, [](TextArena&, Values& parts, Arguments values) {
      for (std::size_t index = 0; index < parts.size(); index += 2) {
        if (equal_to(values[1])(parts[index])) return parts[index + 1];
      }
      return ValueView{};
    });
  }
  require(call, 0, TypeId::array);
  if (number != nullptr && *number < 1)
    throw_usage("an array's first element is number 1, so there is no element " + std::to_string(*number));
  want_integer(call, 1);
  return bind_parts(call, type.children[0], all, [](TextArena&, Values& elements, Arguments values) {
    const Int index = std::get<Int>(values[1]);
    return index < 1 || index > std::ssize(elements) ? ValueView{} : elements.begin()[index - 1];
  });
}

Expr bind_cardinality(Binding& call) {
  const std::size_t width = call.type(0).id == TypeId::map ? 2 : require(call, 0, TypeId::array).children.size();
  return call.call({TypeId::integer}, row_kernel<Int, Text>([width](Text packed) {
                     return static_cast<Int>(count_parts(packed) / width);
                   }));
}

Expr bind_element(Binding& call) {
  return bind_parts(
      call, require(call, 0, TypeId::array).children[0], all, [](TextArena&, Values& elements, Arguments) {
        if (elements.size() > 1)
          throw_permanent("ELEMENT needs an array of at most one element, not of " + std::to_string(elements.size()));
        return elements.empty() ? ValueView{} : elements[0];
      });
}

/// Gives an array and the value after it one type of element, and returns the array's type.
DataType unify_with_element(Binding& call) {
  DataType type = DataType::array(common(call, require(call, 0, TypeId::array).children[0], unpadded(call.type(1))));
  call.cast(0, type);
  call.cast(1, type.children[0]);
  return type;
}

Expr bind_search(Binding& call) {
  unify_with_element(call);
  const bool is_test = call.name == "ARRAY_CONTAINS";
  return bind_parts(call, {is_test ? TypeId::boolean : TypeId::integer}, is_test ? 1 : all,
                    [is_test](TextArena&, Values& elements, Arguments values) -> Int {
                      const auto found = std::ranges::find_if(elements, equal_to(values[1]));
                      return found == elements.end() ? 0 : is_test ? 1 : found - elements.begin() + 1;
                    });
}

Expr bind_change(Binding& call) {
  return bind_parts(call, unify_with_element(call), 1,
                    [name = call.name](TextArena& arena, Values& elements, Arguments values) {
                      if (name == "ARRAY_REMOVE") {
                        std::erase_if(elements, equal_to(values[1]));
                      } else {
                        elements.insert(name == "ARRAY_APPEND" ? elements.end() : elements.begin(), values[1]);
                      }
                      return pack_views(arena, elements);
                    });
}

/// Functions of the parts of all their arguments, one after the other.
Expr bind_combination(Binding& call) {
  const DataType type = unify_every(call, 0, 1);
  require(call, 0, call.name == "MAP_UNION" ? TypeId::map : TypeId::array);
  const bool is_distinct = call.name == "ARRAY_DISTINCT" || call.name == "ARRAY_UNION";
  return bind_parts(call, type, all, [type, is_distinct](TextArena& arena, Values& parts, Arguments values) {
    for (const ValueView& other : values.subspan(1)) unpack_views(type, std::get<Text>(other), parts);
    std::set<ValueView, Less> seen;
    if (is_distinct) std::erase_if(parts, [&](const ValueView& element) { return !seen.insert(element).second; });
    return type.id == TypeId::map ? pack_map(arena, parts) : pack_views(arena, parts);
  });
}

/// The distinct elements of the first array that are, or are not, in the second.
Expr bind_set_operation(Binding& call) {
  const DataType type = unify_every(call, 0, 1);
  require(call, 0, TypeId::array);
  return bind_parts(
      call, type, all,
      [type, drops_shared = call.name == "ARRAY_EXCEPT"](TextArena& arena, Values& elements, Arguments values) {
        const Values second = parts_of(type, values[1]);
        const std::set<ValueView, Less> others(second.begin(), second.end());
        std::set<ValueView, Less> seen;
        std::erase_if(elements, [&](const ValueView& element) {
          return others.contains(element) == drops_shared || !seen.insert(element).second;
        });
        return pack_views(arena, elements);
      });
}

DataType require_sortable(const Binding& call) {
  DataType type = require(call, 0, TypeId::array);
  if (type.children[0].is_nested())
    throw_usage(call.name + " cannot compare elements of type " + type.children[0].text());
  return type;
}

Expr bind_array_extreme(Binding& call) {
  return bind_parts(call, require_sortable(call).children[0], all,
                    [is_least = call.name == "ARRAY_MIN"](TextArena&, Values& elements, Arguments) {
                      std::erase_if(elements, is_absent);
                      return elements.empty() ? ValueView{}
                             : is_least       ? std::ranges::min(elements, Less{})
                                              : std::ranges::max(elements, Less{});
                    });
}

Expr bind_sort(Binding& call) {
  for (std::size_t index = 1; index < call.arguments.size(); ++index) call.convert(index, {TypeId::boolean});
  return bind_parts(call, require_sortable(call), all, [](TextArena& arena, Values& elements, Arguments values) {
    const bool ascends = values.size() < 2 || std::get<Int>(values[1]) != 0;
    const bool nulls_first = values.size() < 3 ? ascends : std::get<Int>(values[2]) != 0;
    const std::size_t nulls = std::erase_if(elements, is_absent);
    std::sort(elements.begin(), elements.end(), Less{});
    if (!ascends) std::ranges::reverse(elements);
    elements.insert(nulls_first ? elements.begin() : elements.end(), nulls, ValueView{});
    return pack_views(arena, elements);
  });
}

Expr bind_slice(Binding& call) {
  default_argument(call, 2, Int{INT32_MAX});
  want_integer(call, 1);
  want_integer(call, 2);
  return bind_parts(
      call, require(call, 0, TypeId::array), all, [](TextArena& arena, Values& elements, Arguments values) {
        const auto place = [&](const ValueView& bound) {
          const Int index = std::get<Int>(bound);
          return static_cast<std::size_t>(std::max<Int>(index < 0 ? index + std::ssize(elements) + 1 : index, 1));
        };
        const std::size_t end = std::min(place(values[2]), elements.size());
        const std::size_t first = std::min(place(values[1]) - 1, end);
        return pack_views(arena, std::span(elements).subspan(first, end - first));
      });
}

Expr bind_join(Binding& call) {
  if (require(call, 0, TypeId::array).children[0].id != TypeId::string) call.refuse();
  for (std::size_t index = 1; index < call.arguments.size(); ++index) want_text(call, index);
  return bind_parts(call, {TypeId::string}, all, [](TextArena& arena, Values& elements, Arguments values) {
    if (values.size() < 3) std::erase_if(elements, is_absent);
    std::string out;
    for (const ValueView& element : elements) {
      if (&element != elements.data()) out += std::get<Text>(values[1]);
      check_result_size(out.append(std::get<Text>(is_absent(element) ? values[2] : element)).size());
    }
    return arena.store(out);
  });
}

Expr bind_map_parts(Binding& call) {
  const DataType map = require(call, 0, TypeId::map);
  const bool wants_entries = call.name == "MAP_ENTRIES";
  const std::size_t side = call.name == "MAP_VALUES" ? 1 : 0;
  const DataType entry{.id = TypeId::row, .children = map.children, .names = {"key", "value"}};
  return bind_parts(call, DataType::array(wants_entries ? entry : map.children[side]), all,
                    [=](TextArena& arena, Values& parts, Arguments) {
                      Values elements;
                      for (std::size_t index = 0; index < parts.size(); index += 2) {
                        elements.push_back(wants_entries ? pack_views(arena, {&parts[index], 2}) : parts[index + side]);
                      }
                      return pack_views(arena, elements);
                    });
}

Expr bind_map_from_arrays(Binding& call) {
  const DataType second = require(call, 1, TypeId::array);
  const DataType type = DataType::map(require(call, 0, TypeId::array).children[0], second.children[0]);
  return bind_parts(call, type, all, [second](TextArena& arena, Values& keys, Arguments values) {
    const Values items = parts_of(second, values[1]);
    if (keys.size() != items.size()) {
      throw_permanent("MAP_FROM_ARRAYS has " + format_count(keys.size(), "key") + " but " +
                      format_count(items.size(), "value"));
    }
    Values parts;
    for (std::size_t index = 0; index < keys.size(); ++index) parts.insert(parts.end(), {keys[index], items[index]});
    return pack_map(arena, parts);
  });
}

constexpr FunctionEntry collection_entries[] = {
    {"ARRAY", "ARRAY[value, ...]", 1, all,
     [](Binding& call) { return call.call(DataType::array(unify_every(call, 0, 1)), pack_arguments); }},
    {"MAP", "MAP[key, value, ...]", 2, all, bind_map},
    {"ROW", "ROW(value, ...)", 1, all, bind_row},
    {"ITEM", "array[index] or map[key]", 2, 2, bind_item},
    {"FIELD", "row.field", 2, 2, bind_row_field},
    {"CARDINALITY", "CARDINALITY(array or map)", 1, 1, bind_cardinality},
    {"ELEMENT", "ELEMENT(array)", 1, 1, bind_element},
    {"ARRAY_CONTAINS,ARRAY_POSITION", "ARRAY_CONTAINS or ARRAY_POSITION(array, element)", 2, 2, bind_search},
    {"ARRAY_APPEND,ARRAY_PREPEND,ARRAY_REMOVE", "ARRAY_APPEND, ARRAY_PREPEND or ARRAY_REMOVE(array, element)", 2, 2,
     bind_change},
    {"ARRAY_CONCAT", "ARRAY_CONCAT(array, ...)", 1, all, bind_combination},
    {"ARRAY_DISTINCT", "ARRAY_DISTINCT(array)", 1, 1, bind_combination},
    {"ARRAY_UNION", "ARRAY_UNION(array, array)", 2, 2, bind_combination},
    {"ARRAY_EXCEPT,ARRAY_INTERSECT", "ARRAY_EXCEPT or ARRAY_INTERSECT(array, array)", 2, 2, bind_set_operation},
    {"ARRAY_MIN,ARRAY_MAX", "ARRAY_MIN or ARRAY_MAX(array)", 1, 1, bind_array_extreme},
    {"ARRAY_SORT", "ARRAY_SORT(array[, ascending[, nulls_first]])", 1, 3, bind_sort},
    {"ARRAY_SLICE", "ARRAY_SLICE(array, first[, last])", 2, 3, bind_slice},
    {"ARRAY_JOIN", "ARRAY_JOIN(array of text, separator[, text_for_null])", 2, 3, bind_join},
    {"ARRAY_REVERSE", "ARRAY_REVERSE(array)", 1, 1,
     [](Binding& call) {
       return bind_parts(call, require(call, 0, TypeId::array), all, [](TextArena& arena, Values& elements, Arguments) {
         std::ranges::reverse(elements);
         return pack_views(arena, elements);
       });
     }},
    {"MAP_KEYS,MAP_VALUES,MAP_ENTRIES", "MAP_KEYS, MAP_VALUES or MAP_ENTRIES(map)", 1, 1, bind_map_parts},
    {"MAP_FROM_ARRAYS", "MAP_FROM_ARRAYS(keys, values)", 2, 2, bind_map_from_arrays},
    {"MAP_UNION", "MAP_UNION(map, ...)", 1, all, bind_combination},
};

}  // namespace

std::span<const FunctionEntry> collection_functions() { return collection_entries; }

}  // namespace weir::sql
