// cpp-httplib parses requests and writes replies here. Its own sockets and thread pool are not used: they put no limit
// on the size or duration of headers, and eight silent connections would hold every thread.
#include "weir/node/rest/rest_server.hpp"

#include <httplib.h>

#include "weir/core/text.hpp"
#include "weir/node/rest/dashboard.hpp"
#include "weir/node/rest/http_acceptor.hpp"
#include "weir/node/rest/reply_json.hpp"
#include "weir/node/rest/request_guard.hpp"
#include "weir/node/rest/routes.hpp"

namespace weir {
namespace {

using httplib::Request;
using httplib::Response;

class ConnectionStream final : public httplib::Stream {
 public:
  explicit ConnectionStream(HttpConnection& connection) : connection_(connection) {}

  // read() and write() do the waiting.
  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* data, size_t size) override {
    const std::size_t count = connection_.read({data, size});
    return count == 0 ? -1 : static_cast<ssize_t>(count);
  }
  ssize_t write(const char* data, size_t size) override {
    return connection_.write({data, size}) ? static_cast<ssize_t>(size) : -1;
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return connection_.socket(); }

 private:
  HttpConnection& connection_;
};

void put(HttpReply reply, Response& response) {
  response.status = reply.status;
  response.body = std::move(reply.body);
  response.set_header("Content-Type", reply.type);
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
}

/// Returns the refusal, if there is one.
std::optional<HttpReply> read_body(const Request& from, const httplib::ContentReader& reader, HttpRequest& request) {
  std::string* target = &request.body;
  std::size_t limit = max_body_bytes;
  bool is_too_large = false;
  const auto begin_part = [&](const httplib::MultipartFormData& part) {
    if ((part.name != job_part && part.name != library_part) || request.parts.contains(part.name)) return false;
    target = &request.parts[part.name];
    limit = part.name == job_part ? max_job_part_bytes : max_library_bytes;
    return true;
  };
  const auto append = [&](const char* data, std::size_t size) {
    is_too_large = target->size() + size > limit;
    if (!is_too_large) target->append(data, size);
    return !is_too_large;
  };
  if (from.is_multipart_form_data() ? reader(begin_part, append) : reader(append)) return {};
  if (is_too_large) return error_reply(413, "the body, or a part of it, is larger than " + format_bytes(limit));
  return error_reply(400, "the body is incomplete, or has other parts than one 'job' and one 'library'");
}

HttpRequest without_body(const Request& request) {
  return {.method = request.method == "HEAD" ? "GET" : request.method,
          .path = request.path,
          .query = {request.params.begin(), request.params.end()},
          .wants_records = request.get_header_value("Accept") == record_type};
}

const RestSettings& checked(const RestSettings& settings) {
  if (!settings.listen.is_loopback() && (!settings.tls || settings.token.empty())) {
    throw_usage("the REST API on " + settings.listen.text() +
                " would let others run code here, so it needs TLS and a token; give --certificates");
  }
  return settings;
}

}  // namespace

class RestServer::Listener final : public httplib::Server {
 public:
  explicit Listener(const RestSettings& settings)
      : settings_(checked(settings)),
        acceptor_(settings.listen, settings.tls ? load_https_context(*settings.tls) : nullptr) {
    set_default_headers({{"X-Content-Type-Options", "nosniff"}, {"Cache-Control", "no-store"}});
    set_expect_100_continue_handler([this](const Request& request, Response& response) {
      return refuse(request, response) ? response.status : 100;
    });
    set_pre_routing_handler([this](const Request& request, Response& response) {
      if (refuse(request, response)) return HandlerResponse::Handled;
      if (request.method == "POST") return HandlerResponse::Unhandled;
      put(reply_to(request, without_body(request)), response);
      return HandlerResponse::Handled;
    });
    Post(".*", [this](const Request& from, Response& response, const httplib::ContentReader& reader) {
      HttpRequest request = without_body(from);
      std::optional<HttpReply> refusal = read_body(from, reader, request);
      put(refusal ? std::move(*refusal) : reply_to(from, std::move(request)), response);
    });
    set_error_handler(Handler([](const Request& /*request*/, Response& response) {
      if (response.body.empty()) put(error_reply(response.status, "the request is malformed or too large"), response);
    }));
  }

  std::string url() const {
    HostPort address = settings_.advertised;
    if (address.host.empty()) address.host = settings_.listen.host;
    if (address.port == 0) address.port = acceptor_.port();
    return (settings_.tls ? "https://" : "http://") + address.text();
  }

  void start(Control& control) {
    control_ = &control;
    acceptor_.start([this](HttpConnection& connection) { serve(connection); });
  }

 private:
  /// One request for each connection, so the unread body of a refused request can never pass for another.
  void serve(HttpConnection& connection) {
    ConnectionStream stream(connection);
    bool is_closed = false;
    process_request(stream, true, is_closed, [&](Request& request) {
      request.ranges.clear();
      request.headers.erase("Accept-Encoding");
      if (!request.has_header("Content-Length")) request.set_header("Content-Length", "0");
      // Strangers must not crowd out those who have shown the token.
      if (!is_open_to_all(without_body(request)) && !refusal(request)) connection.admit();
    });
  }

  HttpReply reply_to(const Request& from, HttpRequest request) const {
    if (request.method == "GET" && is_dashboard_file(request.path)) return dashboard_file(request.path);
    HttpReply reply = answer(*control_, std::move(request), from.target);
    // A page can neither follow a redirect to another origin nor see where it leads, so it asks for another header.
    if (const auto location = reply.headers.extract("Location")) {
      reply.headers[from.get_header_value("Weir-Redirect") == "manual" ? "Weir-Location" : "Location"] =
          location.mapped();
    }
    return reply;
  }

  std::optional<HttpReply> refusal(const Request& request) const {
    return refusal_of(settings_, without_body(request), [&](const char* name) {
      return request.has_header(name) ? std::optional(request.get_header_value(name)) : std::nullopt;
    });
  }

  bool refuse(const Request& request, Response& response) const {
    const std::optional<HttpReply> reply = refusal(request);
    if (reply) put(*reply, response);
    return reply.has_value();
  }

  RestSettings settings_;
  Control* control_ = nullptr;
  HttpAcceptor acceptor_;  // last, since its threads use the rest
};

RestServer::RestServer(const RestSettings& settings) : listener_(std::make_unique<Listener>(settings)) {}

RestServer::~RestServer() = default;

std::string RestServer::url() const { return listener_->url(); }

void RestServer::start(Control& control) { listener_->start(control); }

}  // namespace weir
