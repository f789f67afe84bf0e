#include "weir/connectors/postgres/piece.hpp"

#include "weir/core/encoding.hpp"
#include "weir/core/error.hpp"

namespace weir::postgres {
namespace {

constexpr std::uint8_t piece_version = 1;

}  // namespace

std::string Piece::bytes() const {
  ByteWriter out;
  out.write_fixed(piece_version);
  out.write_sized(to_bytes(layout));
  out.write_fixed(begun);
  out.write_sized(deleted_keys);
  out.write(rows);
  return out.take();
}

Piece Piece::parse(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.read_fixed<std::uint8_t>() != piece_version)
    throw_permanent("the checkpoint holds rows that a newer version of Weir has written; restore it with that one");
  return {from_bytes<RowLayout>(in.read_sized()), in.read_fixed<Timestamp>(), in.read_sized(), in.rest()};
}

}  // namespace weir::postgres
