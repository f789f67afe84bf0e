#include "weir/connectors/site_to_site/endpoint.hpp"

#include "weir/connectors/site_to_site/client/transmission.hpp"
#include "weir/connectors/site_to_site/server/served_port.hpp"
#include "weir/core/encoding.hpp"
#include "weir/core/text.hpp"

namespace weir::site_to_site {

void Endpoint::check() const {
  std::visit([](const auto& options) { site_to_site::check(options); }, role);
  if (remembers_uuids_for <= Duration::zero()) throw_usage("the time for which uuids are kept must be above zero");
}

std::string Endpoint::name() const {
  const std::string port = std::visit([](const auto& options) { return options.port; }, role);
  return (std::holds_alternative<ClientOptions>(role) ? "remote port " : "port ") + port;
}

std::optional<ClientOptions> Endpoint::client(const Settings& settings) const {
  if (!std::holds_alternative<ClientOptions>(role)) return std::nullopt;
  ClientOptions options = std::get<ClientOptions>(role);
  if (is_sequential) options.transactions = 1;
  if (options.peer_file.empty()) {
    const std::string remote = join(options.urls) + " " + options.port;
    const auto transport = static_cast<std::uint64_t>(options.transport);
    options.peer_file = settings.checkpoint_folder + "/peers/" + format_id(checksum(remote, transport));
  }
  return options;
}

}  // namespace weir::site_to_site
