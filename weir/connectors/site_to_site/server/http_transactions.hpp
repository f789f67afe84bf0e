// The open transactions of the HTTP transport, whose requests may come on different connections.
#pragma once

#include <map>
#include <mutex>

#include "weir/connectors/site_to_site/server/transfers.hpp"

namespace weir::site_to_site::server {

/// Destroying it rolls it back. Only the request whose turn it is may use its packets.
struct HttpTransaction {
  std::shared_ptr<const Port> port;
  std::string subject;
  std::string caller;  // for reports

  std::optional<Arrival> arrival;
  std::optional<Departure> departure;
  std::string crc;  // empty until the packets have travelled
  std::stop_source cancellation;
};

/// Any thread may use it. All that take an id throw UnknownTransaction, also for that of another port or caller.
class HttpTransactions {
 public:
  static constexpr std::size_t most_open = 1024;

  struct Key {
    std::string id;
    std::string port_id;
    std::string subject;
  };
  /// One request's exclusive use of a transaction, which does not expire meanwhile. When the last copy is destroyed,
  /// the transaction ends, unless keep() was called.
  using Turn = std::shared_ptr<HttpTransaction>;

  explicit HttpTransactions(Site& site);

  std::chrono::seconds time_to_live() const { return time_to_live_; }

  /// Returns its id. Throws Refused if too many are open.
  std::string open(std::shared_ptr<const Port> port, const Caller& caller);
  /// Throws Refused if another request has the turn.
  Turn take_turn(const Key& key);
  /// Ends a turn, after which its holder may only destroy it.
  void keep(const std::string& id);
  void extend(const Key& key);
  void cancel(const Key& key, const std::string& cause);
  /// Rolls back those that have expired, and those whose supply is closing.
  void sweep();

 private:
  struct Entry {
    std::shared_ptr<HttpTransaction> transaction;
    Instant expiry;
    std::uint64_t turn = 0;  // which one is under way, if any
  };
  using Entries = std::map<std::string, Entry>;

  Entries::iterator find(const Key& key);

  Site& site_;
  std::chrono::seconds time_to_live_;
  std::mutex mutex_;
  Entries entries_;
  std::uint64_t turns_ = 0;
};

struct UnknownTransaction : Refused {
  UnknownTransaction() : Refused(Code::abort, "the transaction is unknown, or has expired") {}
};

}  // namespace weir::site_to_site::server
