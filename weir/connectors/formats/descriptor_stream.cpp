// Reads a pipe or a socket. The waiting is done away from the reader's thread, which is woken when bytes arrive.
#include <array>
#include <atomic>
#include <cerrno>

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "weir/connectors/formats/byte_stream.hpp"
#include "weir/core/error.hpp"

namespace weir {
namespace {

class DescriptorStream final : public ByteStream {
 public:
  DescriptorStream(Descriptor descriptor, std::string name, const ReaderContext& context)
      : shared_(std::make_shared<Shared>()), name_(std::move(name)), context_(context) {
    shared_->input = std::move(descriptor);
    shared_->closed = Descriptor(::eventfd(0, EFD_CLOEXEC));
    if (shared_->closed.get() < 0) throw_system("wait for " + name_, errno);
  }
  ~DescriptorStream() override { ::eventfd_write(shared_->closed.get(), 1); }

  std::optional<std::size_t> read(std::span<char> buffer) override {
    // O_NONBLOCK would also change standard input for the shell that shares it.
    if (shared_->poll(0)) {
      const ssize_t count = ::read(shared_->input.get(), buffer.data(), buffer.size());
      if (count >= 0) return count;
      if (errno != EAGAIN && errno != EINTR) throw_system("read " + name_, errno);
    }
    if (!shared_->is_waiting.exchange(true)) {
      context_.environment.run_blocking([shared = shared_, wake = context_.wake] {
        shared->poll(longest_wait_millis);
        shared->is_waiting = false;
        wake();
      });
    }
    return std::nullopt;
  }

 private:
  static constexpr int longest_wait_millis = 5000;

  struct Shared {
    /// Whether a read of the input would return at once.
    bool poll(int millis) const {
      std::array<pollfd, 2> watched{{{input.get(), POLLIN, 0}, {closed.get(), POLLIN, 0}}};
      return ::poll(watched.data(), watched.size(), millis) > 0 && watched[0].revents != 0;
    }

    Descriptor input;
    Descriptor closed;  // readable once the stream is gone
    std::atomic<bool> is_waiting = false;
  };

  std::shared_ptr<Shared> shared_;
  std::string name_;
  const ReaderContext& context_;
};

}  // namespace

std::unique_ptr<ByteStream> descriptor_stream(Descriptor descriptor, std::string name, const ReaderContext& context) {
  return std::make_unique<DescriptorStream>(std::move(descriptor), std::move(name), context);
}

}  // namespace weir
