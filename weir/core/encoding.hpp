// The binary form of values in keys, state and checkpoints; docs/checkpoint-format.md specifies it.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "weir/core/record.hpp"

namespace weir {

static_assert(std::endian::native == std::endian::little, "fixed-width values are stored as they lie in memory");

/// A growing byte buffer whose small writes are inlined.
class ByteWriter {
 public:
  void write(const void* bytes, std::size_t count) { std::memcpy(extend(count), bytes, count); }
  void write(std::string_view bytes) { bytes.copy(extend(bytes.size()), bytes.size()); }
  template <class T>
  void write_fixed(T value) {
    write(&value, sizeof value);
  }
  void write_varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) *extend(1) = static_cast<char>(value | 0x80U);
    *extend(1) = static_cast<char>(value);
  }
  /// The length, then the bytes.
  void write_sized(std::string_view bytes) {
    write_varint(bytes.size());
    write(bytes);
  }
  /// Room for `count` more bytes, which the caller fills.
  char* extend(std::size_t count) {
    if (size_ + count > buffer_.size()) grow(count);
    size_ += count;
    return buffer_.data() + size_ - count;
  }

  char* data() { return buffer_.data(); }
  std::size_t size() const { return size_; }
  std::string_view view() const { return {buffer_.data(), size_}; }
  void truncate(std::size_t size) { size_ = size; }
  void clear() { size_ = 0; }
  std::string take();

 private:
  void grow(std::size_t count);

  std::string buffer_;
  std::size_t size_ = 0;
};

/// Reads what a ByteWriter wrote. Running out of bytes is a permanent error.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view read(std::size_t count) {
    if (count > rest_.size()) throw_cut_short();
    const std::string_view bytes(rest_.data(), count);
    rest_.remove_prefix(count);
    return bytes;
  }
  template <class T>
  T read_fixed() {
    T value;
    std::memcpy(&value, read(sizeof value).data(), sizeof value);
    return value;
  }
  std::uint64_t read_varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = read_fixed<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    throw_cut_short();
  }
  std::string_view read_sized() { return read(read_varint()); }

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

 private:
  [[noreturn]] static void throw_cut_short();

  std::string_view rest_;
};

void encode(const Type& type, const void* object, ByteWriter& out);
/// Overwrites a live object.
void decode(const Type& type, void* object, ByteReader& in);

/// As encode(), but numbers that compare equal give the same bytes: -0.0 is 0.0, and all NaNs are one.
void encode_canonical(const Type& type, const void* object, ByteWriter& out);

/// Bytes that compare as the values do: field by field, with an absent optional first and NaN last.
void encode_ordered(const Type& type, const void* object, ByteWriter& out);

template <Record T>
std::string to_bytes(const T& value) {
  ByteWriter out;
  encode(type_of<T>(), &value, out);
  return out.take();
}

template <Record T>
T from_bytes(std::string_view bytes) {
  T value{};
  ByteReader in(bytes);
  decode(type_of<T>(), &value, in);
  return value;
}

/// XXH3, 64 bits: the checksum of stored bytes and the hash of long keys.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace weir
