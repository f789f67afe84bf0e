#include "weir/sql/connectors/site_to_site_options.hpp"

#include "weir/core/option_values.hpp"

namespace weir::sql {
namespace {

using site_to_site::ClientOptions;
using site_to_site::ServerOptions;

std::optional<TlsFiles> read_tls(TableOptions& options) {
  if (!options.text("tls.authority") && !options.text("tls.certificate") && !options.text("tls.key")) return {};
  return TlsFiles{options.required("tls.authority"), options.required("tls.certificate"), options.required("tls.key")};
}

template <class Options>
Options read_common(TableOptions& options) {
  Options common;
  common.port = options.required("port");
  common.tls = read_tls(options);
  common.timeout = options.duration("timeout").value_or(common.timeout);
  common.limits.packet_bytes = options.size("max-packet-size").value_or(common.limits.packet_bytes);
  common.limits.transaction_bytes = options.size("max-transaction-size").value_or(common.limits.transaction_bytes);
  return common;
}

ClientOptions read_client(TableOptions& options) {
  auto client = read_common<ClientOptions>(options);
  client.urls = options.list("url", ',');
  client.transport = static_cast<site_to_site::Transport>(options.choice("transport", {"raw", "http"}));
  client.compresses = options.flag("compression");
  if (const std::optional<std::string> proxy = options.text("proxy")) {
    client.proxy = {*proxy, options.text("proxy.user").value_or(""), options.text("proxy.password").value_or("")};
  }
  client.penalty = options.duration("penalty").value_or(client.penalty);
  client.idle_expiration = options.duration("idle-expiration").value_or(client.idle_expiration);
  client.transactions =
      static_cast<std::uint32_t>(options.integer("transactions", 1, 64).value_or(client.transactions));
  client.batch = {static_cast<std::uint32_t>(options.integer("batch.count", 1, INT32_MAX).value_or(0)),
                  options.size("batch.size").value_or(0), options.duration("batch.duration").value_or(Duration{0})};
  client.peer_file = options.text("peer-file").value_or("");
  return client;
}

ServerOptions read_server(TableOptions& options) {
  auto server = read_common<ServerOptions>(options);
  server.listen = options.required("listen");
  server.advertised_host = options.text("advertised-host").value_or("");
  server.allowed = options.list("tls.allowed", ';');
  return server;
}

}  // namespace

site_to_site::Endpoint read_endpoint(TableOptions& options) {
  const bool is_client = options.text("url").has_value();
  if (is_client == options.text("listen").has_value()) {
    throw OptionError(is_client ? "listen" : "connector",
                      "a site-to-site table needs either 'url', to use a remote port, or 'listen', to serve one");
  }
  site_to_site::Endpoint endpoint;
  is_client ? void(endpoint.role = read_client(options)) : void(endpoint.role = read_server(options));
  endpoint.is_sequential = options.flag("in-order");
  endpoint.remembers_uuids_for = options.duration("remember-uuids-for").value_or(endpoint.remembers_uuids_for);
  endpoint.packet_bytes = options.size("packet-size").value_or(endpoint.packet_bytes);
  endpoint.attributes = options.with_prefix("attributes.");
  endpoint.check();
  return endpoint;
}

}  // namespace weir::sql
