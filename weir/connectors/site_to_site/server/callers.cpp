#include "weir/connectors/site_to_site/server/callers.hpp"

#include <algorithm>
#include <cerrno>

#include "weir/core/error.hpp"
#include "weir/transport/network/sockets.hpp"

namespace weir::site_to_site::server {
namespace {

constexpr Duration time_to_introduce = std::chrono::seconds{10};
constexpr Duration time_to_leave = std::chrono::seconds{2};

}  // namespace

Caller::Caller(Descriptor socket, const HostPort& from, HostPort to, Duration timeout, const std::stop_token& stop)
    : connection(std::move(socket), from.text(), timeout, stop),
      address(from),
      dialled(std::move(to)),
      timeout_(timeout),
      deadline_(Instant::clock::now() + time_to_introduce) {}

void Caller::begin_work() {
  phase_ = Phase::working;
  deadline_ = never;
  connection.set_timeout(timeout_);
}

bool Caller::waits_for_request(Duration longest) {
  if (phase_ != Phase::stranger) {
    limit(longest);
    phase_ = Phase::resting;
    connection.set_timeout(longest);
  }
  try {
    return !connection.is_at_end();
  } catch (const Error&) {
    return false;  // an idle connection may end in any way
  }
}

void Caller::see_off() {
  limit(time_to_leave);
  try {
    connection.finish_writing();
    while (!connection.is_at_end()) connection.take_some(SIZE_MAX);
  } catch (const Error&) {
    return;  // it has left, or its time is up
  }
}

bool Caller::note_dialled(const std::string& authority) {
  try {
    dialled.host = HostPort::parse(authority, 0, "a host").host;
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool Callers::accept(const Descriptor& listener) {
  SocketAddress from;
  const int number = ::accept4(listener.get(), from.get(), &from.size, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (number < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return true;
  Descriptor socket = own_descriptor(number, "accept a connection");
  if (!make_room()) return false;
  SocketAddress to;
  ::getsockname(number, to.get(), &to.size);
  auto caller = std::make_shared<Caller>(std::move(socket), from.numeric(), to.numeric(), timeout_, stop_);
  Served served{caller};
  served.thread = std::async(std::launch::async, [this, held = std::move(caller)]() mutable {
    const std::shared_ptr<Caller> own = std::move(held);
    handler_(*own);
  });
  served_.push_back(std::move(served));
  return true;
}

void Callers::dismiss_overdue() {
  served_.remove_if([](const Served& served) { return served.caller.expired(); });
  const Instant now = Instant::clock::now();
  for (const Served& served : served_) {
    if (const auto caller = served.caller.lock(); caller && caller->deadline_.load() < now) dismiss(*caller);
  }
}

bool Callers::make_room() {
  struct Group {
    std::size_t size = 0;
    std::shared_ptr<Caller> next_to_go;
  };
  dismiss_overdue();
  Group strangers;
  Group clients;
  for (const Served& served : served_) {
    const auto caller = served.caller.lock();
    const Caller::Phase phase = caller ? caller->phase_.load() : Caller::Phase::dismissed;
    if (phase == Caller::Phase::dismissed) continue;
    Group& group = phase == Caller::Phase::stranger ? strangers : clients;
    ++group.size;
    if (phase == Caller::Phase::working) continue;
    if (!group.next_to_go || caller->deadline_.load() < group.next_to_go->deadline_.load()) group.next_to_go = caller;
  }
  // Those that were dismissed may take a moment to end.
  if (served_.size() >= 2 * (most_clients + most_strangers)) return false;
  if (strangers.size >= most_strangers) dismiss(*strangers.next_to_go);
  if (clients.size < most_clients) return true;
  if (clients.next_to_go) dismiss(*clients.next_to_go);
  return clients.next_to_go != nullptr;
}

void Callers::dismiss(Caller& caller) {
  caller.phase_ = Caller::Phase::dismissed;
  caller.connection.abort();
}

}  // namespace weir::site_to_site::server
