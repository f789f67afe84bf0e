// The built-in aggregates by name: what each takes and gives. docs/sql-aggregates.md lists them.
#include "weir/sql/aggregates/aggregate_function.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/aggregates/folding.hpp"

namespace weir::sql {
namespace {

using Needs = Sequence::Needs;
using Columns = std::span<const Vector>;

constexpr int least_average_scale = 6;

/// A call that is being bound. A binder returns false if the function does not take such arguments.
struct Call {
  BoundAggregate bound;
  const Locale& locale;

  const DataType& type(std::size_t index = 0) const { return bound.arguments[index]->type; }

  /// `make` takes the bound aggregate and whether it retracts.
  template <class Make>
  bool gives(DataType result, Make make) {
    bound.type = std::move(result);
    bound.make = [make, decided = bound](bool retracts) { return make(decided, retracts); };
    return true;
  }
  bool gives_sequence(DataType result, Sequence sequence) {
    return gives(std::move(result), [sequence](const BoundAggregate& decided, bool retracts) {
      return make_sequence(decided, sequence, retracts);
    });
  }
  bool gives_extreme(const DataType& ordered_as, bool is_greatest) {
    return gives(type(), [=](const BoundAggregate& /*decided*/, bool retracts) {
      return make_extreme(ordered_as, is_greatest, retracts);
    });
  }
};

DataType total_type(const DataType& argument, int least_scale) {
  if (argument.id == TypeId::null) return {TypeId::integer};
  return argument.id == TypeId::decimal ? DataType::decimal(max_decimal_digits, std::max(argument.scale, least_scale))
                                        : argument;
}

bool is_number(const DataType& type) { return type.is_number() || type.id == TypeId::null; }
bool has_order(const DataType& type) { return type.id != TypeId::map && std::ranges::all_of(type.children, has_order); }

bool bind_count(Call& call) {
  return call.gives({TypeId::bigint},
                    [](const BoundAggregate& /*decided*/, bool /*retracts*/) { return make_count(); });
}

bool bind_distinct_count(Call& call) {
  return call.gives({TypeId::bigint}, [](const BoundAggregate& decided, bool /*retracts*/) {
    return over_distinct(make_count(), decided);
  });
}

template <Total Which>
bool bind_total(Call& call) {
  const bool is_interval = call.type().id == TypeId::day_interval || call.type().id == TypeId::month_interval;
  return (is_number(call.type()) || is_interval) &&
         call.gives(total_type(call.type(), Which == Total::average ? least_average_scale : 0),
                    [](const BoundAggregate& decided, bool retracts) { return make_total(decided, Which, retracts); });
}

bool bind_spread(Call& call) {
  const Spread spread{.is_sample = !call.bound.name.ends_with("_POP"),
                      .is_root = call.bound.name.starts_with("STDDEV")};
  return is_number(call.type()) && call.gives(total_type(call.type(), least_average_scale),
                                              [spread](const BoundAggregate& decided, bool retracts) {
                                                return make_spread(decided, spread, retracts);
                                              });
}

bool bind_extreme(Call& call) {
  return has_order(call.type()) && call.gives_extreme(call.type(), call.bound.name == "MAX");
}

bool bind_logic(Call& call) {
  return call.type().id == TypeId::boolean && call.gives_extreme(call.type(), call.bound.name == "BOOL_OR");
}

// The least, so that it is the same in every run.
bool bind_any_value(Call& call) {
  return call.gives_extreme(call.type().is_nested() ? DataType{TypeId::bytes} : call.type(), false);
}

template <Needs Which>
bool bind_end_value(Call& call) {
  return call.gives_sequence(call.type(), {Which});
}

Value only_value(Columns arguments) {
  if (arguments[0].size() > 1) {
    throw_permanent("a scalar subquery or SINGLE_VALUE got more than one row; aggregate it, or add LIMIT 1");
  }
  return arguments[0].size() == 0 ? Value() : arguments[0].value(0);
}

bool bind_single_value(Call& call) { return call.gives_sequence(call.type(), {Needs::any_two, false, only_value}); }

Value joined_text(Columns arguments) {
  if (arguments[0].size() == 0) return {};
  std::string text;
  for (std::size_t row = 0; row < arguments[0].size(); ++row) {
    if (row > 0) text += arguments.size() > 1 ? arguments[1].values<std::string_view>()[row] : ",";
    text += arguments[0].values<std::string_view>()[row];
  }
  return text;
}

bool bind_listagg(Call& call) {
  for (Expr& argument : call.bound.arguments) {
    if (argument->type.is_nested() || argument->type.id == TypeId::bytes) return false;
    if (argument->type.id != TypeId::string) argument = bind_cast(argument, {TypeId::string}, call.locale);
  }
  return call.gives_sequence({TypeId::string}, {.finish = joined_text});
}

Value packed_array(Columns arguments) {
  std::vector<Value> elements;
  for (std::size_t row = 0; row < arguments[0].size(); ++row) elements.push_back(arguments[0].value(row));
  return elements.empty() ? Value() : pack(elements);
}

bool is_word(const Expr& argument, std::string_view word) {
  const auto* const text = std::get_if<std::string>(&argument->value);
  return argument->kind == Expression::Kind::literal && text != nullptr && *text == word;
}

// The parser passes IGNORE NULLS as a second argument.
bool bind_array_agg(Call& call) {
  const bool skips_null = call.bound.arguments.size() == 2;
  if (skips_null && !is_word(call.bound.arguments[1], "IGNORE NULLS")) return false;
  call.bound.arguments.resize(1);
  return call.gives_sequence(DataType::array(call.type()), {Needs::all, skips_null, packed_array});
}

// Each row of a JSON aggregate is an array or an object with one member, or with none if that is an absent NULL.

std::string_view member_of(Columns arguments, std::size_t row) {
  const std::string_view json = arguments[0].values<std::string_view>()[row];
  return json.substr(1, json.size() - 2);
}

Value json_array(Columns arguments) {
  std::vector<std::string> members;
  for (std::size_t row = 0; row < arguments[0].size(); ++row) {
    if (!member_of(arguments, row).empty()) members.emplace_back(member_of(arguments, row));
  }
  return "[" + join(members, ",") + "]";
}

Value json_object(Columns arguments) {
  std::map<std::string_view, std::string_view> by_key;
  for (std::size_t row = 0; row < arguments[0].size(); ++row) {
    const std::string_view key = arguments[1].values<std::string_view>()[row];
    if (member_of(arguments, row).empty() || by_key.emplace(key, member_of(arguments, row)).second) continue;
    throw_permanent("JSON_OBJECTAGG got the key '" + std::string(key) + "' twice; group by it first");
  }
  std::vector<std::string> members;
  for (const auto& [key, member] : by_key) members.emplace_back(member);
  return "{" + join(members, ",") + "}";
}

bool bind_json(Call& call) {
  const std::vector<Expr> given = call.bound.arguments;
  const bool is_object = given.size() == 3;
  if (is_object && call.type(1).id != TypeId::string) return false;
  call.bound.arguments = {bind_call(is_object ? "JSON_OBJECT" : "JSON_ARRAY", given, call.locale)};
  if (is_object) call.bound.arguments.push_back(given[1]);
  return call.gives_sequence({TypeId::string}, {.finish = is_object ? json_object : json_array});
}

struct Entry {
  std::string_view name;
  std::string_view takes;
  bool (*bind)(Call& call);
  std::size_t least_arguments = 1;
  std::size_t most_arguments = 1;
};

constexpr std::string_view summable = "a number or an interval";
constexpr std::string_view ordered = "a value that has an order";

constexpr std::array<Entry, 25> entries{{
    {"ANY_VALUE", "one value", bind_any_value},
    {"APPROX_COUNT_DISTINCT", "one or more values", bind_distinct_count, 1, SIZE_MAX},
    {"ARRAY_AGG", "one value", bind_array_agg, 1, 2},
    {"AVG", summable, bind_total<Total::average>},
    {"BOOL_AND", "a BOOLEAN", bind_logic},
    {"BOOL_OR", "a BOOLEAN", bind_logic},
    {"COUNT", "* or values", bind_count, 0, SIZE_MAX},
    {"EVERY", "a BOOLEAN", bind_logic},
    {"FIRST_VALUE", "one value", bind_end_value<Needs::first>},
    {"JSON_ARRAYAGG", "one value", bind_json, 2, 2},
    {"JSON_OBJECTAGG", "a text key and a value", bind_json, 3, 3},
    {"LAST_VALUE", "one value", bind_end_value<Needs::last>},
    {"LISTAGG", "text and perhaps a separator", bind_listagg, 1, 2},
    {"MAX", ordered, bind_extreme},
    {"MIN", ordered, bind_extreme},
    {"SINGLE_VALUE", "one value", bind_single_value},
    {"STDDEV", "a number", bind_spread},
    {"STDDEV_POP", "a number", bind_spread},
    {"STDDEV_SAMP", "a number", bind_spread},
    {"SUM", summable, bind_total<Total::sum>},
    {"SUM0", summable, bind_total<Total::sum_or_zero>},
    {"$SUM0", summable, bind_total<Total::sum_or_zero>},
    {"VARIANCE", "a number", bind_spread},
    {"VAR_POP", "a number", bind_spread},
    {"VAR_SAMP", "a number", bind_spread},
}};

}  // namespace

std::optional<BoundAggregate> bind_aggregate(const std::string& name, std::vector<Expr> arguments,
                                             const Locale& locale) {
  const auto* const entry = std::ranges::find(entries, name, &Entry::name);
  if (entry == entries.end()) return std::nullopt;
  Call call{{.name = name, .arguments = arguments}, locale};
  if (arguments.size() >= entry->least_arguments && arguments.size() <= entry->most_arguments && entry->bind(call)) {
    return std::move(call.bound);
  }
  std::vector<std::string> types;
  for (const Expr& argument : arguments) types.push_back(argument->type.text());
  if (entry->bind == bind_json && !types.empty()) types.erase(types.begin());  // the ON NULL clause
  throw_usage(name + " takes " + std::string(entry->takes) + ", not (" + join(types) + ")");
}

std::vector<std::string> aggregate_names() {
  std::vector<std::string> names;
  for (const Entry& entry : entries) names.emplace_back(entry.name);
  return names;
}

}  // namespace weir::sql
