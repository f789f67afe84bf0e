#include "weir/connectors/site_to_site/server/site.hpp"

#include <algorithm>

#include "weir/core/backoff.hpp"
#include "weir/core/encoding.hpp"

namespace weir::site_to_site::server {
namespace {

constexpr std::chrono::seconds time_between_reports{5};
constexpr int reports_in_a_burst = 20;
constexpr std::size_t longest_report = 600;

/// The name of an option of the whole server in which the two differ, or nothing.
std::string_view server_difference(const ServerOptions& one, const ServerOptions& other) {
  if (to_bytes(one.tls) != to_bytes(other.tls)) return "TLS files";
  if (one.advertised_host != other.advertised_host) return "advertised host";
  return one.timeout != other.timeout ? "timeout" : "";
}

bool has_options(const Port& port, const ServerOptions& options) {
  return port.listing.allowed == options.allowed && port.limits.packet_bytes == options.limits.packet_bytes &&
         port.limits.transaction_bytes == options.limits.transaction_bytes;
}

std::string one_short_line(std::string text) {
  if (text.size() > longest_report) {
    std::size_t end = longest_report;
    while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
    text.replace(end, std::string::npos, "...");
  }
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return text;
}

}  // namespace

Site::Site(const ServerOptions& options, Duration time_to_settle, std::stop_token stop)
    : settings(options),
      topic_("site-to-site " + options.listen),
      settled_at_(Instant::clock::now() + time_to_settle),
      stop_(std::move(stop)) {}

void Site::attach(const ServerOptions& options, const std::shared_ptr<Member>& member) {
  if (const std::string_view option = server_difference(settings, options); !option.empty()) {
    throw_usage("the site-to-site ports '" + settings.port + "' and '" + options.port + "' share " + options.listen +
                ", so they need the same " + std::string(option) + "; or give them different addresses");
  }
  Port next{{member->intake != nullptr, options.port, options.allowed}, options.limits};
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const Port>& current = ports_[next.listing.id()];
  if (current) next.members = current->members;
  if (!next.members.empty() && !has_options(*current, options)) {
    throw_usage("the " + next.listing.title() + " at " + options.listen +
                " is served twice, with different allowed subjects or limits; make them equal, or rename one");
  }
  next.members.push_back(member);
  current = std::make_shared<const Port>(std::move(next));
  members_.push_back(member);
  if (member->intake) memory.allow_for(options.limits.transaction_bytes);
}

bool Site::detach(const std::shared_ptr<Member>& member) {
  const std::lock_guard lock(mutex_);
  for (auto& [id, port] : ports_) {
    Port next = *port;
    if (std::erase(next.members, member) > 0) port = std::make_shared<const Port>(std::move(next));
  }
  if (member == members_.front() && !std::exchange(posted_, {}).empty()) board()->post(topic_, {});
  std::erase(members_, member);
  member->backlog_gauge.set(0);
  return !members_.empty();
}

std::uint64_t Site::backlog() const {
  std::uint64_t total = 0;
  for (const std::shared_ptr<Member>& member : members_) {
    const std::uint64_t own = member->backlog();
    member->backlog_gauge.set(static_cast<double>(own));
    total += own;
  }
  return total;
}

void Site::exchange_news(const Endpoint& endpoint) {
  const std::lock_guard lock(mutex_);
  endpoint_ = endpoint;
  if (board() == nullptr) return;
  Notice own{.server = id_, .endpoint = endpoint, .backlog = backlog()};
  for (const auto& [id, port] : ports_) {
    if (!port->members.empty()) own.ports.push_back(port->listing);
  }
  if (std::string text = to_bytes(own); text != posted_) board()->post(topic_, posted_ = std::move(text));

  siblings_.clear();
  for (const std::string& post : board()->posts(topic_)) {
    if (post.empty()) continue;
    if (auto notice = from_bytes<Notice>(post); notice.server != id_) siblings_.push_back(std::move(notice));
  }
}

bool Site::sibling_holds(const std::string& address) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(siblings_, [&](const Notice& sibling) { return sibling.endpoint.held == address; });
}

