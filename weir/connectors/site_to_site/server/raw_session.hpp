// The server's side of one RAW connection.
#pragma once

#include "weir/connectors/site_to_site/server/callers.hpp"
#include "weir/connectors/site_to_site/server/site.hpp"

namespace weir::site_to_site::server {

/// Reports failed transactions itself, and throws for whatever else ends the connection before its time.
void serve_raw(Site& site, Caller& caller);

}  // namespace weir::site_to_site::server
