#include "weir/connectors/site_to_site/server/http_documents.hpp"

#include <nlohmann/json.hpp>

namespace weir::site_to_site::server {
namespace {

using Json = nlohmann::ordered_json;

std::string document_text(const Json& document) {
  return document.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string controller_document(const ServerOptions& settings, const std::vector<Listing>& listings,
                                std::uint16_t port) {
  Json inputs = Json::array();
  Json outputs = Json::array();
  for (const Listing& listing : listings) {
    (listing.is_input ? inputs : outputs)
        .push_back({{"id", listing.id()}, {"name", listing.name}, {"comments", ""}, {"state", "RUNNING"}});
  }
  const std::string id = uuid_of(settings.listen);
  return document_text({{"controller",
                         {{"id", id},
                          {"instanceId", id},
                          {"name", "Weir"},
                          {"comments", ""},
                          {"remoteSiteListeningPort", port},
                          {"remoteSiteHttpListeningPort", port},
                          {"siteToSiteSecure", settings.tls.has_value()},
                          {"inputPortCount", inputs.size()},
                          {"outputPortCount", outputs.size()},
                          {"runningCount", listings.size()},
                          {"stoppedCount", 0},
                          {"invalidCount", 0},
                          {"disabledCount", 0},
                          {"inputPorts", inputs},
                          {"outputPorts", outputs}}}});
}

std::string peers_document(const std::vector<PeerLoad>& peers, bool is_secure) {
  Json list = Json::array();
  for (const auto& [address, backlog] : peers) {
    list.push_back(
        {{"hostname", address.host}, {"port", address.port}, {"secure", is_secure}, {"flowFileCount", backlog}});
  }
  return document_text({{"peers", list}});
}

// NiFi 1 takes a result with any other field for an abort.
std::string result_document(Code code, std::size_t packets, const std::string& message) {
  return document_text({{"flowFileSent", packets}, {"responseCode", static_cast<int>(code)}, {"message", message}});
}

}  // namespace weir::site_to_site::server
