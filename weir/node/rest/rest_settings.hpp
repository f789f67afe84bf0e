// Where the REST API listens, and who may use it.
#pragma once

#include <optional>
#include <string>

#include "weir/core/address.hpp"
#include "weir/transport/network/link_settings.hpp"

namespace weir {

struct RestSettings {
  HostPort listen;      // port 0 picks a free one
  HostPort advertised;  // port 0 stands for the one that it listens on
  std::optional<TlsFiles> tls;
  std::string token;  // the secret itself; if there is one, every request for data must bear it
};

}  // namespace weir
