#include "weir/node/site_to_site/client_flags.hpp"

#include <cstdlib>
#include <sstream>

#include "weir/connectors/site_to_site/client/transmission.hpp"
#include "weir/core/option_values.hpp"

namespace weir::site_to_site {

void ClientFlags::declare(Parameters& parameters) {
  parameters.text("url", "URL", "NiFi or a Weir job, such as http://127.0.0.1:8080/nifi; commas separate several",
                  urls_);
  parameters.text("--transport", "raw|http", "How the data travels (default raw)", transport_);
  parameters.flag("--compress", "Compress each packet", compresses_);
  parameters.text("--tls-authority", "FILE", "The authority that has signed the servers' certificates", tls_.authority);
  parameters.text("--tls-certificate", "FILE", "The client's certificate", tls_.certificate);
  parameters.text("--tls-key", "FILE", "The key of the client's certificate", tls_.key);
  parameters.text("--proxy", "HOST:PORT", "An HTTP proxy, for discovery and the HTTP transport", proxy_);
  parameters.text("--proxy-user", "NAME", "The proxy's user, whose password is in WEIR_PROXY_PASSWORD", proxy_user_);
  parameters.text("--proxy-password-file", "FILE", "Read the proxy's password from a file", proxy_password_file_);
  parameters.text("--timeout", "TIME", "How long to wait for a peer, and to go on trying (default 30s)", timeout_);
  parameters.text("--batch-count", "N", "End a transaction at this many packets", batch_count_);
  parameters.text("--batch-size", "SIZE", "End a transaction at this size", batch_size_);
  parameters.text("--batch-duration", "TIME", "End a transaction after this time", batch_duration_);
  parameters.text("--transactions", "N", "How many run at a time (default 1); with more, packets overtake each other",
                  transactions_);
  parameters.text("--peer-file", "FILE", "Keep the peer list here, to start while the URL is down", peer_file_);
}

ClientOptions ClientFlags::options(const std::string& port) const {
  ClientOptions options{.port = port, .compresses = compresses_, .proxy = proxy(), .peer_file = peer_file_};
  std::istringstream urls(urls_);
  for (std::string url; std::getline(urls >> std::ws, url, ',');) options.urls.push_back(url);

  const auto read = [](const char* name, const std::string& value, FunctionRef<void()> assign) {
    if (!value.empty()) option::read_value(name, value, assign);
  };
  read("--transport", transport_, [&] {
    options.transport = static_cast<Transport>(option::choice(transport_, {"raw", "http"}));
  });
  read("--timeout", timeout_, [&] { options.timeout = option::duration(timeout_); });
  read("--batch-count", batch_count_, [&] { options.batch.count = option::number(batch_count_, 1, INT32_MAX); });
  read("--batch-size", batch_size_,
       [&] { options.batch.bytes = option::size(batch_size_, 1, options.limits.packet_bytes); });
  read("--batch-duration", batch_duration_, [&] { options.batch.duration = option::duration(batch_duration_); });
  read("--transactions", transactions_, [&] { options.transactions = option::number(transactions_, 1, 64); });

  if (!(tls_.authority + tls_.certificate + tls_.key).empty()) {
    if (tls_.authority.empty() || tls_.certificate.empty() || tls_.key.empty()) {
      throw_usage("mutual TLS needs all of --tls-authority, --tls-certificate and --tls-key");
    }
    options.tls = tls_;
  }
  check(options);
  return options;
}

std::optional<Proxy> ClientFlags::proxy() const {
  if (proxy_.empty()) {
    if (!proxy_user_.empty() || !proxy_password_file_.empty()) throw_usage("the proxy's credentials need --proxy");
    return std::nullopt;
  }
  Proxy proxy{proxy_, proxy_user_};
  if (!proxy_password_file_.empty()) {
    proxy.password = local_storage().read_all(proxy_password_file_);
    proxy.password.erase(proxy.password.find_last_not_of("\r\n") + 1);
  } else if (!proxy_user_.empty()) {
    const char* const password = std::getenv("WEIR_PROXY_PASSWORD");
    if (password == nullptr)
      throw_usage("--proxy-user needs a password in WEIR_PROXY_PASSWORD or --proxy-password-file");
    proxy.password = password;
  }
  return proxy;
}

}  // namespace weir::site_to_site
