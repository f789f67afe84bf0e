// The shape of a stored value. It travels with the state, so that an edited job, or `weir inspect`, can read it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/core/encoding.hpp"

namespace weir {

struct SchemaNode {
  Kind kind = Kind::tuple;
  std::string name;  // as a field of its parent
  std::uint32_t children = 0;

  bool operator==(const SchemaNode&) const = default;
};
WEIR_RECORD(SchemaNode, kind, name, children)

/// A tree in pre-order.
using Schema = std::vector<SchemaNode>;

Schema schema_of(const Type& type);

/// Such as "{pickup: timestamp, zones: list<string>}".
std::string describe(const Schema& schema);

/// How values stored as `stored` fit `wanted`. Records match by field name, and new fields take their defaults.
struct SchemaFit {
  std::string conflict;                     // why they cannot be read; empty if they can
  std::vector<std::string> dropped_fields;  // stored, but no longer wanted
};
SchemaFit fit(const Schema& stored, const Schema& wanted);

/// Decodes a value that was stored as `stored`, which fits `type` without conflict, into a default-constructed object.
void decode_stored(const Schema& stored, const Type& type, void* object, ByteReader& in);

/// Appends a stored value as JSON.
void render_stored(const Schema& stored, ByteReader& in, std::string& out);
/// A key's bytes as JSON.
std::string render_key(const Schema& schema, std::string_view key);

}  // namespace weir
