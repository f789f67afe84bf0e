// The server behind one address: discovery and both transports on one TCP port.
#pragma once

#include <thread>

#include "weir/connectors/site_to_site/server/http_transactions.hpp"
#include "weir/connectors/site_to_site/server/listeners.hpp"

namespace weir::site_to_site::server {

class PortServer {
 public:
  /// Listens, and serves its first member. Throws for TLS files or an address that cannot be used.
  PortServer(const ServerOptions& options, const std::shared_ptr<Member>& first);
  /// Breaks off every connection.
  ~PortServer();

  Site& site() { return site_; }
  HttpTransactions& transactions() { return transactions_; }

 private:
  void run();
  void keep_house();
  void pursue_address();
  void serve(Caller& caller);

  std::stop_source stop_;
  Descriptor stopped_;  // becomes readable
  TlsSetup tls_;
  Site site_;
  HttpTransactions transactions_;
  Listeners listeners_;
  Duration patience_for_address_;
  Instant gives_up_at_;
  Callers callers_;  // after all that its threads use
  std::thread thread_;
};

}  // namespace weir::site_to_site::server
