// Sources and sinks that speak NiFi's site-to-site protocol. docs/site-to-site.md describes them.
//
//     job.read(weir::served_port({.listen = "127.0.0.1:9090", .port = "orders"}).json<Order>())
//        .write(weir::remote_port({.urls = {"http://nifi:8080/nifi"}, .port = "results"}).json());
#pragma once

#include <string>
#include <utility>

#include "weir/connectors/formats/message_formats.hpp"
#include "weir/connectors/site_to_site/endpoint.hpp"

namespace weir {

/// A source gets what is sent to it, and a sink offers what it is given.
class [[nodiscard]] SiteToSitePort : public DecodedSources<SiteToSitePort> {
 public:
  using Endpoint = site_to_site::Endpoint;

  /// Both a source and a sink.
  struct Packets {
    using Row = Packet;
    std::shared_ptr<const Source> make_source() const { return site_to_site::make_source(endpoint, {}); }
    std::shared_ptr<const Sink> make_sink() const {
      return site_to_site::make_sink(endpoint, site_to_site::packing_as_they_are());
    }

    Endpoint endpoint;
  };

  explicit SiteToSitePort(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  // Each option returns a changed copy.

  /// For how long a source drops a packet whose uuid it has seen.
  SiteToSitePort remember_uuids_for(Duration time) const { return with(&Endpoint::remembers_uuids_for, time); }
  /// A sink ends a packet with the record that brings it to this size.
  SiteToSitePort packet_size(std::uint64_t bytes) const { return with(&Endpoint::packet_bytes, bytes); }
  /// A sink gives these to every packet that lacks them.
  SiteToSitePort attributes(const Attributes& values) const { return with(&Endpoint::attributes, values); }
  /// One subtask moves one transaction at a time, which keeps the order.
  SiteToSitePort in_order() const { return with(&Endpoint::is_sequential, true); }

  Packets packets() const { return {endpoint_}; }

  // Sources of the records in each packet, which is read as a file would be.
  using DecodedSources::csv;
  using DecodedSources::json;
  SourceOf<std::string> lines() const { return decoded<std::string>({.format = InputFormat::text}); }

  // Sinks that put many records into a packet.
  AnySink json() const { return encoded(InputFormat::json); }
  AnySink csv() const { return encoded(InputFormat::csv); }
  AnySink text() const { return encoded(InputFormat::text); }

 private:
  friend DecodedSources;

  std::shared_ptr<const Source> source_of(const Type& type, DecoderOptions format) const {
    return site_to_site::make_source(endpoint_, site_to_site::decoding_packets(type, std::move(format)));
  }

  AnySink encoded(InputFormat format) const {
    return {site_to_site::make_sink(endpoint_, site_to_site::packing_of(format))};
  }

  template <class Value>
  SiteToSitePort with(Value Endpoint::*member, const Value& value) const {
    SiteToSitePort changed = *this;
    changed.endpoint_.*member = value;
    return changed;
  }

  Endpoint endpoint_;
};

/// A port of NiFi, or of another Weir job.
inline SiteToSitePort remote_port(site_to_site::ClientOptions options) { return SiteToSitePort({std::move(options)}); }
/// A port that the job serves on each of its nodes.
inline SiteToSitePort served_port(site_to_site::ServerOptions options) { return SiteToSitePort({std::move(options)}); }

}  // namespace weir
