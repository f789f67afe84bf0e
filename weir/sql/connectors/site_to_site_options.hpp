// The options of a site-to-site table.
#pragma once

#include "weir/connectors/site_to_site/endpoint.hpp"
#include "weir/sql/connectors/table_options.hpp"

namespace weir::sql {

site_to_site::Endpoint read_endpoint(TableOptions& options);

}  // namespace weir::sql
