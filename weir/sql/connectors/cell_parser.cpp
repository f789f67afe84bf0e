#include "weir/sql/connectors/cell_parser.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "weir/connectors/formats/base64.hpp"
#include "weir/connectors/formats/value_parser.hpp"
#include "weir/sql/data/scalar_text.hpp"

namespace weir::sql {
namespace {

static_assert(std::endian::native == std::endian::little);

std::uint64_t load_word(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// One to eight digits, without a branch for each.
[[gnu::always_inline]] inline bool read_eight(const char* text, std::size_t size, std::uint64_t& number) {
  constexpr std::uint64_t each = 0x0101010101010101;
  std::uint64_t digits = (load_word(text) ^ ('0' * each)) << (64 - 8 * size);
  const bool is_valid = ((digits | (digits + 0x76 * each)) & (0x80 * each)) == 0;
  digits = (digits * 2561 >> 8U) & 0x00ff00ff00ff00ff;
  digits = (digits * 6553601 >> 16U) & 0x0000ffff0000ffff;
  number = digits * 42949672960001 >> 32U;
  return is_valid;
}

/// One to sixteen digits.
[[gnu::always_inline]] inline bool read_digits(const char* text, std::size_t size, std::uint64_t& number) {
  if (size - 1 < 8) [[likely]]
    return read_eight(text, size, number);
  std::uint64_t high = 0;
  if (size - 1 >= 16 || !read_eight(text, size - 8, high) || !read_eight(text + size - 8, 8, number)) return false;
  number += high * 100'000'000;
  return true;
}

constexpr auto powers = [] {
  std::array<std::uint64_t, 19> table{1};
  for (std::size_t i = 1; i < table.size(); ++i) table[i] = table[i - 1] * 10;
  return table;
}();

/// A number such as -12.50, of up to fifteen digits.
struct PlainNumber {
  bool read(Cell cell) {
    is_negative = cell.starts_with('-');
    cell.remove_prefix(is_negative ? 1 : 0);
    if (cell.size() > 15) return false;
    const auto point = static_cast<std::size_t>(std::ranges::find(cell, '.') - cell.begin());
    if (!read_digits(cell.data(), point, digits)) return false;
    if (point == cell.size()) return true;
    scale = cell.size() - point - 1;
    std::uint64_t fraction = 0;
    if (!read_digits(cell.data() + point + 1, scale, fraction)) return false;
    digits = digits * powers[scale] + fraction;
    return true;
  }

  std::uint64_t digits = 0;
  std::size_t scale = 0;
  bool is_negative = false;
};

/// Reads "2024-05-01 10:15:30.25". Neighbours mostly share their minute, so only that goes to the general parser.
class TimestampReader {
 public:
  explicit TimestampReader(const DataType& type) : type_(type), ticks_per_second_(type.ticks_per_second()) {
    for (std::size_t digits = 1; digits <= static_cast<std::size_t>(std::min(type.precision, 8)); ++digits) {
      ticks_of_fraction_[digits] = ticks_per_second_ / static_cast<std::int64_t>(powers[digits]);
    }
  }

  bool operator()(Cell cell, std::int64_t& ticks) {
    if (type_.id == TypeId::timestamp_ltz) {
      if (!cell.ends_with('Z')) return false;
      cell.remove_suffix(1);
    }
    std::uint64_t seconds = 0;
    if (cell.size() < 19 || cell[16] != ':' || !read_eight(&cell[17], 2, seconds) || seconds >= 60) return false;
    if ((!minute_ || std::memcmp(cell.data(), minute_text_.data(), 16) != 0) && !read_minute(cell)) return false;
    ticks = *minute_ + static_cast<std::int64_t>(seconds) * ticks_per_second_;
    if (cell.size() == 19) return true;
    const std::size_t digits = cell.size() - 20;
    std::uint64_t fraction = 0;
    if (cell[19] != '.' || digits > 8 || ticks_of_fraction_[digits] == 0 ||
        !read_eight(cell.data() + 20, digits, fraction))
      return false;
    ticks += static_cast<std::int64_t>(fraction) * ticks_of_fraction_[digits];
    return true;
  }

 private:
  bool read_minute(Cell cell) {
    cell.copy(minute_text_.data(), 16);
    const auto parsed = parse_timestamp(minute_text_, type_);
    // The last minute that the type can hold is left to the general parser.
    const bool is_usable =
        parsed && !parsed->has_offset && parsed->ticks < INT64_MAX - 60 * ticks_per_second_ && cell[13] == ':';
    minute_ = is_usable ? std::optional(parsed->ticks) : std::nullopt;
    return is_usable;
  }

  const DataType& type_;
  std::int64_t ticks_per_second_;
  std::array<std::int64_t, 9> ticks_of_fraction_{};  // by its number of digits
  std::string minute_text_ = "0000-00-00 00:00:00";
  std::optional<std::int64_t> minute_;
};

template <class T, class Read>
void read_each(std::span<const Cell> cells, Vector& out, std::size_t first, std::vector<std::uint32_t>& left,
               Read read) {
  T* const values = out.edit<T>() + first;
  std::uint8_t* nulls = nullptr;
  for (std::uint32_t i = 0; i < cells.size(); ++i) {
    if (cells[i].empty()) [[unlikely]] {
      if (nulls == nullptr) nulls = out.edit_nulls() + first;
      nulls[i] = 1;
      values[i] = T{};
    } else if (!read(cells[i], values[i])) [[unlikely]] {
      left.push_back(i);
    }
  }
}

void copy_text(std::span<const Cell> cells, Vector& out, std::size_t first) {
  constexpr std::size_t step = 32;  // a fixed size is copied without a call
  static_assert(step <= reader_slack);
  std::size_t bytes = 0;
  for (const Cell cell : cells) bytes += cell.size();
  char* next = out.arena().allocate(bytes + step);
  std::string_view* const values = out.edit<std::string_view>() + first;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Cell cell = cells[i];
    if (cell.data() == nullptr) [[unlikely]] {
      out.set_null(first + i);
      continue;
    }
    std::size_t done = 0;
    do {
      std::memcpy(next + done, cell.data() + done, step);
    } while ((done += step) < cell.size());
    values[i] = {std::exchange(next, next + cell.size()), cell.size()};
  }
}

template <class T>
std::optional<Value> whole_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return std::conditional_t<std::is_integral_v<T>, std::int64_t, double>(number);
}

template <class T>
std::optional<Value> as_value(std::optional<T> parsed) {
  return parsed ? std::optional<Value>(std::move(*parsed)) : std::nullopt;
}

/// As C++ jobs read it: docs/input.md has the spellings.
template <class T>
std::optional<T> read_as_typed(Kind kind, std::string_view text) {
  T value{};
  return value_parser(kind)(text, {}, &value) == nullptr ? std::optional(value) : std::nullopt;
}

/// Reads "1,234.50" exactly. The reader of doubles says whether the marks only group digits.
std::optional<Value> grouped_decimal(const DataType& type, std::string_view text) {
  const std::optional<double> meant = read_as_typed<double>(Kind::float64, text);
  std::string plain(text);
  std::erase_if(plain, [](char letter) { return !is_digit(letter) && letter != '-' && letter != '.'; });
  if (!meant || whole_number<double>(plain) != Value(*meant)) return std::nullopt;
  return as_value(parse_decimal(plain, type.precision, type.scale));
}

}  // namespace

