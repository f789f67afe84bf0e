// The file that lets a client start while its configured URLs are down. docs/site-to-site.md gives its format.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/connectors/site_to_site/client/route.hpp"
#include "weir/core/monitor.hpp"

namespace weir::site_to_site {

struct KnownPeers {
  std::string port_id;
  std::vector<std::string> peers;         // HOST:PORT
  std::vector<std::string> former_peers;  // the latest to leave first

  bool operator==(const KnownPeers&) const = default;
};

/// A client works without it, so its troubles are events and not errors. With no path in the options it does nothing.
class PeerFile {
 public:
  PeerFile(const ClientOptions& options, Direction direction, Storage& storage, Monitor monitor);

  std::optional<KnownPeers> read();
  /// Unless that is what it holds.
  void write(const KnownPeers& known);

 private:
  const ClientOptions& options_;
  Direction direction_;
  Storage& storage_;
  Monitor monitor_;
  KnownPeers stored_;
  bool has_failed_ = false;
};

}  // namespace weir::site_to_site
