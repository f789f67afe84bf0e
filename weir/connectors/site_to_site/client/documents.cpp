#include "weir/connectors/site_to_site/client/documents.hpp"

#include <nlohmann/json.hpp>

namespace weir::site_to_site {
namespace {

using nlohmann::json;

/// `read` must copy no JSON value: a copy recurses, and the remote chooses the depth.
template <class Read>
auto read_document(std::string_view text, const Read& read) -> decltype(read(json())) {
  try {
    return read(json::parse(text));
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

/// Zero if it is absent or not a whole number.
std::int64_t integer_in(const json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_number_integer() ? found->get<std::int64_t>() : 0;
}

std::uint16_t listening_port(const json& controller, const char* name) {
  const std::int64_t port = integer_in(controller, name);
  return port > 0 && port <= UINT16_MAX ? static_cast<std::uint16_t>(port) : 0;
}

}  // namespace

std::optional<Site> parse_site(std::string_view text) {
  return read_document(text, [](const json& document) -> std::optional<Site> {
    const json& controller = document.at("controller");
    Site site{listening_port(controller, "remoteSiteListeningPort"),
              listening_port(controller, "remoteSiteHttpListeningPort"), controller.at("siteToSiteSecure").get<bool>()};
    for (const Direction direction : {Direction::send, Direction::receive}) {
      for (const json& port : controller.at(direction == Direction::send ? "inputPorts" : "outputPorts")) {
        site.ports.push_back({{direction, port.at("id").get<std::string>()}, port.at("name").get<std::string>()});
        if (!is_plain_id(site.ports.back().port.id)) return std::nullopt;
      }
    }
    return site;
  });
}

std::optional<Response> parse_result(std::string_view text) {
  return read_document(text, [](const json& result) -> std::optional<Response> {
    const std::int64_t code = integer_in(result, "responseCode");
    if (code < 1 || code > UINT8_MAX) return std::nullopt;
    const auto message = result.find("message");
    return Response{static_cast<Code>(code),
                    message != result.end() && message->is_string() ? message->get<std::string>() : ""};
  });
}

std::optional<std::vector<PeerStatus>> parse_peers(std::string_view text, bool is_secure) {
  return read_document(text, [&](const json& document) -> std::optional<std::vector<PeerStatus>> {
    const json& listed = document.at("peers");
    if (listed.size() > max_peers) return std::nullopt;
    std::vector<PeerStatus> peers;
    for (const json& peer : listed) {
      if (peer.at("secure").get<bool>() != is_secure) continue;
      peers.push_back(PeerStatus::checked(peer.at("hostname").get<std::string>(), integer_in(peer, "port"),
                                          integer_in(peer, "flowFileCount")));
    }
    return peers;
  });
}

}  // namespace weir::site_to_site
