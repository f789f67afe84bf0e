// The JSON documents of the HTTP transport and of discovery.
#pragma once

#include "weir/connectors/site_to_site/server/site.hpp"

namespace weir::site_to_site::server {

/// Both transports are at `port`.
std::string controller_document(const ServerOptions& settings, const std::vector<Listing>& listings,
                                std::uint16_t port);
std::string peers_document(const std::vector<PeerLoad>& peers, bool is_secure);
std::string result_document(Code code, std::size_t packets, const std::string& message);

}  // namespace weir::site_to_site::server
