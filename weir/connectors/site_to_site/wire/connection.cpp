#include "weir/connectors/site_to_site/wire/connection.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <system_error>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "weir/core/error.hpp"
#include "weir/transport/network/sockets.hpp"
#include "weir/transport/network/tls.hpp"

namespace weir::site_to_site {

class Connection::State {
 public:
  State(Descriptor connected, std::string name, Duration longest_wait, const std::stop_token& stop)
      : socket(std::move(connected)), peer(std::move(name)), timeout(longest_wait), on_stop_(stop, Aborter{this}) {}

  /// Shutting a socket down wakes whoever polls it, also while it is being dialled.
  void abort() {
    is_aborted_ = true;
    ::shutdown(socket.get(), SHUT_RDWR);
  }

  /// `silence` says what a timeout means.
  void wait_for(short event, const char* silence) const {
    const Instant deadline = std::chrono::steady_clock::now() + timeout;
    pollfd watched{.fd = socket.get(), .events = event};
    int ready = -1;
    while (ready < 0 && !is_aborted_) {
      const Duration left = std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
      ready = ::poll(&watched, 1, static_cast<int>(std::clamp<Duration::rep>(left.count(), 0, INT_MAX)));
      if (ready < 0 && errno != EINTR) throw_system("wait for a socket", errno);
    }
    check_not_aborted();
    if (ready == 0) throw Error(ErrorKind::transient, silence + (" within " + format_duration(timeout)));
  }

  void wait_to_read() const { wait_for(stream->needs_room() ? POLLOUT : POLLIN, "nothing came"); }

  /// Runs `work`, and puts the other end's name before any failure.
  template <class Work>
  auto named(const Work& work) {
    try {
      check_not_aborted();
      return work();
    } catch (const Refusal& refusal) {
      throw Error(is_aborted_ ? ErrorKind::transient : ErrorKind::permanent, peer + ": " + refusal.what());
    } catch (const Error& error) {
      throw Error(ErrorKind::transient, peer + ": " + error.what());
    }
  }

  void secure(const TlsSetup& tls, Side side, const std::string& host) {
    named([&] {
      stream = secure_stream(*tls, socket, side, host);
      while (!stream->shake_hands()) wait_to_read();
    });
  }

  /// Nothing at the end of the stream.
  std::string_view read() {
    const iovec room{buffer_->data(), buffer_->size()};
    try {
      std::size_t count = 0;
      while ((count = stream->read({&room, 1})) == 0) wait_to_read();
      return {buffer_->data(), count};
    } catch (const Disconnected&) {
      check_not_aborted();
      return {};
    }
  }

  std::size_t write(std::string_view bytes) {
    const iovec part{const_cast<char*>(bytes.data()), std::min<std::size_t>(bytes.size(), INT_MAX)};
    try {
      return stream->write({&part, 1});
    } catch (const Disconnected&) {
      // If the other end left because it refuses our certificate, reading says so.
      const iovec room{buffer_->data(), buffer_->size()};
      stream->read({&room, 1});
      throw;
    }
  }

  Descriptor socket;
  std::string peer;
  Duration timeout;
  std::unique_ptr<Stream> stream = std::make_unique<PlainStream>(socket);

 private:
  using Buffer = std::array<char, std::size_t{128} << 10U>;
  struct Aborter {
    State* state;
    void operator()() const { state->abort(); }
  };

  void check_not_aborted() const {
    if (is_aborted_) throw Error(ErrorKind::transient, "the connection was broken off");
  }

  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
  std::atomic<bool> is_aborted_ = false;
  std::stop_callback<Aborter> on_stop_;
};

TlsSetup client_tls(const TlsFiles& files) { return load_mutual_tls(files); }
TlsSetup server_tls(const TlsFiles& files) { return load_mutual_tls(files); }

Connection::Connection(Descriptor socket, std::string peer, Duration timeout, const std::stop_token& stop)
    : state_(std::make_unique<State>(std::move(socket), std::move(peer), timeout, stop)) {}

Connection::~Connection() = default;

std::unique_ptr<Connection> Connection::dial(const HostPort& address, Duration timeout, const std::stop_token& stop) {
  std::string cause;
  for (const SocketAddress& candidate : resolve(address)) {
    try {
      Descriptor socket = make_tcp_socket(candidate.family());
      int error = ::connect(socket.get(), candidate.get(), candidate.size) == 0 ? 0 : errno;
      auto connection = std::make_unique<Connection>(std::move(socket), address.text(), timeout, stop);
      if (error == EINPROGRESS) {
        connection->state_->wait_for(POLLOUT, "no answer");
        socklen_t size = sizeof error;
        ::getsockopt(connection->state_->socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
      }
      if (error == 0) return connection;
      cause = std::system_category().message(error);
    } catch (const Error& error) {
      cause = error.what();
    }
  }
  throw Error(ErrorKind::transient, "cannot connect to " + address.text() + ": " + cause +
                                        "; check that it runs, and that no firewall is in the way");
}

void Connection::secure_as_client(const TlsSetup& tls, const std::string& host) {
  state_->secure(tls, Side::dialler, host);
}

void Connection::secure_as_server(const TlsSetup& tls) { state_->secure(tls, Side::listener, {}); }

std::string Connection::subject() const { return state_->stream->peer_subject(); }

void Connection::set_timeout(Duration timeout) { state_->timeout = timeout; }

bool Connection::is_closed() const {
  pollfd watched{.fd = state_->socket.get(), .events = POLLRDHUP};
  return ::poll(&watched, 1, 0) > 0;
}

void Connection::finish_writing() {
  flush();
  ::shutdown(state_->socket.get(), SHUT_WR);
}

void Connection::abort() const { state_->abort(); }

const std::string& Connection::peer() const { return state_->peer; }

std::string_view Connection::refill() {
  return state_->named([&] { return state_->read(); });
}

void Connection::send(std::string_view bytes) {
  state_->named([&] {
    while (!bytes.empty()) {
      const std::size_t written = state_->write(bytes);
      if (written == 0) state_->wait_for(POLLOUT, "it took no data");
      bytes.remove_prefix(written);
    }
  });
  // NiFi leaves Nagle's algorithm on, so its next small write would wait 40 ms for our delayed acknowledgement.
  const int on = 1;
  ::setsockopt(state_->socket.get(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
}

}  // namespace weir::site_to_site
