#include "weir/core/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "weir/core/booleans.hpp"
#include "weir/core/error.hpp"

namespace weir {
namespace {

template <class Float>
Float canonical(const void* object) {
  const Float value = *static_cast<const Float*>(object);
  return std::isnan(value) ? std::numeric_limits<Float>::quiet_NaN() : value + Float{0};
}

/// Whether a container's elements can be copied in one piece.
bool has_plain_array(const Type& type) { return type.container.elements != nullptr && type.element->plain; }

template <bool Canonical>
void encode_value(const Type& type, const void* object, ByteWriter& out) {
  if (Canonical && type.kind == Kind::float32) return out.write_fixed(canonical<float>(object));
  if (Canonical && type.kind == Kind::float64) return out.write_fixed(canonical<double>(object));
  if (Canonical ? is_fixed_width(type.kind) : type.plain) {
    return type.size == 8 ? out.write(object, 8) : out.write(object, type.size);
  }
  if (type.kind == Kind::string) return out.write_sized(*static_cast<const std::string*>(object));
  if (!Canonical && has_plain_array(type)) {
    const ElementArray array = type.container.elements(object);
    out.write_varint(array.size);
    return out.write({static_cast<const char*>(array.data), array.size * type.element->size});
  }
  if (is_container(type.kind)) {
    out.write_varint(type.container.size(object));
    type.container.for_each(object, [&](const void* item) { encode_value<Canonical>(*type.element, item, out); });
  }
  for (const Field& field : type.fields) encode_value<Canonical>(*field.type, field.in(object), out);
}

/// The bits of a fixed-width value, changed so that they compare as unsigned numbers.
std::uint64_t ordered_bits(const Type& type, const void* object) {
  const std::uint64_t sign = std::uint64_t{1} << (8 * type.size - 1);
  std::uint64_t bits = 0;
  switch (type.kind) {
    case Kind::float32: bits = std::bit_cast<std::uint32_t>(canonical<float>(object)); break;
    case Kind::float64: bits = std::bit_cast<std::uint64_t>(canonical<double>(object)); break;
    default:
      std::memcpy(&bits, object, type.size);
      const bool is_unsigned = type.kind == Kind::boolean || (type.kind >= Kind::uint8 && type.kind <= Kind::uint64);
      return is_unsigned ? bits : bits ^ sign;
  }
  return (bits & sign) != 0 ? ~bits : bits | sign;
}

}  // namespace

std::string ByteWriter::take() {
  buffer_.resize(std::exchange(size_, 0));
  return std::exchange(buffer_, {});
}

void ByteWriter::grow(std::size_t count) { buffer_.resize(std::max({size_ + count, 2 * size_, buffer_.capacity()})); }

void ByteReader::throw_cut_short() { throw_permanent("stored data ends in the middle of a value"); }

void encode(const Type& type, const void* object, ByteWriter& out) { encode_value<false>(type, object, out); }

void encode_canonical(const Type& type, const void* object, ByteWriter& out) { encode_value<true>(type, object, out); }

void decode(const Type& type, void* object, ByteReader& in) {
  if (type.plain) {
    std::memcpy(object, in.read(type.size).data(), type.size);
    if (type.kind == Kind::boolean || has_fields(type.kind)) check_booleans(type, object);
  } else if (type.kind == Kind::string) {
    *static_cast<std::string*>(object) = in.read_sized();
  } else if (has_plain_array(type)) {
    // A count that is capped cannot overflow, and is still more than there is to read.
    const std::uint64_t stated = in.read_varint();
    const std::size_t count =
        type.kind == Kind::optional ? (stated != 0 ? 1 : 0) : std::min(stated, in.rest().size() + 1);
    const std::string_view bytes = in.read(count * type.element->size);
    bytes.copy(static_cast<char*>(type.container.resize(object, count)), bytes.size());
    check_booleans(type, object);
  } else if (is_container(type.kind)) {
    type.container.clear(object);
    for (std::uint64_t count = in.read_varint(); count > 0; --count) {
      type.container.add(object, [&](void* item) { decode(*type.element, item, in); });
    }
  } else {
    for (const Field& field : type.fields) decode(*field.type, field.in(object), in);
  }
}

void encode_ordered(const Type& type, const void* object, ByteWriter& out) {
  if (is_fixed_width(type.kind)) {
    const std::uint64_t big_endian = __builtin_bswap64(ordered_bits(type, object) << (64 - 8 * type.size));
    out.write(&big_endian, type.size);
  } else if (type.kind == Kind::string) {
    // A zero byte becomes 0 1 and the end is 0 0, so a string sorts before any that it begins.
    for (const char letter : *static_cast<const std::string*>(object)) {
      out.write_fixed(letter);
      if (letter == 0) out.write_fixed<char>(1);
    }
    out.write_fixed<std::uint16_t>(0);
  } else if (is_container(type.kind)) {
    type.container.for_each(object, [&](const void* item) {
      out.write_fixed<char>(1);
      encode_ordered(*type.element, item, out);
    });
    out.write_fixed<char>(0);
  } else {
    for (const Field& field : type.fields) encode_ordered(*field.type, field.in(object), out);
  }
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace weir
