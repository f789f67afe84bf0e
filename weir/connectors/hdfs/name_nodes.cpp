#include "weir/connectors/hdfs/name_nodes.hpp"

#include "weir/connectors/remote/http.hpp"
#include "weir/core/address.hpp"
#include "weir/core/error.hpp"
#include "weir/core/path.hpp"
#include "weir/core/text.hpp"

namespace weir::hdfs {
namespace {

constexpr std::uint16_t usual_rpc_port = 8020;
constexpr std::uint16_t usual_http_port = 9870;
constexpr std::uint16_t usual_https_port = 9871;
constexpr const char* rpc_property = "dfs.namenode.rpc-address";

HostPort with_port(std::string_view server, std::uint16_t usual) {
  return HostPort::parse(server, usual, "the address of a NameNode");
}

class NameNodeFinder {
 public:
  NameNodeFinder(const HadoopConfiguration& hadoop, bool is_secure) : hadoop_(hadoop), is_secure_(is_secure) {}

  std::string at_web_address(std::string_view server) const {
    return (is_secure_ ? "https://" : "http://") + with_port(server, usual_port()).text();
  }

  /// Nothing if it is not the name of a service.
  std::vector<std::string> of_service(const std::string& service) const {
    std::vector<std::string> found;
    for (const std::string& node : split_list(hadoop_.get("dfs.ha.namenodes." + service), ',')) {
      found.push_back(of_properties("." + service + "." + node));
    }
    if (found.empty() && !hadoop_.get(rpc_property + ("." + service)).empty()) return {of_properties("." + service)};
    return found;
  }

  std::string at_rpc_address(std::string_view server) const {
    const HostPort rpc = with_port(server, usual_rpc_port);
    const auto is_it = [&](std::string_view other) {
      if (other.empty()) return false;
      const HostPort address = with_port(other, usual_rpc_port);
      return address.host == rpc.host && (address.port == rpc.port || !HostPort::has_port(server));
    };
    for (const auto& [suffix, address] : hadoop_.starting_with(rpc_property)) {
      if (is_it(address)) return of_properties(suffix, rpc.host);
    }
    const std::string default_files = hadoop_.get("fs.defaultFS");
    if (scheme_of(default_files) == "hdfs" && is_it(remote::server_of(default_files)))
      return of_properties("", rpc.host);
    return at_web_address(HostPort{rpc.host, usual_port()}.text());
  }

 private:
  std::uint16_t usual_port() const { return is_secure_ ? usual_https_port : usual_http_port; }

  /// Of the NameNode whose properties end in `suffix`.
  std::string of_properties(const std::string& suffix, const std::string& rpc_host = {}) const {
    const std::string property = is_secure_ ? "dfs.namenode.https-address" : "dfs.namenode.http-address";
    std::string text = hadoop_.get(property + suffix);
    const bool is_its_own = !text.empty();
    if (!is_its_own) text = hadoop_.get(property);
    HostPort address = with_port(text.empty() ? "0.0.0.0" : text, usual_port());
    if (!is_its_own || address.is_wildcard()) {
      const std::string rpc = rpc_host.empty() ? hadoop_.get(rpc_property + suffix) : "";
      if (rpc_host.empty() && rpc.empty()) throw_usage("Hadoop's configuration lacks " + property + suffix);
      address.host = rpc.empty() ? rpc_host : with_port(rpc, usual_rpc_port).host;
    }
    return at_web_address(address.text());
  }

  const HadoopConfiguration& hadoop_;
  bool is_secure_;
};

std::vector<std::string> listed_name_nodes(const std::string& addresses, const HadoopConfiguration& hadoop) {
  std::vector<std::string> found;
  for (const std::string& address : split_list(addresses, ',')) {
    const std::string_view scheme = scheme_of(address);
    if (!scheme.empty() && scheme != "http" && scheme != "https") {
      throw_usage("hdfs.http-address takes HOST:PORT or https://HOST:PORT, not " + std::string(scheme) + "://");
    }
    found.push_back(NameNodeFinder(hadoop, scheme == "https").at_web_address(remote::server_of(address)));
  }
  return found;
}

}  // namespace

std::vector<std::string> find_name_nodes(std::string_view root, const std::string& http_addresses,
                                         const HadoopConfiguration& hadoop) {
  std::string_view scheme = scheme_of(root);
  if (scheme == "hdfs") {
    if (auto listed = listed_name_nodes(http_addresses, hadoop); !listed.empty()) return listed;
  }
  std::string server(remote::server_of(root));
  const std::string default_files = hadoop.get("fs.defaultFS");
  if (server.empty()) {
    server = remote::server_of(default_files);
    if (scheme != "hdfs" || !scheme_of(default_files).ends_with("hdfs") || server.empty()) {
      throw_usage(std::string(root) +
                  "/ names no NameNode; write hdfs://HOST/, set hdfs.http-address, or set "
                  "HADOOP_CONF_DIR to a folder whose core-site.xml has an HDFS as fs.defaultFS");
    }
    scheme = scheme_of(default_files);
  }
  const bool is_rpc = scheme == "hdfs";
  const NameNodeFinder finder(hadoop, is_rpc ? hadoop.get("dfs.http.policy") == "HTTPS_ONLY" : scheme == "swebhdfs");
  if (auto nodes = finder.of_service(server); !nodes.empty()) return nodes;
  return {is_rpc ? finder.at_rpc_address(server) : finder.at_web_address(server)};
}

}  // namespace weir::hdfs
