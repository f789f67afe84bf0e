// How a site-to-site client and server are set up. docs/site-to-site.md explains each option.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/transport/network/link_settings.hpp"

namespace weir::site_to_site {

enum class Transport : std::uint8_t { raw, http };

/// When the sender of the data ends a transaction. Zero is no limit.
struct BatchLimits {
  std::uint32_t count = 0;
  std::uint64_t bytes = 0;  // of contents
  Duration duration{0};
};

/// What a receiver refuses. It holds a whole transaction in memory until that is durable.
struct SizeLimits {
  std::uint64_t packet_bytes = std::uint64_t{256} << 20U;
  std::uint64_t transaction_bytes = std::uint64_t{1} << 30U;
};

/// A forward proxy. It carries discovery and the HTTP transport.
struct Proxy {
  std::string address;  // HOST:PORT
  std::string user;
  std::string password;
};

struct ClientOptions {
  std::vector<std::string> urls;
  std::string port;  // its name or its id
  Transport transport = Transport::raw;
  bool compresses = false;
  std::optional<TlsFiles> tls;
  std::optional<Proxy> proxy;
  Duration timeout = std::chrono::seconds{30};
  Duration penalty = std::chrono::seconds{3};
  Duration refresh_interval = std::chrono::seconds{5};
  Duration idle_expiration = std::chrono::seconds{30};
  std::uint32_t transactions = 1;  // at a time; with more, packets overtake each other
  BatchLimits batch;
  SizeLimits limits;
  std::string peer_file;  // empty: the list is not kept
};

struct ServerOptions {
  std::string listen;  // HOST:PORT
  std::string port;    // its name
  /// The host that the peer list names, if clients cannot reach the node under its own.
  std::string advertised_host;
  std::optional<TlsFiles> tls;
  /// The subjects of the certificates that may use the port, such as "CN=nifi-1, OU=NIFI".
  std::vector<std::string> allowed;
  Duration timeout = std::chrono::seconds{30};
  SizeLimits limits;
};

}  // namespace weir::site_to_site
