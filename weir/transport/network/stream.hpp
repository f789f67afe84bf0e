// The bytes of one connection, in the clear or under TLS. No call blocks.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include <sys/uio.h>

#include "weir/core/descriptor.hpp"
#include "weir/core/error.hpp"

namespace weir {

/// A failure that dialling again would only repeat.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The other side has closed the connection, or it broke.
struct Disconnected : Error {
  explicit Disconnected(const std::string& message) : Error(ErrorKind::transient, message) {}
};

/// Logs why a connection was refused, unless that only repeats the last such line.
void log_refusal(const std::string& peer, const std::string& reason);

/// Its members throw when the connection has ended or failed.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Returns whether the handshake is done.
  virtual bool shake_hands() { return true; }
  /// These return how many bytes they moved, which is 0 if they would block. No part may be empty. Bytes that write()
  /// did not take must be offered again.
  virtual std::size_t read(std::span<const iovec> parts) = 0;
  virtual std::size_t write(std::span<const iovec> parts) = 0;
  /// Whether shake_hands() or read() is held up until the socket can be written.
  virtual bool needs_room() const { return false; }
  /// Of the other end's certificate, as RFC 2253 writes it. Empty without one.
  virtual std::string peer_subject() const { return {}; }
};

/// The socket must outlive it.
class PlainStream final : public Stream {
 public:
  explicit PlainStream(const Descriptor& socket) : socket_(socket.get()) {}

  std::size_t read(std::span<const iovec> parts) override;
  std::size_t write(std::span<const iovec> parts) override;

 private:
  int socket_;
};

/// For an errno value, or 0 for an orderly end.
[[noreturn]] void throw_disconnected(int error_number);

}  // namespace weir
