// What all parts of a client share: the way to the remote, and how its refusals are told from its failures.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "weir/connectors/site_to_site/options.hpp"
#include "weir/connectors/site_to_site/wire/connection.hpp"
#include "weir/connectors/site_to_site/wire/responses.hpp"
#include "weir/core/environment.hpp"
#include "weir/core/error.hpp"
#include "weir/core/function_ref.hpp"

namespace weir::site_to_site {

enum class Direction : std::uint8_t { send, receive };

inline constexpr const char* api_path = "/nifi-api";
inline constexpr std::size_t max_peers = 1'000;

/// One of the configured URLs.
struct Url {
  bool is_secure = false;
  HostPort address;
  std::string api;  // the path that the REST API is under

  /// Throws a usage error.
  static Url parse(std::string_view text);
  std::string text() const;
};

struct Route {
  /// Checks the options and reads their TLS files. Throws a usage error.
  Route(ClientOptions chosen, Environment& world, std::stop_token stop_token);

  ClientOptions options;
  Environment& environment;
  std::stop_token stop;
  TlsSetup tls;  // with it, every connection is secure, whatever the remote says
};

struct RemotePort {
  Direction direction = Direction::send;
  std::string id;
};

struct PeerStatus {
  HostPort address;
  std::uint64_t backlog = 0;

  /// From the members of an entry in a peer list. Throws a transient error if they name no host and port.
  static PeerStatus checked(std::string host, std::int64_t port, std::int64_t backlog);
};

/// The remote has answered, and the answer is no. Whether that is final depends on what the client has seen before.
class Rejection : public Error {
 public:
  enum class Cause : std::uint8_t { tls, proxy, unknown_port, full, other };

  Rejection(Cause cause, const std::string& message) : Error(ErrorKind::permanent, message), cause_(cause) {}

  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

/// For a response that is not the one hoped for: a Rejection with its remedy, or else a transient error.
[[noreturn]] void throw_response(const std::string& peer, const Response& response);
[[noreturn]] void throw_failure(const std::string& message);
/// Runs `work`, and turns a certificate that a Connection has refused, or been refused, into a Rejection.
void noting_tls_refusals(FunctionRef<void()> work);

/// Whether a port's or transaction's id can stand in a URL as it is.
bool is_plain_id(std::string_view text);
/// The remote's text, made fit for one line of a message.
std::string excerpt(std::string_view text);

}  // namespace weir::site_to_site
