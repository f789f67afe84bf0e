#include "weir/sql/data/row_codec.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "weir/core/error.hpp"
#include "weir/sql/data/value_view.hpp"

namespace weir::sql {
namespace {

// A value begins with a byte that is 0 for NULL. For a number it is one more than the count of bytes that follow.

constexpr std::size_t most_for_word = 9;
constexpr std::size_t most_for_size = 10;

std::uint64_t zigzag(std::int64_t value) {
  return static_cast<std::uint64_t>(value) << 1U ^ static_cast<std::uint64_t>(value >> 63U);
}
std::int64_t unzigzag(std::uint64_t bits) { return static_cast<std::int64_t>(bits >> 1U ^ (0 - (bits & 1U))); }

/// Writes 9 bytes, and returns the end of those that count.
char* put_word(char* out, std::uint64_t bits) {
  const auto size = static_cast<std::size_t>(std::bit_width(bits) + 7) / 8;
  *out = static_cast<char>(size + 1);
  std::memcpy(out + 1, &bits, sizeof bits);
  return out + 1 + size;
}

char* put_varint(char* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) *out++ = static_cast<char>(value | 0x80U);
  *out = static_cast<char>(value);
  return out + 1;
}

char* put(char* out, std::int64_t value) { return put_word(out, zigzag(value)); }
// Reversed, so that the zeros at the end of a round number are left out.
char* put(char* out, double value) {
  return put_word(out, __builtin_bswap64(std::bit_cast<std::uint64_t>(
                           std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value)));
}
char* put(char* out, Int128 value) {
  const auto low = static_cast<std::int64_t>(value);
  return put(put(out, low), static_cast<std::int64_t>(value >> 64U) ^ low >> 63U);
}
char* put(char* out, std::string_view text) {
  out = put_varint(out, text.size() + 1);
  return out + text.copy(out, text.size());
}
char* put(char* out, std::monostate /*null*/) {
  *out = 0;
  return out + 1;
}

template <class T>
std::size_t room_for(const T& value) {
  if constexpr (std::is_same_v<T, std::string_view>) return most_for_size + value.size();
  return sizeof(T) / 8 * most_for_word;
}

template <class T>
void write(const T& value, ByteWriter& out) {
  const char* const end = put(out.extend(room_for(value)), value);
  out.truncate(static_cast<std::size_t>(end - out.data()));
}

[[gnu::always_inline]] inline std::uint64_t take_word(std::size_t size, ByteReader& in) {
  if (size > sizeof(std::uint64_t)) throw_permanent("a stored SQL value is malformed");
  std::uint64_t bits = 0;
  if (in.rest().size() < sizeof bits) {
    in.read(size).copy(reinterpret_cast<char*>(&bits), size);
    return bits;
  }
  std::memcpy(&bits, in.read(size).data(), sizeof bits);
  return size == sizeof bits ? bits : bits & ((std::uint64_t{1} << 8 * size) - 1);
}

/// Returns false for NULL, and leaves `value` alone then. Text points into the reader's bytes.
template <class T>
[[gnu::always_inline]] inline bool take(ByteReader& in, T& value) {
  const std::uint64_t head = in.read_varint();
  if (head == 0) return false;
  if constexpr (std::is_same_v<T, std::string_view>) {
    value = in.read(head - 1);
  } else if constexpr (std::is_same_v<T, double>) {
    value = std::bit_cast<double>(__builtin_bswap64(take_word(head - 1, in)));
  } else if constexpr (std::is_same_v<T, Int128>) {
    const std::int64_t low = unzigzag(take_word(head - 1, in));
    const std::int64_t high = unzigzag(take_word(in.read_varint() - 1, in)) ^ low >> 63U;
    value = static_cast<Int128>(static_cast<__uint128_t>(high) << 64U | static_cast<std::uint64_t>(low));
  } else {
    value = unzigzag(take_word(head - 1, in));
  }
  return true;
}

/// As encode_ordered(), which needs a copy only for text with a zero byte.
void encode_ordered_text(std::string_view text, ByteWriter& out) {
  if (text.find('\0') != text.npos) {
    const std::string copy(text);
    return encode_ordered(type_of<std::string>(), &copy, out);
  }
  out.write(text);
  out.write_fixed<std::uint16_t>(0);
}

/// The same kind of value, with `Text` for its text.
template <class To, class Text, class From>
To converted(const From& value) {
  return std::visit(
      []<class T>(const T& held) -> To {
        return std::conditional_t<std::is_convertible_v<T, std::string_view>, Text, T>(held);
      },
      value);
}

template <class T>
void write_ordered(const DataType& type, const T& value, ByteWriter& out) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63U;
  if constexpr (std::is_same_v<T, std::int64_t>) {
    out.write_fixed(__builtin_bswap64(static_cast<std::uint64_t>(value) ^ sign));
  } else if constexpr (std::is_same_v<T, Int128>) {
    write_ordered(type, static_cast<std::int64_t>(value >> 64U), out);
    out.write_fixed(__builtin_bswap64(static_cast<std::uint64_t>(value)));
  } else if constexpr (std::is_same_v<T, double>) {
    encode_ordered(type_of<double>(), &value, out);
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    if (!type.is_nested()) return encode_ordered_text(value, out);
    std::vector<ValueView> parts;
    unpack_views(type, value, parts);
    for (std::size_t index = 0; const ValueView& part : parts) {
      out.write_fixed<char>(is_absent(part) ? 1 : 2);
      std::visit([&](const auto& held) { write_ordered(part_type(type, index++), held, out); }, part);
    }
    out.write_fixed<char>(0);
  }
}

