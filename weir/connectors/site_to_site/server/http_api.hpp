// The resources under /nifi-api: discovery, the peer list, and the transactions of the HTTP transport.
#pragma once

#include "weir/connectors/site_to_site/server/http_session.hpp"
#include "weir/connectors/site_to_site/server/http_transactions.hpp"

namespace weir::site_to_site::server {

/// Throws Closing, and for a connection that has failed.
WebReply answer_request(Site& site, HttpTransactions& transactions, Caller& caller, const WebRequest& request);

}  // namespace weir::site_to_site::server
