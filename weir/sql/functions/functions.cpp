#include "weir/sql/functions/functions.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/functions/exact_math.hpp"
#include "weir/sql/functions/function_table.hpp"
#include "weir/sql/functions/time_arithmetic.hpp"

namespace weir::sql {
namespace {

using Registry = std::map<std::string_view, const FunctionEntry*>;

const Registry& registry() {
  static const Registry all = [] {
    Registry entries;
    for (const auto family : {comparison_functions(), logic_functions(), arithmetic_functions(), number_functions(),
                              time_functions(), time_text_functions(), string_functions(), encoding_functions(),
                              pattern_functions(), json_functions(), collection_functions()}) {
      for (const FunctionEntry& entry : family) {
        for (std::string_view names = entry.names; !names.empty();) {
          const std::string_view name = names.substr(0, names.find(','));
          entries.emplace(name.substr(name.find_first_not_of(' ')), &entry);
          names.remove_prefix(std::min(name.size() + 1, names.size()));
        }
      }
    }
    return entries;
  }();
  return all;
}

bool is_on_calendar(const DataType& type) { return type.id == TypeId::date || type.is_timestamp(); }

/// `low` does not come after `high` among the TypeIds.
DataType common_number(const DataType& low, const DataType& high) {
  if (high.id != TypeId::decimal) return high;
  if (low.layout() == Layout::real) return {TypeId::double_precision};
  const DataType other = as_decimal(low);
  const int whole = std::max(other.precision - other.scale, high.precision - high.scale);
  const int scale = std::max(other.scale, high.scale);
  return DataType::decimal(std::min(whole + scale, max_decimal_digits), scale);
}

}  // namespace

void Binding::convert(std::size_t index, const DataType& to) {
  const DataType& from = type(index);
  const bool is_whole = from.id == TypeId::decimal && from.scale == 0 && to.is_integer();
  if (!can_assign(from, to) && !is_whole && !(from.id == TypeId::string && is_moment(to))) refuse();
  cast(index, to);
}

DataType Binding::unify(std::size_t first) {
  DataType common;
  for (std::size_t index = first; index < arguments.size(); ++index) {
    const auto wider = common_type(common, type(index));
    if (!wider) refuse();
    common = *wider;
  }
  for (std::size_t index = first; index < arguments.size(); ++index) cast(index, common);
  return common;
}

const Value* Binding::constant(std::size_t index) const {
  return arguments[index]->kind == Expression::Kind::literal ? &arguments[index]->value : nullptr;
}

const std::string& Binding::keyword(std::size_t index) const {
  const auto* const word = std::get_if<std::string>(constant(index));
  if (word == nullptr) refuse();
  return *word;
}

void Binding::refuse() const {
  const std::size_t count = std::min(arguments.size(), written);
  constexpr std::size_t most_shown = 12;
  std::vector<std::string> types;
  for (std::size_t index = 0; index < std::min(count, most_shown); ++index) types.push_back(type(index).text());
  if (count > most_shown) types.emplace_back("...");
  throw_usage(name + " cannot take (" + join(types) + "); write " + std::string(usage));
}

Expr Binding::call(DataType type, Kernel kernel, bool is_deterministic) {
  return make_call(name, std::move(type), arguments, std::move(kernel), is_deterministic);
}

Expr bind_call(const std::string& name, std::vector<Expr> arguments, const Locale& locale) {
  const auto found = registry().find(name);
  if (found == registry().end()) return nullptr;
  const FunctionEntry& entry = *found->second;
  Binding call{name, std::move(arguments), locale, entry.usage};
  call.written = call.arguments.size();
  if (call.arguments.size() < entry.least_arguments || call.arguments.size() > entry.most_arguments) call.refuse();
  return entry.bind(call);
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const auto& [name, entry] : registry()) {
    if (std::isalpha(static_cast<unsigned char>(name[0])) != 0) names.emplace_back(name);
  }
  return names;
}

std::optional<DataType> common_type(const DataType& one, const DataType& other) {
  if (one.id > other.id) return common_type(other, one);
  if (one.id == TypeId::null || one == other) return other;
  if (one.is_number() && other.is_number()) return common_number(one, other);
  if (is_moment(one) && other.id == TypeId::string) return one;
  const int precision = std::max(one.precision, other.precision);
  if (is_on_calendar(one) && is_on_calendar(other)) return DataType{other.id, precision};
  if (one.id != other.id || one.children.size() != other.children.size()) return std::nullopt;
  if (!one.is_nested()) {
    const bool is_unlimited = one.layout() == Layout::text && (one.precision == 0 || other.precision == 0);
    return DataType{one.id, is_unlimited ? 0 : precision};
  }
  DataType common = one;
  for (std::size_t index = 0; index < one.children.size(); ++index) {
    const auto child = common_type(one.children[index], other.children[index]);
    if (!child) return std::nullopt;
    common.children[index] = *child;
  }
  return common;
}

bool can_assign(const DataType& from, const DataType& to) {
  if (from.id == TypeId::null) return true;
  if (from.is_number() && to.is_number()) return from.is_integer() || !to.is_integer();
  if (is_on_calendar(from) && is_on_calendar(to)) return true;
  if (from.is_timestamp() && to.id == TypeId::time) return true;
  return from.id == to.id && std::ranges::equal(from.children, to.children, can_assign);
}

}  // namespace weir::sql
