#include "weir/connectors/site_to_site/server/served_port.hpp"

#include "weir/connectors/site_to_site/server/port_server.hpp"

namespace weir::site_to_site {
namespace {

/// The servers of this process, by address and node.
struct Registry {
  using Key = std::pair<std::string, std::string>;

  static Registry& instance() {
    static Registry registry;
    return registry;
  }

  std::mutex mutex;
  std::map<Key, std::unique_ptr<server::PortServer>> servers;
};

class Attachment final : public ServedPort {
 public:
  Attachment(const ServerOptions& options, std::shared_ptr<Intake> intake, std::shared_ptr<Supply> supply,
             ServerContext context)
      : key_(options.listen, context.node_host),
        member_(
            std::make_shared<server::Member>(options.port, std::move(intake), std::move(supply), std::move(context))) {
    check(options);
    const std::lock_guard lock(registry_.mutex);
    auto found = registry_.servers.find(key_);
    if (found == registry_.servers.end()) {
      found = registry_.servers.emplace(key_, std::make_unique<server::PortServer>(options, member_)).first;
    } else {
      found->second->site().attach(options, member_);
    }
    server_ = found->second.get();
  }
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;

  ~Attachment() override {
    member_->begin_closing();
    server_->transactions().sweep();
    member_->wait_until_released();
    // The server closes under the lock, so that the next one finds its address free.
    const std::lock_guard lock(registry_.mutex);
    if (!server_->site().detach(member_)) registry_.servers.erase(key_);
  }

 private:
  Registry& registry_ = Registry::instance();
  Registry::Key key_;
  std::shared_ptr<server::Member> member_;
  server::PortServer* server_ = nullptr;
};

}  // namespace

void check(const ServerOptions& options) {
  const HostPort address = HostPort::parse(options.listen, "a site-to-site port's listen");
  if (options.port.empty()) throw_usage("the site-to-site port at " + options.listen + " needs a name");
  const std::string port = "the site-to-site port '" + options.port + "'";
  if (!address.is_loopback() && (!options.tls || options.allowed.empty())) {
    throw_usage(port + " on " + options.listen + " would be open to other hosts, so it needs " +
                (options.tls ? "" : "TLS and ") + "a list of allowed subjects; or listen on 127.0.0.1");
  }
  if (!options.tls && !options.allowed.empty()) {
    throw_usage(port + " has allowed subjects, which only TLS can prove; give it certificates");
  }
  for (const std::string& subject : options.allowed) {
    if (subject.find('=') != std::string::npos) continue;
    throw_usage(port + " allows '" + subject +
                "', which is no certificate's subject; write it like 'CN=nifi-1, OU=NIFI'");
  }
  const std::string& host = options.advertised_host;
  if (!is_ip_address(host) && host.find_first_of("/[] ,:") != std::string::npos) {
    throw_usage(port + " advertises '" + host + "'; give a host's name or address alone");
  }
  if (options.timeout <= Duration{0} || options.timeout > std::chrono::days{1}) {
    throw_usage(port + " needs a timeout from 1ms to 1d");
  }
  if (options.limits.packet_bytes == 0 || options.limits.transaction_bytes == 0) {
    throw_usage(port + " needs size limits above zero");
  }
}

std::unique_ptr<ServedPort> serve_input(const ServerOptions& options, std::shared_ptr<Intake> intake,
                                        ServerContext context) {
  return std::make_unique<Attachment>(options, std::move(intake), nullptr, std::move(context));
}

std::unique_ptr<ServedPort> serve_output(const ServerOptions& options, std::shared_ptr<Supply> supply,
                                         ServerContext context) {
  return std::make_unique<Attachment>(options, nullptr, std::move(supply), std::move(context));
}

}  // namespace weir::site_to_site
