// Rounding, the functions of real numbers, digits in other bases, and random values.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/data/scalar_text.hpp"
#include "weir/sql/functions/checked.hpp"
#include "weir/sql/functions/exact_math.hpp"
#include "weir/sql/functions/kernels.hpp"
#include "weir/sql/functions/time_arithmetic.hpp"

namespace weir::sql {
namespace {

using Integer = std::int64_t;
using Text = std::string_view;

const DataType real{TypeId::double_precision};

DataType number_argument(Binding& call) {
  if (call.type(0).id == TypeId::null) call.convert(0, {TypeId::integer});
  if (!call.type(0).is_number()) call.refuse();
  return call.type(0);
}

/// Without its last `count` digits, which are cut or rounded.
Int128 without_digits(Int128 value, Integer count, bool cuts) {
  if (count > max_decimal_digits) return 0;
  return cuts ? value / power_of_ten(static_cast<int>(count)) : *shift_decimal(value, -static_cast<int>(count));
}

/// With zeros for its last `count` digits, and then `drop` of those taken away.
std::optional<Int128> round_digits(Int128 value, Integer count, int drop, bool cuts) {
  if (count <= 0) return value;
  const Int128 kept = without_digits(value, count, cuts);
  return kept == 0 ? kept : shift_decimal(kept, static_cast<int>(count) - drop);
}

/// Rounds the digits that the value is written with, so that 1.005 becomes 1.01 although the double is a little less.
double round_real(double value, Integer places, bool is_float, bool cuts) {
  if (!std::isfinite(value)) return value;
  if (places == 0) return (cuts ? std::trunc(value) : std::round(value)) + 0.0;
  std::array<char, 48> text{};
  constexpr auto format = std::chars_format::scientific;
  char* end = is_float ? std::to_chars(text.begin(), text.end(), static_cast<float>(value), format).ptr
                       : std::to_chars(text.begin(), text.end(), value, format).ptr;
  char* const mark = std::find(text.data(), end, 'e');
  int exponent = 0;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);
  constexpr int scale = 16;  // a double has at most 17 digits
  const Integer count = scale - exponent - places;
  if (count <= 0) return value;
  const Int128 digits = *parse_decimal({text.data(), mark}, scale + 1, scale);
  end = std::to_chars(text.begin(), text.begin() + 20, static_cast<Integer>(without_digits(digits, count, cuts))).ptr;
  *end = 'e';
  end = std::to_chars(end + 1, text.end(), -places).ptr;
  double rounded = std::copysign(HUGE_VAL, value);
  std::from_chars(text.data(), end, rounded);
  return is_float ? static_cast<float>(rounded) : rounded;
}

Expr bind_round(Binding& call) {
  const DataType from = number_argument(call);
  if (call.arguments.size() == 1) call.arguments.push_back(literal(Integer{0}, {TypeId::integer}));
  call.convert(1, {TypeId::integer});
  const bool cuts = call.name == "TRUNCATE";
  if (from.layout() == Layout::real) {
    return call.call(from, row_kernel<double, double, Integer>(
                               [cuts, is_float = from.id == TypeId::real](double value, Integer places) {
                                 return round_real(value, places, is_float, cuts);
                               }));
  }
  if (from.is_integer()) {
    return checked_call(
        call, from,
        row_kernel<Integer, Integer, Integer>([cuts, range = IntegerRange(from)](Integer value, Integer places) {
          return range(*round_digits(value, -places, 0, cuts));
        }));
  }
  DataType type = from;
  if (const auto* const places = std::get_if<Integer>(call.constant(1)); places != nullptr && *places < from.scale) {
    const int scale = std::max(static_cast<int>(*places), 0);
    type = DataType::decimal(std::min(from.precision - from.scale + scale + 1, max_decimal_digits), scale);
  }
  const auto round = [cuts, scale = from.scale, drop = from.scale - type.scale, limit = power_of_ten(type.precision)](
                         Int128 value, Integer places) {
    return within(round_digits(value, scale - places, drop, cuts), limit);
  };
  return checked_call(call, type, row_kernel<Int128, Int128, Integer>(round));
}

Expr bind_floor(Binding& call) {
  if (call.arguments.size() == 2) return bind_time_rounding(call);
  const DataType type = number_argument(call);
  const bool is_up = call.name != "FLOOR";
  if (type.is_integer()) return call.arguments[0];
  if (type.layout() == Layout::real) {
    return call.call(type, row_kernel<double, double>(
                               [is_up](double value) { return is_up ? std::ceil(value) : std::floor(value); }));
  }
  return call.call(DataType::decimal(type.precision, 0),
                   row_kernel<Int128, Int128>([is_up, one = power_of_ten(type.scale)](Int128 value) {
                     const Int128 rest = value % one;
                     return value / one + (is_up && rest > 0 ? 1 : 0) - (!is_up && rest < 0 ? 1 : 0);
                   }));
}

Expr bind_signum(Binding& call) {
  DataType type = number_argument(call);
  const auto of = [&]<class T>(T one) {
    return call.call(type, row_kernel<T, T>([one](T value) { return value > 0 ? one : value < 0 ? -one : value; }));
  };
  if (type.id != TypeId::decimal) return type.is_integer() ? of(Integer{1}) : of(1.0);
  type.scale = std::min(type.scale, max_decimal_digits - 1);
  type.precision = std::max(type.precision, type.scale + 1);
  return of(power_of_ten(type.scale));
}

Expr bind_unary(Binding& call, double (*function)(double)) {
  call.convert(0, real);
  return call.call(real, row_kernel<double, double>(function));
}

Expr bind_binary(Binding& call, double (*function)(double, double)) {
  call.convert(0, real);
  call.convert(1, real);
  return call.call(real, row_kernel<double, double, double>(function));
}

template <double (*function)(double)>
Expr unary(Binding& call) {
  return bind_unary(call, function);
}

double cotangent(double angle) { return 1 / std::tan(angle); }
double degrees(double angle) { return angle * (180 / std::numbers::pi); }
double radians(double angle) { return angle * (std::numbers::pi / 180); }

Expr bind_log(Binding& call) {
  if (call.arguments.size() == 1) return bind_unary(call, std::log);
  return bind_binary(call, [](double base, double value) { return std::log(value) / std::log(base); });
}

/// The two's complement of an integer, or the bytes of text.
Expr bind_digits(Binding& call) {
  static constexpr Text digits = "0123456789ABCDEF";
  if (call.name == "HEX" && (call.type(0).id == TypeId::string || call.type(0).id == TypeId::bytes)) {
    return call.call({TypeId::string}, row_kernel<Text, Text>([](TextArena& arena, Text text) {
                       char* const out = arena.allocate(2 * text.size());
                       for (std::size_t at = 0; at < text.size(); ++at) {
                         out[2 * at] = digits[static_cast<unsigned char>(text[at]) / 16];
                         out[2 * at + 1] = digits[static_cast<unsigned char>(text[at]) % 16];
                       }
                       return Text(out, 2 * text.size());
                     }));
  }
  call.convert(0, {TypeId::bigint});
  return call.call({TypeId::string},
                   row_kernel<Text, Integer>([bits = call.name == "HEX" ? 4U : 1U](TextArena& arena, Integer value) {
                     std::array<char, 64> text{};
                     char* next = text.end();
                     for (auto rest = static_cast<std::uint64_t>(value); rest != 0 || next == text.end();
                          rest >>= bits) {
                       *--next = digits[rest & ((1U << bits) - 1)];
                     }
                     return arena.store({next, text.end()});
                   }));
}

/// The generator that Java specifies, so that a seed gives the numbers that it gives in Flink.
class JavaRandom {
 public:
  explicit JavaRandom(std::uint64_t seed) : state_(seed ^ multiplier) {}

