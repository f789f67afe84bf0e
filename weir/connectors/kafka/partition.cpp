#include "weir/connectors/kafka/partition.hpp"

#include <sstream>

#include "weir/core/encoding.hpp"
#include "weir/core/error.hpp"

namespace weir::kafka {
namespace {

constexpr const char* stored_version = "kafka1";

std::string to_stored(const auto&... values) {
  std::ostringstream out;
  out << stored_version;
  ((out << ' ' << values), ...);
  return out.str();
}

void from_stored(const std::string& text, auto&... values) {
  std::istringstream in(text);
  std::string version;
  if (!((in >> version) >> ... >> values) || version != stored_version)
    throw_permanent("the checkpoint holds '" + text + "', which this version cannot read as a place in Kafka");
}

}  // namespace

std::uint64_t PartitionName::lane() const { return checksum(topic) % (1U << 16U) + static_cast<std::uint64_t>(number); }

PartitionSplit PartitionSplit::parse(const Split& split) {
  PartitionSplit parsed;
  from_stored(split.detail, parsed.name.topic, parsed.name.number, parsed.end);
  return parsed;
}

Split PartitionSplit::split() const {
  return {.id = name.text(), .detail = to_stored(name.topic, name.number, end), .order = name.lane() << 40U};
}

PartitionPosition PartitionPosition::parse(const std::string& text) {
  PartitionPosition parsed;
  from_stored(text, parsed.next, parsed.witness, parsed.fingerprint);
  return parsed;
}

std::string PartitionPosition::text() const { return to_stored(next, witness, fingerprint); }

}  // namespace weir::kafka
