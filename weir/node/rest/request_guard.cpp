#include "weir/node/rest/request_guard.hpp"

#include <charconv>

#include <openssl/crypto.h>
#include <strings.h>

#include "weir/core/text.hpp"
#include "weir/node/rest/dashboard.hpp"
#include "weir/node/rest/reply_json.hpp"
#include "weir/version.hpp"

namespace weir {
namespace {

constexpr std::size_t max_url_path_bytes = 512;

bool bears(const std::string& token, const std::string& authorization) {
  constexpr std::string_view scheme = "Bearer ";
  return authorization.size() == scheme.size() + token.size() &&
         ::strncasecmp(authorization.c_str(), scheme.data(), scheme.size()) == 0 &&
         CRYPTO_memcmp(authorization.data() + scheme.size(), token.data(), token.size()) == 0;
}

/// A page whose DNS name has been rebound to a loopback address still sends that name.
bool names_this_server(const RestSettings& settings, const std::string& host) {
  try {
    const HostPort address = HostPort::parse(host, 80, "Host");
    return address.is_loopback() || address.host == settings.advertised.host;
  } catch (const Error&) {
    return false;
  }
}

bool is_probe(const HttpRequest& request) {
  return request.method == "GET" && (request.path == "/health" || request.path == "/ready");
}

/// A browser sends at least one of these headers with all that a page can change or read. "none" is an address that
/// the user typed, and another port of this host is only "same-site".
bool is_from_foreign_page(const RestSettings& settings, HeaderLookup header) {
  const std::string own_origin = (settings.tls ? "https://" : "http://") + header("Host").value_or("");
  const std::string site = header("Sec-Fetch-Site").value_or("none");
  return header("Origin").value_or(own_origin) != own_origin || (site != "none" && site != "same-origin");
}

std::optional<HttpReply> refusal_of_sender(const RestSettings& settings, const HttpRequest& request,
                                           HeaderLookup header) {
  // Any page may link to the dashboard.
  const bool is_open = is_open_to_all(request);
  if (!is_open && is_from_foreign_page(settings, header)) {
    return error_reply(403, "no other web page than the dashboard may use this API");
  }
  if (settings.token.empty()) {
    if (is_probe(request) || names_this_server(settings, header("Host").value_or(""))) return {};
    return error_reply(403, "the Host header must name a loopback address or the advertised one");
  }
  if (is_open || bears(settings.token, header("Authorization").value_or(""))) return {};
  HttpReply reply = error_reply(401,
                                "the cluster's token is missing or wrong; give its folder with --certificates, or "
                                "send it as 'Authorization: Bearer TOKEN'");
  reply.headers["WWW-Authenticate"] = "Bearer";
  return reply;
}

std::optional<HttpReply> refusal_of_body(const std::string& path, HeaderLookup header) {
  if (header("Transfer-Encoding")) return error_reply(411, "a body needs a Content-Length, and cannot be chunked");
  if (header("Content-Encoding")) return error_reply(415, "a body cannot be compressed");
  const std::string text = header("Content-Length").value_or("0");
  std::uint64_t length = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), length);
  if (error != std::errc{} || end != text.data() + text.size()) return error_reply(400, "Content-Length is no number");
  const bool has_library = path.ends_with("/jobs") || path.ends_with("/upgrade");
  const std::size_t limit = has_library ? max_library_bytes + max_job_part_bytes : max_body_bytes;
  if (length > limit) return error_reply(413, "the body of this request may have at most " + format_bytes(limit));
  return {};
}

}  // namespace

bool is_open_to_all(const HttpRequest& request) {
  return is_probe(request) || (request.method == "GET" && is_dashboard_file(request.path));
}

std::optional<HttpReply> refusal_of(const RestSettings& settings, const HttpRequest& request, HeaderLookup header) {
  if (auto refusal = refusal_of_sender(settings, request, header)) return refusal;
  if (request.path.size() > max_url_path_bytes) return error_reply(414, "the path is too long");
  if (const std::string client = header(version_header).value_or(version); client != version) {
    return error_reply(400, "the client is Weir " + client + " and the cluster is Weir " + version +
                                "; use the same version for both");
  }
  return refusal_of_body(request.path, header);
}

}  // namespace weir
