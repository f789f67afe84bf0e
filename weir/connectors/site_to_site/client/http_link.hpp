// The HTTP transport, where a transaction is a resource that is made, filled or read, and deleted; and discovery.
#pragma once

#include "weir/connectors/site_to_site/client/documents.hpp"
#include "weir/connectors/site_to_site/client/http_channel.hpp"
#include "weir/connectors/site_to_site/client/link.hpp"

namespace weir::site_to_site {

std::unique_ptr<PeerLink> open_http_link(const Route& route, const HostPort& peer, const RemotePort& port);
std::vector<PeerStatus> ask_for_http_peers(const Route& route, const HostPort& peer);
/// `channel` leads to the URL's address.
Site ask_for_site(HttpChannel& channel, const Url& url);

}  // namespace weir::site_to_site