  double fraction() {
    const Integer high = next(26);
    return static_cast<double>(high * (1 << 27) + next(27)) * 0x1p-53;
  }
  Integer below(Integer bound) {
    if (bound <= 0) throw_permanent("RAND_INTEGER got the bound " + std::to_string(bound) + "; give one above 0");
    if ((bound & (bound - 1)) == 0) return bound * next(31) >> 31U;
    Integer drawn = next(31);
    while (drawn - drawn % bound + bound - 1 > INT32_MAX) drawn = next(31);
    return drawn % bound;
  }

 private:
  static constexpr std::uint64_t multiplier = 0x5DEECE66D;

  Integer next(unsigned bits) {
    state_ = (state_ * multiplier + 11) & ((std::uint64_t{1} << 48U) - 1);
    return static_cast<Integer>(state_ >> (48 - bits));
  }

  std::uint64_t state_;
};

/// A literal seed starts one sequence for all rows. Any other seed starts its row's own.
Expr bind_random(Binding& call) {
  const bool is_integer = call.name == "RAND_INTEGER";
  const bool has_seed = call.arguments.size() == (is_integer ? 2 : 1);
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    call.convert(index, {has_seed && index == 0 ? TypeId::bigint : TypeId::integer});
  }
  const auto* const seed = has_seed ? std::get_if<Integer>(call.constant(0)) : nullptr;
  const DataType type = is_integer ? DataType{TypeId::integer} : real;
  auto kernel = [=, reseeds = has_seed && seed == nullptr,
                 random = JavaRandom(seed != nullptr ? *seed : 0)](const KernelCall& in) mutable {
    if (!has_seed) random = JavaRandom(in.environment->random());
    Vector result = strict_result(type.layout(), in);
    for (std::size_t row = 0; row < in.rows; ++row) {
      if (reseeds) random = JavaRandom(in.arguments[0].values<Integer>()[row]);
      if (result.is_null(row)) {
        result.set_null(row);
      } else if (is_integer) {
        result.edit<Integer>()[row] = random.below(in.arguments.back().values<Integer>()[row]);
      } else {
        result.edit<double>()[row] = random.fraction();
      }
    }
    return result;
  };
  return call.call(type, kernel, false);
}