Cell store_cell(TextArena& arena, std::string_view text) {
  char* const place = arena.allocate(text.size() + reader_slack);
  return {place, text.copy(place, text.size())};
}

std::int64_t largest_integer(const DataType& type) {
  if (type.id == TypeId::tinyint) return INT8_MAX;
  if (type.id == TypeId::smallint) return INT16_MAX;
  return type.id == TypeId::integer ? INT32_MAX : INT64_MAX;
}

std::optional<Value> CellParser::parse(const DataType& type, std::string_view text) const {
  if (type.id == TypeId::string) return std::string(text);
  text = trimmed(text);
  if (type.id == TypeId::bytes) return as_value(parse_base64(text));
  if (text.empty() || type.id == TypeId::null) return Value{};
  std::optional<Value> value = parse_exactly(type, text);
  if (!value && !ignores_errors_) value = parse_loosely(type, text);
  if (!value || !type.is_integer()) return value;
  const std::int64_t number = std::get<std::int64_t>(*value);
  return number <= largest_integer(type) && number >= -largest_integer(type) - 1 ? value : std::nullopt;
}

std::optional<Value> CellParser::parse_exactly(const DataType& type, std::string_view text) const {
  switch (type.id) {
    case TypeId::boolean: return as_value<std::int64_t>(read_as_typed<bool>(Kind::boolean, text));
    case TypeId::real: return whole_number<float>(text);
    case TypeId::double_precision: return whole_number<double>(text);
    case TypeId::decimal: return as_value(parse_decimal(text, type.precision, type.scale));
    case TypeId::date: return as_value(sql::parse_date(text));
    case TypeId::time: return as_value(parse_time(text, type));
    case TypeId::timestamp:
    case TypeId::timestamp_ltz: {
      const std::optional<ParsedTimestamp> parsed = parse_timestamp(text, type);
      if (!parsed) return std::nullopt;
      return type.id == TypeId::timestamp || parsed->has_offset ? parsed->ticks
                                                                : to_instant(parsed->ticks, type, zone_);
    }
    default: return whole_number<std::int64_t>(text);
  }
}

