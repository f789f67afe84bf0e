// HTTP requests to one server, one after another, over a connection that is kept and may lead through a proxy.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "weir/connectors/site_to_site/client/route.hpp"

namespace weir::site_to_site {

inline constexpr std::size_t largest_document = std::size_t{4} << 20U;

struct HttpCall {
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;
  /// Writes the request's body, which travels in chunks.
  std::function<void(Output&)> write_body;
  /// Takes the body of a reply with status 202, piece by piece and without a limit.
  std::function<void(std::string_view)> take_body;
};

struct HttpAnswer {
  int status = 0;
  std::string location;
  std::string transaction_ttl;
  std::string body;
};

class HttpChannel {
 public:
  HttpChannel(const Route& route, HostPort server, std::stop_token stop);

  /// Connects, unless it is connected. exchange() does so too.
  void open();
  /// Follows no redirection.
  HttpAnswer exchange(const HttpCall& call);
  const HostPort& server() const { return server_; }

 private:
  void open_tunnel();
  HttpAnswer converse(const HttpCall& call, bool is_for_proxy);

  const Route& route_;
  HostPort server_;
  std::stop_token stop_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace weir::site_to_site
