// What one server has to offer, on either transport: its ports, and those of its siblings on the job's other nodes.
#pragma once

#include <map>
#include <mutex>

#include "weir/connectors/site_to_site/server/handshake.hpp"
#include "weir/connectors/site_to_site/server/memory_budget.hpp"
#include "weir/connectors/site_to_site/server/port.hpp"
#include "weir/core/address.hpp"

namespace weir::site_to_site::server {

/// Where a server is.
struct Endpoint {
  std::string host;  // empty: under whatever name the client has reached it
  std::uint16_t port = 0;
  std::string held;  // the configured address, if this server has it and not merely a free port
};
WEIR_RECORD(Endpoint, host, port, held)

/// What a server posts on the job's board.
struct Notice {
  std::string server;  // a random id
  Endpoint endpoint;
  std::vector<Listing> ports;
  std::uint64_t backlog = 0;
};
WEIR_RECORD(Notice, server, endpoint, ports, backlog)

struct PeerLoad {
  HostPort address;
  std::int32_t backlog;
};

/// Any thread may use it.
class Site {
 public:
  /// Until `time_to_settle` has passed, answers that depend on knowing all ports wait.
  Site(const ServerOptions& options, Duration time_to_settle, std::stop_token stop);

  /// Throws a usage error if the options contradict those of another member.
  void attach(const ServerOptions& options, const std::shared_ptr<Member>& member);
  /// Returns whether any member is left.
  bool detach(const std::shared_ptr<Member>& member);

  /// Posts what has changed, and reads the siblings' posts.
  void exchange_news(const Endpoint& endpoint);
  bool sibling_holds(const std::string& address) const;

  /// Throws Refused for a port that is unknown or not for `subject`, and Closing.
  std::shared_ptr<const Port> port(const std::string& id, const std::string& subject) const;
  /// The ports of all nodes that `subject` may use. Throws Refused if there is none.
  std::vector<Listing> listings(const std::string& subject) const;
  /// This server first. Throws as listings() does.
  std::vector<PeerLoad> peers(const std::string& subject, const std::string& dialled_host) const;
  bool is_full(const Port& port) const { return port.is_full() || memory.is_tight(); }

  /// An event, unless there have been many of late. `text` may hold what a stranger has sent.
  void report(std::string text, const Port* port = nullptr);
  void report_failure(const Port& port, const std::string& caller, const std::string& cause);
  void fail(const Error& error) const;

  const ServerOptions settings;  // those that all ports share are valid
  MemoryBudget memory;

 private:
  void wait_until_settled() const;
  std::shared_ptr<const Port> find(const std::string& id) const;
  // These two need the lock.
  std::uint64_t backlog() const;
  const Monitor* board() const { return members_.empty() ? nullptr : &members_.front()->context.monitor; }

  const std::string id_ = random_uuid();
  const std::string topic_;
  const Instant settled_at_;
  const std::stop_token stop_;

  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Member>> members_;              // the first one posts for all
  std::map<std::string, std::shared_ptr<const Port>> ports_;  // by id; one that has closed stays, with no members
  Endpoint endpoint_;
  std::string posted_;
  std::vector<Notice> siblings_;
  Instant next_report_at_;  // if reports came evenly
  std::uint64_t unreported_ = 0;
};

}  // namespace weir::site_to_site::server
