// A port of this process, and the subtasks that serve it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/connectors/site_to_site/server/served_port.hpp"

namespace weir::site_to_site::server {

/// Always the same for the same name.
std::string uuid_of(std::string_view name);
std::string random_uuid();

/// What all nodes know of a port.
struct Listing {
  bool is_input = false;
  std::string name;
  std::vector<std::string> allowed;

  /// The same on every node and in every run. Clients store it, so it must never change.
  std::string id() const;
  bool admits(const std::string& subject) const;
  /// "input port 'orders'".
  std::string title() const;
};
WEIR_RECORD(Listing, is_input, name, allowed)

/// One subtask's queue. Any thread may use it.
class Member : public std::enable_shared_from_this<Member> {
 public:
  /// Keeps close() waiting.
  using Hold = std::shared_ptr<Member>;

  /// One of the two queues is null.
  Member(const std::string& port, std::shared_ptr<Intake> input, std::shared_ptr<Supply> output, ServerContext outside);

  /// Null once it is closing.
  Hold hold();
  /// Tells those who hold it to let go.
  void begin_closing();
  void wait_until_released();
  std::stop_token closing() const { return closing_.get_token(); }

  std::uint64_t backlog() const { return intake ? intake->backlog() : supply->backlog(); }
  void count_transaction(std::uint64_t packets, std::uint64_t bytes) const;

  const std::shared_ptr<Intake> intake;
  const std::shared_ptr<Supply> supply;
  const ServerContext context;
  const Counter failures;
  const Gauge backlog_gauge;

 private:
  Counter packets_;
  Counter bytes_;
  Counter transactions_;
  std::stop_source closing_;
  std::mutex mutex_;
  std::condition_variable is_released_;
  std::size_t holds_ = 0;
};

/// A port at one moment. It has no members if only other nodes serve it.
struct Port {
  Listing listing;
  SizeLimits limits;
  std::vector<std::shared_ptr<Member>> members;
  /// Counts transactions, so that members take turns.
  std::shared_ptr<std::atomic<std::size_t>> turn = std::make_shared<std::atomic<std::size_t>>();

  /// The emptiest member that is not closing, and has room if any has. Throws Closing if there is none.
  Member::Hold emptiest() const;
  bool is_full() const;
};

/// The job is stopping. The connection is closed without an answer, which every client takes as a reason to retry.
struct Closing : Error {
  Closing() : Error(ErrorKind::transient, "the port is closing") {}
};

}  // namespace weir::site_to_site::server
