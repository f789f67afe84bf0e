// CAST and TRY_CAST. Each kernel here gives NULL for a value without a counterpart, and CAST makes that an error.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "weir/connectors/formats/decoder.hpp"
#include "weir/connectors/formats/value_parser.hpp"
#include "weir/core/error.hpp"
#include "weir/sql/data/calendar.hpp"
#include "weir/sql/data/scalar_text.hpp"
#include "weir/sql/functions/checked.hpp"
#include "weir/sql/functions/exact_math.hpp"
#include "weir/sql/functions/kernels.hpp"
#include "weir/sql/functions/time_arithmetic.hpp"

namespace weir::sql {
namespace {

using Integer = std::int64_t;
using Text = std::string_view;

/// Empty if there is no such cast.
Kernel cast_kernel(const DataType& from, const DataType& to, const TimeZone& zone);

Vector unchanged(const KernelCall& call) { return call.arguments[0]; }

Kernel then(Kernel first, Kernel second) {
  return [first = std::move(first), second = std::move(second)](const KernelCall& call) {
    const Vector between = first(call);
    return second({{&between, 1}, call.rows, call.environment});
  };
}

Kernel to_integer(const DataType& from, const DataType& to) {
  const IntegerRange range(to);
  if (from.layout() == Layout::real) {
    return row_kernel<Integer, double>([range](double value) {
      return value >= -0x1p63 && value < 0x1p63 ? range(static_cast<Integer>(value)) : std::nullopt;
    });
  }
  if (from.id == TypeId::decimal) {
    return row_kernel<Integer, Int128>(
        [range, one = power_of_ten(from.scale)](Int128 value) { return range(value / one); });
  }
  if (from.id <= to.id && to.is_integer()) return unchanged;
  return row_kernel<Integer, Integer>(range);
}

Kernel to_real(const DataType& from, const DataType& to) {
  if (to.id == TypeId::real && from.layout() == Layout::integer) {
    return row_kernel<double, Integer>([](Integer value) { return static_cast<float>(value); });
  }
  if (to.id == TypeId::real) {
    return then(to_real(from, {TypeId::double_precision}), row_kernel<double, double>([](double value) {
                  const auto narrow = static_cast<float>(value);
                  return std::isinf(narrow) && !std::isinf(value) ? std::nullopt : std::optional<double>(narrow);
                }));
  }
  if (from.layout() == Layout::real) return unchanged;
  if (from.id != TypeId::decimal)
    return row_kernel<double, Integer>([](Integer value) { return static_cast<double>(value); });
  return row_kernel<double, Int128>([scale = from.scale](Int128 value) { return decimal_to_real(value, scale); });
}

Kernel to_decimal(const DataType& from, const DataType& to) {
  if (from.layout() == Layout::real) {
    return row_kernel<Int128, double>([to](double value) { return real_to_decimal(value, to.precision, to.scale); });
  }
  const DataType exact = from.id == TypeId::boolean ? DataType::decimal(1, 0) : as_decimal(from);
  const int places = to.scale - exact.scale;
  const bool always_fits = places >= 0 && exact.precision + places <= to.precision;
  if (from.id != TypeId::decimal) {
    const Int128 factor = always_fits ? power_of_ten(places) : 1;
    Kernel widen = row_kernel<Int128, Integer>([factor](Integer value) { return value * factor; });
    return always_fits ? widen : then(widen, to_decimal(exact, to));
  }
  if (always_fits && places == 0) return unchanged;
  return row_kernel<Int128, Int128>([places, limit = power_of_ten(to.precision)](Int128 value) {
    return within(shift_decimal(value, places), limit);
  });
}

/// Between times or timestamps on one clock. Digits beyond the precision are cut.
Kernel change_precision(const DataType& from, const DataType& to) {
  const Integer old_ticks = from.ticks_per_second();
  const Integer new_ticks = to.ticks_per_second();
  if (to.precision >= from.precision) {
    if (old_ticks == new_ticks) return unchanged;
    return row_kernel<Integer, Integer>([factor = new_ticks / old_ticks](Integer ticks) {
      return __builtin_mul_overflow(ticks, factor, &ticks) ? std::nullopt : std::optional(ticks);
    });
  }
  const auto units = static_cast<Integer>(power_of_ten(to.precision));
  return row_kernel<Integer, Integer>([step = old_ticks / units, factor = new_ticks / units](Integer ticks) {
    return floor_div(ticks, step) * factor;
  });
}

Kernel between_times(const DataType& from, const DataType& to, const TimeZone& zone) {
  if (from.id == to.id) return change_precision(from, to);
  if (from.id == TypeId::timestamp_ltz) {
    Kernel rest = between_times({TypeId::timestamp, from.precision}, to, zone);
    if (is_utc(zone)) return rest;
    return then(row_kernel<Integer, Integer>([from, zone](Integer ticks) { return to_local(ticks, from, zone); }),
                rest);
  }
  if (to.id == TypeId::timestamp_ltz) {
    Kernel first = between_times(from, {TypeId::timestamp, to.precision}, zone);
    if (is_utc(zone)) return first;
    return then(first, row_kernel<Integer, Integer>([to, zone](Integer ticks) { return to_instant(ticks, to, zone); }));
  }
  if (from.id == TypeId::date) {
    if (to.id == TypeId::time) return nullptr;
    return row_kernel<Integer, Integer>(
        [ticks = to.ticks_per_second()](Integer days) { return to_ticks(days * seconds_per_day, 0, ticks); });
  }
  if (from.id == TypeId::time) return to.id == TypeId::date ? nullptr : change_precision(from, to);
  const Integer day = from.ticks_per_second() * seconds_per_day;
  if (to.id == TypeId::date)
    return row_kernel<Integer, Integer>([day](Integer ticks) { return floor_div(ticks, day); });
  return then(row_kernel<Integer, Integer>([day](Integer ticks) { return floor_mod(ticks, day); }),
              change_precision(from, to));
}

/// Without the spaces round it, and without the plus sign that std::from_chars does not take.
Text bare_number(Text text) {
  text = trimmed(text);
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

/// A fraction is cut.
std::optional<Integer> parse_integer(Text text) {
  text = bare_number(text);
  const std::size_t point = std::min(text.find('.'), text.size());
  const Text whole = text.substr(0, point);
  const Text fraction = text.substr(std::min(point + 1, text.size()));
  if (!std::ranges::all_of(fraction, is_digit)) return std::nullopt;
  if (!fraction.empty() && (whole.empty() || whole == "-")) return 0;
  Integer value = 0;
  const auto [end, error] = std::from_chars(whole.data(), whole.data() + whole.size(), value);
  return error == std::errc() && end == whole.data() + whole.size() ? std::optional(value) : std::nullopt;
}

template <class Real>
std::optional<double> parse_real(Text text) {
  text = bare_number(text);
  // Java allows a letter for the type after the digits, and knows one spelling of each special value.
  if (text.size() > 1 && Text("dDfF").find(text.back()) != Text::npos && is_digit(text[text.size() - 2]))
    text.remove_suffix(1);
  Real value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return std::isfinite(value) || text == "NaN" || text.ends_with("Infinity") ? std::optional<double>(value)
                                                                             : std::nullopt;
}

std::optional<Integer> parse_boolean(Text text) {
  bool truth = false;
  return value_parser(Kind::boolean)(text, {}, &truth) == nullptr ? std::optional<Integer>(truth) : std::nullopt;
}

Kernel from_text(const DataType& to, const TimeZone& zone) {
  if (to.is_integer()) return then(row_kernel<Integer, Text>(parse_integer), to_integer({TypeId::bigint}, to));
  switch (to.id) {
    case TypeId::boolean: return row_kernel<Integer, Text>(parse_boolean);
    case TypeId::real: return row_kernel<double, Text>(parse_real<float>);
    case TypeId::double_precision: return row_kernel<double, Text>(parse_real<double>);
    case TypeId::decimal:
      return row_kernel<Int128, Text>([to](Text text) { return parse_decimal(text, to.precision, to.scale); });
    case TypeId::time: return row_kernel<Integer, Text>([to](Text text) { return parse_time(text, to); });
    case TypeId::date: return then(from_text({TypeId::timestamp}, zone), between_times({TypeId::timestamp}, to, zone));
    default: break;
  }
  if (!to.is_timestamp()) return nullptr;
  return row_kernel<Integer, Text>([to, zone](Text text) -> std::optional<Integer> {
    const auto parsed = parse_timestamp(text, to);
    if (!parsed) return std::nullopt;
    if (parsed->has_offset == (to.id == TypeId::timestamp_ltz)) return parsed->ticks;
    return parsed->has_offset ? to_local(parsed->ticks, to, zone) : to_instant(parsed->ticks, to, zone);
  });
}

/// Cuts to the length of `to` and pads to it, in characters or in bytes.
Kernel fit_length(const DataType& to) {
  return row_kernel<Text, Text>([to](TextArena& arena, Text text) {
    const bool is_binary = to.id == TypeId::bytes;
    auto missing = static_cast<std::size_t>(to.precision);
    for (std::size_t at = 0; at < text.size(); ++at) {
      const bool starts_one = is_binary || (static_cast<unsigned char>(text[at]) & 0xc0U) != 0x80U;
      if (starts_one && missing-- == 0) return text.substr(0, at);
    }
    if (!to.is_padded) return text;
    char* const padded = arena.allocate(text.size() + missing);
    std::fill_n(padded + text.copy(padded, text.size()), missing, is_binary ? '\0' : ' ');
    return Text(padded, text.size() + missing);
  });
}

Kernel to_text(const DataType& from, const TimeZone& zone) {
  if (from.id == TypeId::string) return unchanged;
  if (from.id == TypeId::bytes) {
    return row_kernel<Text, Text>([](Text bytes) { return is_utf8(bytes) ? std::optional(bytes) : std::nullopt; });
  }
  if (from.is_integer()) {
    return row_kernel<Text, Integer>([](TextArena& arena, Integer value) {
      std::array<char, 20> text{};
      return arena.store({text.data(), std::to_chars(text.begin(), text.end(), value).ptr});
    });
  }
  return [from, zone, text = std::string()](const KernelCall& call) mutable {
    Vector result = strict_result(Layout::text, call);
    TextArena& arena = result.arena();
    Text* const out = result.edit<Text>();
    for (std::size_t row = 0; row < call.rows; ++row) {
      text.clear();
      if (!result.is_null(row)) append_value(text, from, call.arguments[0].value(row), zone);
      out[row] = arena.store(text);
    }
    return result;
  };
}

/// Of keys that a cast has made equal, the last one's value stays.
void merge_equal_keys(std::vector<Value>& parts) {
  std::unordered_map<std::string, std::size_t> places;
  std::vector<Value> merged;
  for (std::size_t key = 0; key < parts.size(); key += 2) {
    const auto [place, is_new] = places.emplace(pack({&parts[key], 1}), merged.size());
    if (is_new) merged.insert(merged.end(), {std::move(parts[key]), Value()});
    merged[place->second + 1] = std::move(parts[key + 1]);
  }
  parts = std::move(merged);
}

/// Gathers the parts of all rows into a vector for each child type, and casts those.
Kernel between_nested(const DataType& from, const DataType& to, const TimeZone& zone) {
  if (from.id != to.id || from.children.size() != to.children.size()) return nullptr;
  if (from.children == to.children) return unchanged;
  std::vector<Kernel> kernels;
  for (std::size_t child = 0; child < to.children.size(); ++child) {
    if (!kernels.emplace_back(cast_kernel(from.children[child], to.children[child], zone))) return nullptr;
  }
  return [from, kernels](const KernelCall& call) {
    const std::size_t width = kernels.size();
    std::vector<Vector> before;
    for (const DataType& child : from.children) before.emplace_back(child.layout());
    const Vector& packed = call.arguments[0];
    for (std::size_t row = 0; row < call.rows; ++row) {
      if (packed.is_null(row)) continue;
      const std::vector<Value> parts = unpack(from, packed.values<Text>()[row]);
      for (std::size_t index = 0; index < parts.size(); ++index) before[index % width].add(parts[index]);
    }
    std::vector<Vector> after;
    for (std::size_t child = 0; child < width; ++child) {
      after.push_back(kernels[child]({{&before[child], 1}, before[child].size(), call.environment}));
    }
    std::size_t next = 0;
    return map_rows<Text, Text>(call, [&](TextArena& arena, Text value) -> std::optional<Text> {
      std::vector<Value> parts(count_parts(value));
      bool is_whole = true;
      for (Value& part : parts) {
        part = after[next % width].value(next / width);
        is_whole = is_whole && is_null(part) == before[next % width].is_null(next / width);
        ++next;
      }
      if (from.id == TypeId::map) merge_equal_keys(parts);
      return is_whole ? std::optional(arena.store(pack(parts))) : std::nullopt;
    });
  };
}

Kernel cast_kernel(const DataType& from, const DataType& to, const TimeZone& zone) {
  if (from == to) return unchanged;
  if (from.id == TypeId::null) {
    return [layout = to.layout()](const KernelCall& call) { return Vector::repeated(layout, {}, call.rows); };
  }
  if (to.id == TypeId::string || (to.id == TypeId::bytes && (from.id == TypeId::string || from.id == TypeId::bytes))) {
    Kernel whole = to.id == TypeId::string ? to_text(from, zone) : unchanged;
    return to.precision == 0 ? whole : then(whole, fit_length(to));
  }
  if (from.id == TypeId::string) return from_text(to, zone);
  if (from.is_nested()) return between_nested(from, to, zone);
  if (is_moment(from) && is_moment(to)) return between_times(from, to, zone);
  if ((is_interval(from) && to.is_integer()) || (from.is_integer() && is_interval(to))) return to_integer(from, to);
  if (from.is_number() && to.id == TypeId::boolean) {
    return then(to_real(from, {TypeId::double_precision}),
                row_kernel<Integer, double>([](double value) { return value != 0; }));
  }
  if (!to.is_number() || !(from.is_number() || from.id == TypeId::boolean)) return nullptr;
  return to.is_integer() ? to_integer(from, to) : to.id == TypeId::decimal ? to_decimal(from, to) : to_real(from, to);
}

}  // namespace

Expr bind_cast(Expr value, const DataType& type, const Locale& locale, CastMode mode) {
  const DataType from = value->type;
  if (from == type) return value;
  Kernel kernel = cast_kernel(from, type, locale.zone);
  if (!kernel) {
    const char* const remedy = from.is_number() && type.is_timestamp()   ? "; use TO_TIMESTAMP_LTZ(number, precision)"
                               : from.is_timestamp() && type.is_number() ? "; use EXTRACT(EPOCH FROM time)"
                                                                         : "";
    throw_usage("cannot cast " + from.text() + " to " + type.text() + remedy);
  }
  if (mode == CastMode::try_cast) return make_call("TRY_CAST", type, {std::move(value)}, std::move(kernel));
  const auto complaint = [to = type.text()](const std::vector<std::string>& values) {
    return "cannot cast " + values[0] + " to " + to + "; correct the value, or use TRY_CAST to get NULL";
  };
  return make_call("CAST", type, {std::move(value)}, checked(std::move(kernel), {from}, locale.zone, complaint));
}

}  // namespace weir::sql
