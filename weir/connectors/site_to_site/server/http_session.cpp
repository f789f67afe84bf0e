// cpp-httplib parses the heads of requests and writes those of replies. Its sockets and threads are not used.
#include "weir/connectors/site_to_site/server/http_session.hpp"

#include <charconv>

#include <httplib.h>

#include "weir/connectors/site_to_site/server/http_body.hpp"
#include "weir/core/error.hpp"

namespace weir::site_to_site::server {
namespace {

constexpr std::size_t longest_head = std::size_t{16} << 10U;

/// Never reads beyond what it is asked for, so the body stays in the connection.
class HeadStream final : public httplib::Stream {
 public:
  explicit HeadStream(Connection& connection) : connection_(connection) {}

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* data, size_t size) override {
    if (room_ == 0) throw Error(ErrorKind::transient, "the head of its request is longer than 16 KiB");
    const std::size_t count = connection_.take_some(std::min(size, room_)).copy(data, size);
    room_ -= count;
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* data, size_t size) override {
    connection_.write({data, size});
    return static_cast<ssize_t>(size);
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return 0; }

 private:
  Connection& connection_;
  std::size_t room_ = longest_head;
};

/// Nothing if the headers leave any doubt about where the body ends.
std::optional<RequestBody> body_of(const httplib::Request& request, Input& in) {
  const std::size_t lengths = request.get_header_value_count("Content-Length");
  const std::size_t encodings = request.get_header_value_count("Transfer-Encoding");
  if (lengths + encodings > 1 || request.has_header("Content-Encoding")) return {};
  if (encodings == 1) {
    if (::strcasecmp(request.get_header_value("Transfer-Encoding").c_str(), "chunked") != 0) return {};
    return RequestBody(in, std::nullopt);
  }
  const std::string text = lengths == 1 ? request.get_header_value("Content-Length") : "0";
  std::uint64_t length = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), length) != std::from_chars_result{&text[text.size()]}) {
    return {};
  }
  return RequestBody(in, length);
}

class HttpSession final : public httplib::Server {
 public:
  HttpSession(Caller& caller, Duration timeout, FunctionRef<WebReply(const WebRequest&)> answer)
      : caller_(caller), timeout_(timeout), answer_(answer) {
    set_default_headers({{"X-Content-Type-Options", "nosniff"}, {"Cache-Control", "no-store"}});
    set_keep_alive_timeout(std::chrono::ceil<std::chrono::seconds>(timeout).count());
    set_keep_alive_max_count(INT32_MAX);
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      handle(request, response);
      return HandlerResponse::Handled;
    });
    set_exception_handler(
        [this](const httplib::Request& /*request*/, httplib::Response& response, const std::exception_ptr& failure) {
          failure_ = failure;
          response.status = 500;
        });
    set_post_routing_handler([this](const httplib::Request& /*request*/, httplib::Response& response) {
      if (reply_.stream) response.headers.erase("Content-Length");
      if (is_in_step_ || response.headers.erase("Keep-Alive") == 0) return;
      response.set_header("Connection", "close");
    });
  }

  void run() {
    Connection& connection = caller_.connection;
    bool is_last = false;
    do {
      HeadStream stream(connection);
      is_in_step_ = false;
      process_request(stream, false, is_last, [](httplib::Request& request) {
        request.ranges.clear();
        request.headers.erase("Accept-Encoding");
      });
      if (failure_) std::rethrow_exception(failure_);
      if (reply_.stream) {
        ChunkedBody body(connection);
        std::exchange(reply_.stream, {})(body);
        body.finish();
      }
      connection.flush();
      reply_ = {};
      if (!is_in_step_) return caller_.see_off();
    } while (!is_last && caller_.waits_for_request(2 * timeout_));
  }

 private:
  void handle(const httplib::Request& request, httplib::Response& response) {
    caller_.connection.flush();  // "100 Continue"
    const auto header = [&](const std::string& name) {
      return request.has_header(name) ? std::optional(request.get_header_value(name)) : std::nullopt;
    };
    if (std::optional<RequestBody> body = body_of(request, caller_.connection)) {
      reply_ = answer_({request.method, request.path, {request.params.begin(), request.params.end()}, header, *body});
      is_in_step_ = body->is_finished();
    } else {
      reply_ = {400, "text/plain", "a body needs one Content-Length or plain chunks, and no Content-Encoding"};
    }
    response.status = reply_.status;
    response.body = std::move(reply_.body);
    response.set_header("Content-Type", reply_.type);
    if (reply_.stream) response.set_header("Transfer-Encoding", "chunked");
    for (const auto& [name, value] : reply_.headers) response.set_header(name, value);
  }

  Caller& caller_;
  Duration timeout_;
  FunctionRef<WebReply(const WebRequest&)> answer_;
  WebReply reply_;
  std::exception_ptr failure_;
  bool is_in_step_ = false;  // the whole request was read, so its body cannot pass for the next one
};

}  // namespace

void serve_http(Caller& caller, Duration timeout, FunctionRef<WebReply(const WebRequest&)> answer) {
  HttpSession(caller, timeout, answer).run();
}

}  // namespace weir::site_to_site::server
