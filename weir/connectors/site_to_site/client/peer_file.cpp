#include "weir/connectors/site_to_site/client/peer_file.hpp"

#include <mutex>

#include <nlohmann/json.hpp>

namespace weir::site_to_site {
namespace {

constexpr int peer_file_version = 1;
constexpr std::uint64_t largest_peer_file = std::uint64_t{1} << 20U;

/// All that must be the same for a file's peers to be this client's.
nlohmann::json owner_of_file(const ClientOptions& options, Direction direction) {
  return {{"version", peer_file_version},
          {"urls", options.urls},
          {"port", options.port},
          {"direction", direction == Direction::send ? "send" : "receive"},
          {"transport", options.transport == Transport::raw ? "raw" : "http"},
          {"secure", options.tls.has_value()}};
}

std::vector<std::string> addresses_in(const nlohmann::json& list) {
  auto addresses = list.get<std::vector<std::string>>();
  if (addresses.size() > max_peers) throw_permanent("it lists too many peers");
  for (const std::string& text : addresses) {
    const HostPort address = HostPort::parse(excerpt(text), "a peer");
    PeerStatus::checked(address.host, address.port, 0);
  }
  return addresses;
}

KnownPeers parse_peer_file(const std::string& text, const nlohmann::json& owner) try {
  const auto document = nlohmann::json::parse(text);
  if (document.at("version") != peer_file_version) throw_permanent("it has another version of the format");
  for (const auto& [name, value] : owner.items()) {
    if (document.at(name) != value) throw_permanent("it was written with another value for '" + name + "'");
  }
  KnownPeers known{document.at("port_id").get<std::string>(), addresses_in(document.at("peers")),
                   addresses_in(document.at("former_peers"))};
  if (!is_plain_id(known.port_id) || known.peers.empty()) throw_permanent("it is damaged");
  return known;
} catch (const nlohmann::json::exception&) {
  throw_permanent("it is damaged");
}

}  // namespace

PeerFile::PeerFile(const ClientOptions& options, Direction direction, Storage& storage, Monitor monitor)
    : options_(options), direction_(direction), storage_(storage), monitor_(std::move(monitor)) {}

std::optional<KnownPeers> PeerFile::read() {
  const std::string& path = options_.peer_file;
  try {
    const std::optional<FileInfo> file = path.empty() ? std::nullopt : storage_.stat(path);
    if (!file) return std::nullopt;
    if (file->kind != FileInfo::Kind::file || file->size > largest_peer_file) throw_permanent("it is no list of peers");
    stored_ = parse_peer_file(storage_.read_all(path), owner_of_file(options_, direction_));
    return stored_;
  } catch (const Error& error) {
    monitor_.event("the peer file " + path + " is ignored: " + error.what());
    return std::nullopt;
  }
}

void PeerFile::write(const KnownPeers& known) {
  const std::string& path = options_.peer_file;
  if (path.empty() || known == stored_) return;
  nlohmann::json document = owner_of_file(options_, direction_);
  document["port_id"] = known.port_id;
  document["peers"] = known.peers;
  document["former_peers"] = known.former_peers;
  const std::size_t slash = path.rfind('/');
  const std::string folder = slash == std::string::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
  try {
    // Subtasks that share a file would also share its draft.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (const auto file = storage_.stat(path); file && file->kind != FileInfo::Kind::file)
      throw_permanent("it is not a plain file");
    storage_.create_folders(folder);
    storage_.publish(folder, path.substr(slash + 1),
                     document.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
    stored_ = known;
    has_failed_ = false;
  } catch (const Error& error) {
    if (!std::exchange(has_failed_, true)) monitor_.event("the peer file " + path + " is not kept: " + error.what());
  }
}

}  // namespace weir::site_to_site
