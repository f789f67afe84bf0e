#include "weir/connectors/site_to_site/client/route.hpp"

#include <algorithm>
#include <cctype>

#include "weir/connectors/site_to_site/client/transmission.hpp"

namespace weir::site_to_site {
namespace {

bool is_word(std::string_view text, std::string_view signs) {
  constexpr std::size_t longest = 255;
  return !text.empty() && text.size() <= longest && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || signs.find(letter) != std::string_view::npos;
  });
}

bool is_host(std::string_view text) { return is_word(text, "-_.:"); }

}  // namespace

Url Url::parse(std::string_view text) {
  // The text is not quoted if it may hold a password.
  if (text.find('@') != std::string_view::npos) throw_usage("a site-to-site URL takes no user; use a certificate");
  const std::string wrong = "'" + excerpt(text) + "' is not a site-to-site URL such as http://127.0.0.1:8080/nifi";
  Url url{.is_secure = text.starts_with("https://")};
  if (!url.is_secure && !text.starts_with("http://")) throw_usage(wrong);
  text.remove_prefix(text.find("//") + 2);

  const std::string_view authority(text.substr(0, text.find('/')));
  std::string_view path = text.substr(authority.size());
  url.address = HostPort::parse(authority, url.is_secure ? 443 : 80, "after its scheme, a site-to-site URL");
  if (!is_host(url.address.host) || url.address.port == 0 || !(path.empty() || is_word(path, "/-_.~%")))
    throw_usage(wrong);

  if (path.ends_with('/')) path.remove_suffix(1);
  if (path.ends_with("/nifi") || path.ends_with(api_path)) path = path.substr(0, path.rfind('/'));
  url.api = std::string(path) + api_path;
  return url;
}

std::string Url::text() const { return (is_secure ? "https://" : "http://") + address.text() + api; }

void check(const ClientOptions& options) {
  constexpr std::uint32_t most_transactions = 64;
  if (options.urls.empty()) throw_usage("give the URL of a site-to-site server, such as http://127.0.0.1:8080/nifi");
  for (const std::string& text : options.urls) {
    const Url url = Url::parse(text);
    if (url.is_secure && !options.tls) {
      throw_usage(text + " needs mutual TLS; give the authority's certificate, and the client's certificate and key");
    }
    if (!url.is_secure && options.tls) throw_usage("files for TLS are given, but " + text + " is plain; use https");
  }
  if (options.port.empty()) throw_usage("give the name or the id of the remote port");
  if (options.proxy) {
    if (options.proxy->address.find('@') != std::string::npos)
      throw_usage("give the proxy's user apart from its address");
    HostPort::parse(options.proxy->address, "the proxy's address");
    if (options.proxy->user.find(':') != std::string::npos) throw_usage("the proxy's user cannot have a ':'");
    if (options.proxy->user.empty() && !options.proxy->password.empty())
      throw_usage("the proxy's password needs a user");
  }
  if (options.transactions < 1 || options.transactions > most_transactions) {
    throw_usage("a site-to-site client runs from 1 to " + std::to_string(most_transactions) +
                " transactions at a time");
  }
  // NiFi reads the timeout and the count as 32-bit integers.
  for (const Duration period : {options.timeout, options.refresh_interval, options.idle_expiration}) {
    if (period <= Duration::zero() || period > std::chrono::days{24}) {
      throw_usage("a site-to-site timeout or interval must be from 1ms to 24d, not " + format_duration(period));
    }
  }
  if (options.batch.count > INT32_MAX) throw_usage("a site-to-site batch holds at most 2,147,483,647 packets");
}

Route::Route(ClientOptions chosen, Environment& world, std::stop_token stop_token)
    : options(std::move(chosen)), environment(world), stop(std::move(stop_token)) {
  check(options);
  if (options.tls) tls = client_tls(*options.tls);
}

PeerStatus PeerStatus::checked(std::string host, std::int64_t port, std::int64_t backlog) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!is_host(host) || port < 1 || port > UINT16_MAX) {
    throw_failure("the peer list names '" + excerpt(host) + ":" + std::to_string(port) +
                  "', which is no host and port");
  }
  return {{std::move(host), static_cast<std::uint16_t>(port)},
          static_cast<std::uint64_t>(std::max<std::int64_t>(backlog, 0))};
}

void throw_response(const std::string& peer, const Response& response) {
  using enum Rejection::Cause;
  const std::string answer = " (" + excerpt(describe(response)) + ")";
  switch (response.code) {
    case Code::unknown_port:
      throw Rejection(unknown_port,
                      peer + " does not know the port" + answer + "; check that it runs the port's flow or job");
    case Code::port_not_in_valid_state:
      throw Rejection(other, "the port is not running at " + peer + answer + "; start it");
    case Code::destination_full: throw Rejection(full, "the port is full at " + peer);
    case Code::unauthorized:
      throw Rejection(other, peer + " does not let this client in" + answer +
                                 "; add the subject of its certificate to those who may use site-to-site and the port");
    case Code::unknown_property_name:
    case Code::illegal_property_value:
    case Code::missing_property:
      throw Rejection(other,
                      peer + " refuses the client's settings" + answer + "; check the batch limits and the timeout");
    case Code::bad_checksum: throw_failure("the data was damaged on its way to or from " + peer + answer);
    default: throw_failure(peer + " broke the exchange off" + answer);
  }
}

void throw_failure(const std::string& message) { throw Error(ErrorKind::transient, message); }

void noting_tls_refusals(FunctionRef<void()> work) {
  try {
    work();
  } catch (const Rejection&) {
    throw;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::permanent) throw Rejection(Rejection::Cause::tls, error.what());
    throw;
  }
}

bool is_plain_id(std::string_view text) { return is_word(text, "-_"); }

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string line(text.substr(0, longest));
  std::ranges::replace_if(
      line, [](unsigned char letter) { return std::isspace(letter) != 0; }, ' ');
  std::ranges::replace_if(
      line, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text.size() > longest ? line + "..." : line;
}

}  // namespace weir::site_to_site
