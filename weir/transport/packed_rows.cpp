#include "weir/transport/packed_rows.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "weir/core/booleans.hpp"
#include "weir/core/error.hpp"

namespace weir {
namespace {

// Rows without fields take no bytes, so nothing else bounds their number.
constexpr std::size_t max_empty_rows = 1 << 24;

/// The plain values, strings and containers that a row consists of, however deep its records nest.
void add_leaves(const Type& type, std::size_t offset, std::vector<Field>& leaves) {
  if (type.plain || !has_fields(type.kind)) return leaves.push_back({{}, &type, offset});
  for (const Field& field : type.fields) add_leaves(*field.type, offset + field.offset, leaves);
}

std::vector<Field> leaves_of(const Type& type) {
  std::vector<Field> leaves;
  add_leaves(type, 0, leaves);
  return leaves;
}

std::size_t least_size(const Field& leaf) { return leaf.type->plain ? leaf.type->size : 1; }

const std::string& string_at(const void* object) { return *static_cast<const std::string*>(object); }

/// Exact, but for what containers hold.
std::size_t expected_size(const Column& rows, const std::vector<Field>& leaves) {
  std::size_t size = 0;
  for (const Field& leaf : leaves) {
    size += rows.size() * least_size(leaf);
    if (leaf.type->kind != Kind::string) continue;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::size_t length = string_at(leaf.in(rows.at(row))).size();
      size += length + (std::bit_width(length | 1U) - 1) / 7;
    }
  }
  return size;
}

/// The usual size is one instruction, not a call.
void copy_plain(void* to, const void* from, std::size_t size) {
  size == 8 ? std::memcpy(to, from, 8) : std::memcpy(to, from, size);
}

}  // namespace

void pack_rows(const Column& rows, ByteWriter& out) {
  if (rows.empty()) return;
  if (rows.block() != nullptr) {
    for (std::size_t row = 0; row < rows.size(); ++row) rows.encode_row(row, out);
    return;
  }
  const Type& type = rows.type();
  const std::vector<Field> leaves = leaves_of(type);
  const std::size_t start = out.size();
  out.extend(expected_size(rows, leaves) + sizeof(std::uint64_t));
  out.truncate(start);
  if (type.plain) return out.write(rows.at(0), rows.size() * type.size);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const Field& leaf : leaves) {
      const void* const value = leaf.in(rows.at(row));
      if (leaf.type->plain) {
        copy_plain(out.extend(leaf.type->size), value, leaf.type->size);
      } else if (leaf.type->kind == Kind::string) {
        out.write_sized(string_at(value));
      } else {
        encode(*leaf.type, value, out);
      }
    }
  }
}

Column unpack_rows(const Type& type, std::size_t count, std::string_view bytes) {
  const std::vector<Field> leaves = leaves_of(type);
  std::size_t least_row = 0;
  for (const Field& leaf : leaves) least_row += least_size(leaf);
  if (count > (least_row == 0 ? max_empty_rows : bytes.size() / least_row)) throw_permanent("rows are missing");

  Column rows(type);
  ByteReader in(bytes);
  if (type.make_block) {
    while (rows.size() < count) rows.decode_row(in);
    if (!in.at_end()) throw_permanent("bytes follow the last row");
    return rows;
  }
  rows.resize(count);
  if (type.plain) in.read(count * type.size).copy(static_cast<char*>(rows.at(0)), count * type.size);
  for (std::size_t row = 0; row < count && !type.plain; ++row) {
    for (const Field& leaf : leaves) {
      void* const value = leaf.in(rows.at(row));
      if (leaf.type->plain) {
        copy_plain(value, in.read(leaf.type->size).data(), leaf.type->size);
      } else if (leaf.type->kind == Kind::string) {
        *static_cast<std::string*>(value) = in.read_sized();
      } else {
        decode(*leaf.type, value, in);
      }
    }
  }
  if (!in.at_end()) throw_permanent("bytes follow the last row");
  if (holds_booleans(type)) {
    for (std::size_t row = 0; row < count; ++row) check_booleans(type, rows.at(row));
  }
  return rows;
}

}  // namespace weir
