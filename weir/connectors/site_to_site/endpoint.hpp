// A job's end of a site-to-site link, as a source or a sink. site_to_site.hpp and SQL's connector both build on this.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "weir/connectors/formats/decoder_options.hpp"
#include "weir/connectors/formats/encoder.hpp"
#include "weir/connectors/site_to_site/options.hpp"
#include "weir/operators/sink.hpp"
#include "weir/operators/source.hpp"

namespace weir::site_to_site {

struct Endpoint {
  std::variant<ClientOptions, ServerOptions> role;
  /// One subtask moves one transaction at a time, so that changes stay in order.
  bool is_sequential = false;

  Duration remembers_uuids_for = std::chrono::hours{24};  // of a source
  std::uint64_t packet_bytes = std::uint64_t{1} << 20U;   // a sink ends a packet of records at this size
  Attributes attributes;                                  // that a sink gives every packet

  /// Throws a usage error if it cannot work, or is not safe.
  void check() const;
  /// Such as "remote port orders". It names no address, so that state is found again when that changes.
  std::string name() const;
  /// The client's options as a job uses them, or nothing for a server.
  std::optional<ClientOptions> client(const Settings& settings) const;
};

using PacketOpener = decltype(Unpacking::open);

/// Throws a usage error if the format cannot give records of the type.
PacketOpener decoding_packets(const Type& type, DecoderOptions options);
/// Without `open`, the records are of the type Packet.
std::shared_ptr<const Source> make_source(Endpoint endpoint, PacketOpener open);

/// How a sink's records become packets.
struct Packing {
  /// Throws a usage error if it cannot write records of the type.
  std::function<std::unique_ptr<Encoder>(const Type&)> make_encoder;
  /// Optional. Records share a packet while theirs are the same. Each subtask works on its own copy.
  std::function<const Attributes&(const Column& rows, std::size_t row)> attributes_of;
  bool has_packet_for_each = false;
  std::string mime_type;
};

Packing packing_of(InputFormat format);
/// For records of the type Packet.
Packing packing_as_they_are();
std::shared_ptr<const Sink> make_sink(Endpoint endpoint, Packing packing);

}  // namespace weir::site_to_site
