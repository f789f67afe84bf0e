// The server's side of one HTTP connection: its requests in turn, with bounded heads and streamed bodies.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "weir/connectors/site_to_site/server/callers.hpp"
#include "weir/core/function_ref.hpp"

namespace weir::site_to_site::server {

struct WebRequest {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query;
  FunctionRef<std::optional<std::string>(const std::string& name)> header;
  Input& body;
};

struct WebReply {
  int status = 200;
  std::string type = "application/json";
  std::string body;
  std::map<std::string, std::string> headers;
  /// Writes the body in place of `body`, and is destroyed before the client can see its end.
  std::function<void(Output&)> stream;
  /// Lives until the reply is sent.
  std::shared_ptr<void> kept;
};

/// If `answer` throws, the connection ends without a reply, and the exception is passed on.
void serve_http(Caller& caller, Duration timeout, FunctionRef<WebReply(const WebRequest&)> answer);

}  // namespace weir::site_to_site::server