/// Encodes a column at a time into a buffer with a fixed place for each row. Returns false if that would be wasteful.
bool make_short_keys(std::span<const Vector> columns, std::size_t count, KeyColumn& keys) {
  constexpr std::size_t place = 128;
  thread_local Array<char> bytes;
  thread_local Array<char*> ends;
  bytes.resize(count * place);
  ends.resize(count);
  char** const end = ends.data();
  for (std::size_t row = 0; row < count; ++row) end[row] = bytes.data() + row * place;
  for (const Vector& column : columns) {
    const bool fits = with_layout(column.layout(), [&, base = bytes.data(), nulls = column.nulls()]<class T>(T) {
      const T* const values = column.values<T>();
      for (std::size_t row = 0; row < count; ++row) {
        T value = values[row];
        if (room_for(value) > static_cast<std::size_t>(base + (row + 1) * place - end[row])) return false;
        if constexpr (std::is_same_v<T, double>) value += 0.0;
        if (nulls != nullptr && nulls[row] != 0) {
          *end[row]++ = 0;
        } else {
          end[row] = put(end[row], value);
        }
      }
      return true;
    });
    if (!fits) return false;
  }
  for (std::size_t row = 0; row < count; ++row) {
    const char* const start = bytes.data() + row * place;
    const auto size = static_cast<std::size_t>(end[row] - start);
    if (size > Key::max_short) {
      keys.add_bytes({start, size});
      continue;
    }
    __uint128_t bits = 0;
    std::memcpy(&bits, start, sizeof bits);
    bits &= (__uint128_t{1} << 8 * size) - 1;
    keys.add({static_cast<std::uint64_t>(bits), static_cast<std::uint64_t>(bits >> 64U), size});
  }
  return true;
}

template <bool IsKey>
void write_values(std::span<const Vector> columns, std::size_t row, ByteWriter& out) {
  for (const Vector& column : columns) {
    if (column.is_null(row)) {
      out.write_fixed<char>(0);
    } else if (IsKey && column.layout() == Layout::real) {
      write(column.values<double>()[row] + 0.0, out);
    } else {
      with_layout(column.layout(), [&]<class T>(T) { write(column.values<T>()[row], out); });
    }
  }
}

}  // namespace

void write_row(std::span<const Vector> columns, std::size_t row, ByteWriter& out) {
  write_values<false>(columns, row, out);
}

