#include "weir/connectors/site_to_site/server/http_transactions.hpp"

namespace weir::site_to_site::server {

// Clients extend a transaction every half of its time to live, in whole seconds.
HttpTransactions::HttpTransactions(Site& site)
    : site_(site),
      time_to_live_(std::max(std::chrono::ceil<std::chrono::seconds>(site.settings.timeout), std::chrono::seconds{2})) {
}

std::string HttpTransactions::open(std::shared_ptr<const Port> port, const Caller& caller) {
  auto transaction = std::make_shared<HttpTransaction>();
  transaction->port = std::move(port);
  transaction->subject = caller.subject;
  transaction->caller = caller.address.text();
  std::string id = random_uuid();
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= most_open) throw Refused(Code::destination_full, "too many transactions are open");
  entries_.emplace(id, Entry{std::move(transaction), Instant::clock::now() + time_to_live_});
  return id;
}

HttpTransactions::Entries::iterator HttpTransactions::find(const Key& key) {
  const auto found = entries_.find(key.id);
  if (found == entries_.end() || found->second.transaction->subject != key.subject ||
      found->second.transaction->port->listing.id() != key.port_id) {
    throw UnknownTransaction();
  }
  return found;
}

HttpTransactions::Turn HttpTransactions::take_turn(const Key& key) {
  std::unique_lock lock(mutex_);
  Entry& entry = find(key)->second;
  if (entry.turn != 0) throw Refused(Code::abort, "another request of the transaction is under way");
  const std::uint64_t turn = entry.turn = ++turns_;
  const std::shared_ptr<HttpTransaction> transaction = entry.transaction;
  lock.unlock();
  return {transaction.get(), [this, id = key.id, turn, owner = transaction](HttpTransaction* /*used*/) {
            const std::lock_guard ending(mutex_);
            const auto found = entries_.find(id);
            if (found != entries_.end() && found->second.turn == turn) entries_.erase(found);
          }};
}

void HttpTransactions::keep(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  found->second.turn = 0;
  found->second.expiry = Instant::clock::now() + time_to_live_;
}

void HttpTransactions::extend(const Key& key) {
  const std::lock_guard lock(mutex_);
  find(key)->second.expiry = Instant::clock::now() + time_to_live_;
}

void HttpTransactions::cancel(const Key& key, const std::string& cause) {
  std::unique_lock lock(mutex_);
  const Entry entry = std::move(entries_.extract(find(key)).mapped());
  lock.unlock();
  entry.transaction->cancellation.request_stop();
  // A request that is under way fails, and reports that.
  if (entry.turn == 0) site_.report_failure(*entry.transaction->port, entry.transaction->caller, cause);
}

void HttpTransactions::sweep() {
  const Instant now = Instant::clock::now();
  std::vector<Entry> ended;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [&](const auto& item) {
      const Entry& entry = item.second;
      if (entry.turn != 0) return false;
      const std::optional<Departure>& departure = entry.transaction->departure;
      const bool ends = entry.expiry < now || (departure && departure->closing().stop_requested());
      if (ends) ended.push_back(entry);
      return ends;
    });
  }
  for (const Entry& entry : ended) {
    if (entry.expiry >= now || entry.transaction->crc.empty()) continue;
    site_.report_failure(*entry.transaction->port, entry.transaction->caller,
                         "it was not confirmed within " + format_duration(time_to_live_));
  }
}

}  // namespace weir::site_to_site::server
