// Packets as both transports carry them: encoded, perhaps compressed, and covered by a transaction's CRC.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weir/connectors/site_to_site/options.hpp"
#include "weir/connectors/site_to_site/wire/bytes.hpp"
#include "weir/operators/packet.hpp"

namespace weir::site_to_site {

std::size_t encoded_size(const Attributes& attributes, std::string_view content);
/// Throws a permanent error for attributes that no receiver would take.
void encode_packet(std::string& out, const Attributes& attributes, std::string_view content);

/// Writes the packets of one transaction.
class PacketWriter {
 public:
  PacketWriter(Output& out, bool compresses);
  PacketWriter(const PacketWriter&) = delete;
  PacketWriter& operator=(const PacketWriter&) = delete;
  ~PacketWriter();

  void write(std::string_view encoded_packet);
  /// As it travels: in decimal.
  std::string crc() const { return std::to_string(crc_); }

 private:
  class Deflater;

  Output& out_;
  std::unique_ptr<Deflater> deflater_;
  std::uint32_t crc_ = 0;
};

/// Is told of memory before it is taken, and may refuse by throwing.
using ClaimMemory = std::function<void(std::uint64_t bytes)>;

/// Reads the packets of one transaction. One that is past a limit throws a permanent Error that names the limit.
class PacketReader {
 public:
  PacketReader(Input& in, bool is_compressed, const SizeLimits& limits, ClaimMemory claim = {});
  PacketReader(const PacketReader&) = delete;
  PacketReader& operator=(const PacketReader&) = delete;
  ~PacketReader();

  Packet read();
  std::string crc() const { return std::to_string(crc_); }

 private:
  class Inflater;

  void count(std::uint64_t bytes);

  Input& in_;
  std::unique_ptr<Inflater> inflater_;
  SizeLimits limits_;
  ClaimMemory claim_;
  std::uint64_t bytes_ = 0;  // the memory that the packets so far take
  std::uint32_t crc_ = 0;
};

}  // namespace weir::site_to_site
