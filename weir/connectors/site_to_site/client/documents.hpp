// The JSON that a server answers with.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/connectors/site_to_site/client/route.hpp"

namespace weir::site_to_site {

struct ListedPort {
  RemotePort port;
  std::string name;
};

/// The answer to discovery.
struct Site {
  std::uint16_t raw_port = 0;  // zero: that transport is off
  std::uint16_t http_port = 0;
  bool is_secure = false;
  std::vector<ListedPort> ports;
};

// Each gives nothing for a text that is not such a document.
std::optional<Site> parse_site(std::string_view text);
std::optional<Response> parse_result(std::string_view text);
/// Leaves out the peers whose security is not `is_secure`.
std::optional<std::vector<PeerStatus>> parse_peers(std::string_view text, bool is_secure);

}  // namespace weir::site_to_site