std::optional<Value> CellParser::parse_loosely(const DataType& type, std::string_view text) const {
  if (type.is_integer()) return as_value(read_as_typed<std::int64_t>(Kind::int64, text));
  if (type.id == TypeId::real) return as_value<double>(read_as_typed<float>(Kind::float32, text));
  if (type.id == TypeId::double_precision) return as_value(read_as_typed<double>(Kind::float64, text));
  if (type.id == TypeId::decimal) return grouped_decimal(type, text);
  if (type.id == TypeId::date) {
    const std::optional<Date> date = read_as_typed<Date>(Kind::date, text);
    return date ? std::optional<Value>(std::int64_t{date->time_since_epoch().count()}) : std::nullopt;
  }
  // That reader drops digits beyond the millisecond.
  if (type.id != TypeId::timestamp || (type.precision > 3 && text.find('.', text.rfind(':')) != text.npos))
    return std::nullopt;
  const std::optional<Timestamp> time = read_as_typed<Timestamp>(Kind::timestamp, text);
  return time ? parse_exactly(type, format_timestamp(*time)) : std::nullopt;
}

void CellParser::parse_common(const DataType& type, std::span<const Cell> cells, Vector& out, std::size_t first,
                              std::vector<std::uint32_t>& left) {
  if (type.id == TypeId::string) return copy_text(cells, out, first);
  if (type.is_timestamp()) return read_each<std::int64_t>(cells, out, first, left, TimestampReader(type));
  if (type.is_integer()) {
    const auto largest = static_cast<std::uint64_t>(largest_integer(type));
    return read_each<std::int64_t>(cells, out, first, left, [largest](Cell cell, std::int64_t& value) {
      const std::size_t sign = cell[0] == '-' ? 1 : 0;
      std::uint64_t digits = 0;
      if (!read_digits(cell.data() + sign, cell.size() - sign, digits)) return false;
      value = static_cast<std::int64_t>(sign != 0 ? -digits : digits);
      return digits <= largest;
    });
  }
  if (type.id == TypeId::double_precision) {
    return read_each<double>(cells, out, first, left, [](Cell cell, double& value) {
      const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
      return error == std::errc{} && end == cell.data() + cell.size();
    });
  }
  if (type.id == TypeId::decimal) {
    const auto scale = static_cast<std::size_t>(type.scale);
    return read_each<Int128>(cells, out, first, left,
                             [scale, limit = power_of_ten(type.precision)](Cell cell, Int128& value) {
                               PlainNumber number;
                               if (!number.read(cell) || scale - number.scale >= powers.size()) return false;
                               const Int128 size = Int128{number.digits} * powers[scale - number.scale];
                               value = number.is_negative ? -size : size;
                               return size < limit;
                             });
  }
  if (type.id == TypeId::boolean || type.id == TypeId::date) {
    return read_each<std::int64_t>(
        cells, out, first, left, [is_date = type.id == TypeId::date](Cell cell, std::int64_t& value) {
          const std::optional<std::int64_t> days = is_date ? sql::parse_date(cell) : std::nullopt;
          value = days.value_or(cell == "true" ? 1 : 0);
          return is_date ? days.has_value() : value != 0 || cell == "false";
        });
  }
  for (std::uint32_t i = 0; i < cells.size(); ++i)
    cells[i].data() == nullptr ? out.set_null(first + i) : left.push_back(i);
}

}  // namespace weir::sql