void read_rows(std::span<const std::string_view> rows, std::span<Vector> columns) {
  thread_local std::vector<ByteReader> readers;
  readers.clear();
  for (const std::string_view row : rows) readers.emplace_back(row);
  for (Vector& column : columns) {
    std::size_t row = column.size();
    column.resize(row + rows.size());
    TextArena* const arena = column.layout() == Layout::text ? &column.arena() : nullptr;
    with_layout(column.layout(), [&]<class T>(T) {
      T* const values = column.edit<T>();
      for (ByteReader& in : readers) {
        if (!take(in, values[row])) {
          column.set_null(row);
        } else if constexpr (std::is_same_v<T, std::string_view>) {
          values[row] = arena->store(values[row]);
        }
        ++row;
      }
    });
  }
}

void make_keys(std::span<const Vector> columns, std::size_t count, KeyColumn& keys) {
  keys.clear();
  keys.reserve(count);
  if (make_short_keys(columns, count, keys)) return;
  ByteWriter scratch;
  for (std::size_t row = 0; row < count; ++row) {
    scratch.clear();
    write_values<true>(columns, row, scratch);
    keys.add_bytes(scratch.view());
  }
}

void write_order(std::span<const SortOrder> order, const RowType& types, std::span<const Vector> columns,
                 std::size_t row, ByteWriter& out) {
  for (const auto& [index, descending, nulls_first] : order) {
    const Vector& column = columns[index];
    const bool is_missing = column.is_null(row);
    out.write_fixed(is_missing ? (nulls_first ? '\0' : '\2') : '\1');
    if (is_missing) continue;
    const std::size_t start = out.size();
    with_layout(column.layout(),
                [&, &type = types[index].type]<class T>(T) { write_ordered(type, column.values<T>()[row], out); });
    if (!descending) continue;
    for (char& byte : std::span(out.data() + start, out.size() - start)) byte = static_cast<char>(~byte);
  }
}

const DataType& part_type(const DataType& type, std::size_t index) {
  return type.children[index % type.children.size()];
}

std::size_t count_parts(std::string_view packed) { return ByteReader(packed).read_varint(); }

ValueView view_of(const Value& value) { return converted<ValueView, std::string_view>(value); }
Value copy_of(const ValueView& value) { return converted<Value, std::string>(value); }

void unpack_views(const DataType& type, std::string_view packed, std::vector<ValueView>& parts) {
  ByteReader in(packed);
  auto child = type.children.begin();
  for (std::size_t left = in.read_varint(); left > 0; --left) {
    with_layout(child->layout(),
                [&]<class T>(T value) { take(in, value) ? parts.emplace_back(value) : parts.emplace_back(); });
    if (++child == type.children.end()) child = type.children.begin();
  }
}

std::string_view pack_views(TextArena& arena, std::span<const ValueView> parts) {
  std::size_t room = most_for_size;
  for (const ValueView& part : parts) {
    const auto* const text = std::get_if<std::string_view>(&part);
    room += text != nullptr ? room_for(*text) : room_for(Int128{});
  }
  arena.reserve(room);
  char* const start = arena.allocate(0);
  char* end = put_varint(start, parts.size());
  for (const ValueView& part : parts) end = std::visit([end](const auto& value) { return put(end, value); }, part);
  const auto size = static_cast<std::size_t>(end - start);
  return {arena.allocate(size), size};
}

std::vector<Value> unpack(const DataType& type, std::string_view packed) {
  thread_local std::vector<ValueView> views;
  views.clear();
  unpack_views(type, packed, views);
  std::vector<Value> parts(views.size());
  std::ranges::transform(views, parts.begin(), copy_of);
  return parts;
}

std::string pack(std::span<const Value> parts) {
  std::vector<ValueView> views(parts.size());
  std::ranges::transform(parts, views.begin(), view_of);
  TextArena arena;
  return std::string(pack_views(arena, views));
}

}  // namespace weir::sql
