// The HTTP client that the remote stores share. It is libcurl, which is loaded by the first request.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/core/error.hpp"
#include "weir/core/time.hpp"

namespace weir::remote {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct HttpOptions {
  std::string ca_file;  // in place of the system's authorities
  Duration connect_timeout{10'000};
  Duration silence_timeout{60'000};  // for a transfer that has stopped moving
  bool uses_proxy = true;            // the one in http_proxy or https_proxy, unless no_proxy has the host
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;  // sent as it is, so already percent-encoded
  HttpHeaders headers{};
  std::string_view body{};  // of a PUT or POST; it is not copied
  /// If not empty, takes the body of a 2xx reply, which must fit. Any other body goes to HttpReply::body.
  std::span<char> into{};
  std::size_t longest_body = std::size_t{64} << 20U;  // of HttpReply::body
  /// libcurl sends a request again if a reused connection closes without a reply. This takes a new connection.
  bool at_most_once = false;
  std::stop_token stop{};  // ends the request within a second, with a transient error
};

struct HttpReply {
  int status = 0;
  HttpHeaders headers;  // the names are in lower case
  std::string body;
  std::size_t filled = 0;  // bytes of HttpRequest::into

  bool ok() const { return status / 100 == 2; }
  /// Whether the status is one of a server that is busy or ailing: 408, 429, 500, 502, 503 or 504.
  bool may_pass() const;
  /// Empty if there is none. `name` is in lower case.
  std::string_view header(std::string_view name) const;
};

/// The failure of a request that was never sent, since there was no connection.
class Unreached : public Error {
 public:
  explicit Unreached(const std::string& message) : Error(ErrorKind::transient, message) {}
};

/// Any number of threads may send at once, and they share the open connections.
class HttpClient {
 public:
  explicit HttpClient(HttpOptions options = {});
  ~HttpClient();

  /// Returns the reply whatever its status, and follows no redirect. Without a whole reply it throws an Error that
  /// names the server and nothing else of the URL: a transient one for the network's failures, and a permanent one
  /// for a bad URL, a certificate that is not trusted or a body that is too long.
  HttpReply send(const HttpRequest& request) const;

 private:
  struct Pool;
  HttpOptions options_;
  std::unique_ptr<Pool> pool_;
};

/// Encodes all but letters, digits, "-._~" and the characters of `keep`, with capital hexadecimal digits.
std::string percent_encode(std::string_view text, std::string_view keep = {});
/// "host:port" of a URL.
std::string_view server_of(std::string_view url);

}  // namespace weir::remote