Vector random_uuids(const KernelCall& call) {
  return map_rows<Text>(call, [&](TextArena& arena) {
    const std::uint64_t high = call.environment->random();
    return arena.store(format_uuid(high, call.environment->random()));
  });
}

constexpr FunctionEntry number_entries[] = {
    {"ROUND", "ROUND(number[, places])", 1, 2, bind_round},
    {"TRUNCATE", "TRUNCATE(number[, places])", 1, 2, bind_round},
    {"FLOOR", "FLOOR(number) or FLOOR(time TO unit)", 1, 2, bind_floor},
    {"CEIL,CEILING", "CEIL(number) or CEIL(time TO unit)", 1, 2, bind_floor},
    {"SIGN", "SIGN(number)", 1, 1, bind_signum},
    {"POWER,POW", "POWER(base, exponent)", 2, 2, [](Binding& call) { return bind_binary(call, std::pow); }},
    {"SQRT", "SQRT(number)", 1, 1, unary<std::sqrt>},
    {"EXP", "EXP(number)", 1, 1, unary<std::exp>},
    {"LN", "LN(number)", 1, 1, unary<std::log>},
    {"LOG", "LOG([base, ]number)", 1, 2, bind_log},
    {"LOG2", "LOG2(number)", 1, 1, unary<std::log2>},
    {"LOG10", "LOG10(number)", 1, 1, unary<std::log10>},
    {"SIN", "SIN(angle)", 1, 1, unary<std::sin>},
    {"COS", "COS(angle)", 1, 1, unary<std::cos>},
    {"TAN", "TAN(angle)", 1, 1, unary<std::tan>},
    {"COT", "COT(angle)", 1, 1, unary<cotangent>},
    {"ASIN", "ASIN(number)", 1, 1, unary<std::asin>},
    {"ACOS", "ACOS(number)", 1, 1, unary<std::acos>},
    {"ATAN", "ATAN(number)", 1, 1, unary<std::atan>},
    {"ATAN2", "ATAN2(y, x)", 2, 2, [](Binding& call) { return bind_binary(call, std::atan2); }},
    {"SINH", "SINH(number)", 1, 1, unary<std::sinh>},
    {"COSH", "COSH(number)", 1, 1, unary<std::cosh>},
    {"TANH", "TANH(number)", 1, 1, unary<std::tanh>},
    {"DEGREES", "DEGREES(radians)", 1, 1, unary<degrees>},
    {"RADIANS", "RADIANS(degrees)", 1, 1, unary<radians>},
    {"PI", "PI()", 0, 0, [](Binding&) { return literal(std::numbers::pi, real); }},
    {"E", "E()", 0, 0, [](Binding&) { return literal(std::numbers::e, real); }},
    {"BIN", "BIN(integer)", 1, 1, bind_digits},
    {"HEX", "HEX(integer) or HEX(text)", 1, 1, bind_digits},
    {"RAND", "RAND([seed])", 0, 1, bind_random},
    {"RAND_INTEGER", "RAND_INTEGER([seed, ]bound)", 1, 2, bind_random},
    {"UUID", "UUID()", 0, 0, [](Binding& call) { return call.call({TypeId::string}, random_uuids, false); }},
};

}  // namespace

std::span<const FunctionEntry> number_functions() { return number_entries; }

}  // namespace weir::sql
