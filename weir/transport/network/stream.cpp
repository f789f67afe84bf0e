#include "weir/transport/network/stream.hpp"

#include <cerrno>
#include <mutex>
#include <system_error>

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include "weir/core/error.hpp"

namespace weir {
namespace {

msghdr message_of(std::span<const iovec> parts) {
  return {.msg_iov = const_cast<iovec*>(parts.data()), .msg_iovlen = parts.size()};
}

std::size_t bytes_moved(ssize_t result) {
  if (result > 0) return static_cast<std::size_t>(result);
  if (result < 0 && errno == EAGAIN) return 0;
  throw_disconnected(result == 0 ? 0 : errno);
}

}  // namespace

void log_refusal(const std::string& peer, const std::string& reason) {
  static std::mutex mutex;
  static std::string last;
  const std::string line = "refused a connection from " + peer + ": " + reason;
  const std::scoped_lock lock(mutex);
  if (std::exchange(last, line) != line) spdlog::warn("{}", line);
}

std::size_t PlainStream::read(std::span<const iovec> parts) {
  msghdr message = message_of(parts);
  return bytes_moved(::recvmsg(socket_, &message, MSG_DONTWAIT));
}

std::size_t PlainStream::write(std::span<const iovec> parts) {
  const msghdr message = message_of(parts);
  return bytes_moved(::sendmsg(socket_, &message, MSG_DONTWAIT | MSG_NOSIGNAL));
}

void throw_disconnected(int error_number) {
  const bool is_closed = error_number == 0 || error_number == ECONNRESET || error_number == EPIPE;
  throw Disconnected(is_closed ? "the other side closed the connection"
                               : "the connection broke: " + std::system_category().message(error_number));
}

}  // namespace weir
