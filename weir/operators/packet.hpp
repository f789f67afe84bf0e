// A message from or to another system: what NiFi calls a FlowFile.
#pragma once

#include <map>
#include <string>

#include "weir/core/record.hpp"

namespace weir {

using Attributes = std::map<std::string, std::string>;

struct Packet {
  Attributes attributes;
  std::string content;

  bool operator==(const Packet&) const = default;
};
WEIR_RECORD(Packet, attributes, content)

/// The attribute by which a packet that comes twice is known.
inline constexpr const char* uuid_attribute = "uuid";

}  // namespace weir
