// A TCP connection, plain or TLS, for one thread that may block on it. Failures and timeouts throw a transient Error
// that names the other end; a certificate that either side refuses throws a permanent one.
#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "weir/connectors/site_to_site/wire/bytes.hpp"
#include "weir/core/address.hpp"
#include "weir/core/descriptor.hpp"
#include "weir/transport/network/link_settings.hpp"

struct ssl_ctx_st;

namespace weir::site_to_site {

using TlsSetup = std::shared_ptr<ssl_ctx_st>;

// Both ends must show a certificate that the authority has signed. Both throw a usage error that names a file at fault.
TlsSetup client_tls(const TlsFiles& files);
TlsSetup server_tls(const TlsFiles& files);

class Connection final : public Input, public Output {
 public:
  /// `socket` is connected and does not block. A request to `stop` ends any wait at once, with an error.
  Connection(Descriptor socket, std::string peer, Duration timeout, const std::stop_token& stop);
  static std::unique_ptr<Connection> dial(const HostPort& address, Duration timeout, const std::stop_token& stop);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override;

  /// The server's certificate must be for `host`.
  void secure_as_client(const TlsSetup& tls, const std::string& host);
  void secure_as_server(const TlsSetup& tls);
  /// Of the other end's certificate, as RFC 2253 writes it. Empty without TLS.
  std::string subject() const;

  /// The longest that one wait may take.
  void set_timeout(Duration timeout);
  /// Without waiting: whether the other end has closed it.
  bool is_closed() const;
  /// Flushes, and lets the other end see the end of the stream. Reading goes on.
  void finish_writing();
  /// Any thread may call it. Ends the current wait, and all later ones.
  void abort() const;
  const std::string& peer() const;

 private:
  class State;

  std::string_view refill() override;
  void send(std::string_view bytes) override;

  std::unique_ptr<State> state_;
};

}  // namespace weir::site_to_site