void Site::wait_until_settled() const {
  const auto left = std::chrono::ceil<Duration>(settled_at_ - Instant::clock::now());
  if (left.count() > 0 && !pause_for(left, stop_)) throw Closing();
}

std::shared_ptr<const Port> Site::find(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto own = ports_.find(id);
  if (own != ports_.end() && !own->second->members.empty()) return own->second;
  for (const Notice& sibling : siblings_) {
    const auto listing = std::ranges::find(sibling.ports, id, &Listing::id);
    if (listing != sibling.ports.end()) return std::make_shared<const Port>(Port{*listing});
  }
  if (own != ports_.end() || members_.empty()) throw Closing();
  return nullptr;
}

std::shared_ptr<const Port> Site::port(const std::string& id, const std::string& subject) const {
  std::shared_ptr<const Port> found = find(id);
  if (!found) {
    wait_until_settled();
    found = find(id);
  }
  if (!found) throw Refused(Code::unknown_port, "no port has the id " + id);
  if (!found->listing.admits(subject)) {
    throw Refused(Code::unauthorized, "'" + subject + "' is not among the allowed subjects of the port " + id);
  }
  return found;
}

std::vector<Listing> Site::listings(const std::string& subject) const {
  wait_until_settled();
  const std::lock_guard lock(mutex_);
  if (members_.empty()) throw Closing();
  std::map<std::string, const Listing*> all;
  for (const auto& [id, port] : ports_) all.emplace(id, &port->listing);
  for (const Notice& sibling : siblings_) {
    for (const Listing& listing : sibling.ports) all.emplace(listing.id(), &listing);
  }
  std::vector<Listing> usable;
  for (const auto& [id, listing] : all) {
    if (listing->admits(subject)) usable.push_back(*listing);
  }
  if (usable.empty()) throw Refused(Code::unauthorized, "'" + subject + "' is not among any port's allowed subjects");
  return usable;
}

std::vector<PeerLoad> Site::peers(const std::string& subject, const std::string& dialled_host) const {
  listings(subject);
  std::vector<PeerLoad> peers;
  const auto add = [&](const Endpoint& endpoint, std::uint64_t backlog) {
    const HostPort address{endpoint.host.empty() ? dialled_host : endpoint.host, endpoint.port};
    if (std::ranges::any_of(peers, [&](const PeerLoad& peer) { return peer.address.text() == address.text(); })) return;
    peers.push_back({address, static_cast<std::int32_t>(std::min<std::uint64_t>(backlog, INT32_MAX))});
  };
  const std::lock_guard lock(mutex_);
  add(endpoint_, backlog());
  for (const Notice& sibling : siblings_) add(sibling.endpoint, sibling.backlog);
  return peers;
}

void Site::report(std::string text, const Port* port) {
  const Instant now = Instant::clock::now();
  const std::lock_guard lock(mutex_);
  if (board() == nullptr) return;
  if (next_report_at_ >= now + (reports_in_a_burst - 1) * time_between_reports) {
    ++unreported_;
    return;
  }
  next_report_at_ = std::max(next_report_at_, now) + time_between_reports;
  text = one_short_line(std::move(text));
  if (unreported_ > 0) text += " (after " + format_count(std::exchange(unreported_, 0), "unreported event") + ")";
  (port != nullptr && !port->members.empty() ? port->members.front()->context.monitor : *board()).event(text);
}

void Site::report_failure(const Port& port, const std::string& caller, const std::string& cause) {
  if (!port.members.empty()) port.members.front()->failures.add();
  report("a transaction of " + caller + " with the " + port.listing.title() + " failed: " + cause, &port);
}

void Site::fail(const Error& error) const {
  std::unique_lock lock(mutex_);
  const Member::Hold member = members_.empty() ? nullptr : members_.front()->hold();
  lock.unlock();
  if (member) member->context.fail(error);
}

}  // namespace weir::site_to_site::server
