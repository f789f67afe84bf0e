// cpp-httplib writes and reads the messages, but over a Connection: its own sockets cannot be stopped while they
// connect, and it sets no limit to what it reads.
#include "weir/connectors/site_to_site/client/http_channel.hpp"

#include <cstring>

#include <httplib.h>

#include "weir/core/text.hpp"
#include "weir/version.hpp"

namespace weir::site_to_site {
namespace {

class HttpMessages final : public httplib::ClientImpl {
 public:
  HttpMessages() : ClientImpl("") {
    set_url_encode(false);
    set_decompress(false);
  }
  using ClientImpl::process_request;
};

/// A failure of the connection passes through the library as an exception.
class HttpWire final : public httplib::Stream {
 public:
  explicit HttpWire(Connection& connection) : connection_(connection) {}

  /// Some of the body has come, so what follows is not an endless header.
  void note_body() { since_body_ = 0; }
  bool has_heard() const { return has_heard_; }

  ssize_t read(char* into, std::size_t size) override {
    connection_.flush();
    if (connection_.is_at_end()) return 0;
    const std::string_view bytes = connection_.take_some(size);
    // The library matches the first line against a regular expression, which takes stack for each letter.
    is_in_first_line_ = is_in_first_line_ && bytes != "\n";
    since_body_ += bytes.size();
    if (since_body_ > (is_in_first_line_ ? longest_status_line : largest_headers)) {
      throw_failure(connection_.peer() + " sent HTTP headers that are too long");
    }
    has_heard_ = true;
    std::memcpy(into, bytes.data(), bytes.size());
    return static_cast<ssize_t>(bytes.size());
  }

  ssize_t write(const char* bytes, std::size_t size) override {
    connection_.write({bytes, size});
    return static_cast<ssize_t>(size);
  }

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return INVALID_SOCKET; }

 private:
  static constexpr std::size_t longest_status_line = 1024;
  static constexpr std::size_t largest_headers = std::size_t{16} << 10U;

  Connection& connection_;
  std::size_t since_body_ = 0;
  bool is_in_first_line_ = true;
  bool has_heard_ = false;
};

class ChunkedBody final : public Output {
 public:
  explicit ChunkedBody(httplib::DataSink& sink) : sink_(sink) {}

 private:
  void send(std::string_view bytes) override {
    // The library copies each chunk, which is cheap while it fits the processor's cache.
    constexpr std::size_t largest_chunk = std::size_t{96} << 10U;
    for (std::size_t at = 0; at < bytes.size(); at += largest_chunk) {
      sink_.write(bytes.data() + at, std::min(largest_chunk, bytes.size() - at));
    }
  }

  httplib::DataSink& sink_;
};

httplib::Request request_for(const HttpCall& call, const HostPort& server) {
  httplib::Request request;
  request.method = call.method;
  request.path = call.target;
  request.headers = {call.headers.begin(), call.headers.end()};
  request.set_header("Host", server.text());
  request.set_header("User-Agent", std::string("weir/") + version);
  if (call.write_body) {
    request.set_header("Transfer-Encoding", "chunked");
    request.is_chunked_content_provider_ = true;
    request.content_provider_ = [&call](std::size_t, std::size_t, httplib::DataSink& sink) {
      ChunkedBody body(sink);
      call.write_body(body);
      body.flush();
      sink.done();
      return true;
    };
  }
  return request;
}

}  // namespace

HttpChannel::HttpChannel(const Route& route, HostPort server, std::stop_token stop)
    : route_(route), server_(std::move(server)), stop_(std::move(stop)) {}

void HttpChannel::open() {
  if (connection_ && !connection_->is_closed()) return;
  const std::optional<Proxy>& proxy = route_.options.proxy;
  connection_ =
      Connection::dial(proxy ? HostPort::parse(proxy->address, "the proxy") : server_, route_.options.timeout, stop_);
  if (!route_.tls) return;
  try {
    if (proxy) open_tunnel();
    noting_tls_refusals([&] { connection_->secure_as_client(route_.tls, server_.host); });
  } catch (...) {
    connection_.reset();
    throw;
  }
}

void HttpChannel::open_tunnel() {
  const int status = converse({.method = "CONNECT", .target = server_.text()}, true).status;
  if (status == 200) return;
  const std::string refusal = "the proxy " + route_.options.proxy->address + " opens no tunnel to " + server_.text() +
                              " (HTTP status " + std::to_string(status) + ")";
  if (status >= 500) throw_failure(refusal);
  throw Rejection(Rejection::Cause::proxy, refusal + "; allow CONNECT to that port");
}

HttpAnswer HttpChannel::exchange(const HttpCall& call) {
  open();
  try {
    HttpAnswer answer;
    // Inside a tunnel the server reads the request, so it must not hold the proxy's password.
    noting_tls_refusals([&] { answer = converse(call, route_.options.proxy && !route_.tls); });
    return answer;
  } catch (...) {
    connection_.reset();
    throw;
  }
}

HttpAnswer HttpChannel::converse(const HttpCall& call, bool is_for_proxy) {
  const bool opens_tunnel = call.method == "CONNECT";
  const std::optional<Proxy>& proxy = route_.options.proxy;
  httplib::Request request = request_for(call, server_);
  if (is_for_proxy && !opens_tunnel) request.path = "http://" + server_.text() + call.target;
  if (is_for_proxy && !proxy->user.empty()) {
    request.headers.insert(httplib::make_basic_authentication_header(proxy->user, proxy->password, true));
  }

  HttpWire wire(*connection_);
  httplib::Response response;
  std::string body;
  request.content_receiver = [&](const char* bytes, std::size_t size, std::uint64_t, std::uint64_t) {
    wire.note_body();
    if (response.status == 202 && call.take_body) {
      call.take_body({bytes, size});
    } else if (body.append(bytes, size).size() > largest_document) {
      throw_failure(server_.text() + " sent a reply of more than " + format_bytes(largest_document));
    }
    return true;
  };
  httplib::Error error = httplib::Error::Success;
  if (!HttpMessages().process_request(wire, request, response, false, error) || response.status < 0) {
    throw_failure(connection_->peer() +
                  (response.status > 0 ? " broke its reply off"
                   : wire.has_heard()  ? " does not answer in HTTP; check the URL's scheme and port"
                   : route_.tls        ? " closed the connection without an answer"
                                : " closed the connection without an answer, as a server does that needs https"));
  }
  if (response.status == 407 && is_for_proxy) {
    throw Rejection(Rejection::Cause::proxy,
                    "the proxy " + proxy->address +
                        (proxy->user.empty() ? " wants credentials; give a user and a password"
                                             : " refuses the credentials; check the user and the password"));
  }
  if (!opens_tunnel && (response.get_header_value("Connection") == "close" || response.version == "HTTP/1.0")) {
    connection_.reset();
  }
  return {response.status, response.get_header_value("Location"),
          response.get_header_value("x-nifi-site-to-site-server-transaction-ttl"), std::move(body)};
}

}  // namespace weir::site_to_site
