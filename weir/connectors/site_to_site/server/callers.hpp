// A server's connections. Each has a thread; their number is capped, and one that does nothing cannot stay for long.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <list>

#include "weir/connectors/site_to_site/wire/connection.hpp"

namespace weir::site_to_site::server {

class Caller {
 public:
  Caller(Descriptor socket, const HostPort& from, HostPort to, Duration timeout, const std::stop_token& stop);

  /// It may use a port, and is at work: only each single wait is limited.
  void begin_work();
  /// Returns false if none begins. It has this long for the request's head, unless its place is needed.
  bool waits_for_request(Duration longest);
  /// The connection is broken off after this time.
  void limit(Duration longest) { deadline_ = Instant::clock::now() + longest; }
  /// Ends the last answer. What still arrives is discarded for a while, or a reset would overtake it.
  void see_off();
  /// Takes the host of `dialled` from HOST or HOST:PORT. Returns false if it is neither.
  bool note_dialled(const std::string& authority);

  Connection connection;
  const HostPort address;
  HostPort dialled;     // this server, under the name that the caller knows
  std::string subject;  // empty without TLS

 private:
  friend class Callers;
  enum class Phase : std::uint8_t { stranger, working, resting, dismissed };

  Duration timeout_;
  std::atomic<Phase> phase_ = Phase::stranger;
  std::atomic<Instant> deadline_;
};

/// For one thread. Its destructor waits for the handlers, which `stop` must have ended.
class Callers {
 public:
  /// Of those that have been let in, and apart from them of strangers, so that strangers cannot push out a client.
  static constexpr std::size_t most_clients = 256;
  static constexpr std::size_t most_strangers = 128;

  Callers(std::function<void(Caller&)> handler, Duration timeout, std::stop_token stop)
      : handler_(std::move(handler)), timeout_(timeout), stop_(std::move(stop)) {}

  /// Returns false if it had to turn the caller away.
  bool accept(const Descriptor& listener);
  void dismiss_overdue();

 private:
  struct Served {
    std::weak_ptr<Caller> caller;  // its thread owns it, so the socket closes as soon as it is done
    std::future<void> thread;
  };

  bool make_room();
  static void dismiss(Caller& caller);

  std::function<void(Caller&)> handler_;
  Duration timeout_;
  std::stop_token stop_;
  std::list<Served> served_;
};

}  // namespace weir::site_to_site::server
