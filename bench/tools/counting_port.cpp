// Serves the site-to-site input port "in" with no job behind it, so that the client is what a benchmark measures.
// Usage: counting-port HOST:PORT. At SIGTERM it prints the packets with a uuid and a filename, their bytes, and the sum
// of the numbers that their contents start with.
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "weir/connectors/site_to_site/server/served_port.hpp"

namespace {

struct CountingIntake final : weir::site_to_site::Intake {
  std::uint64_t backlog() const override { return 0; }
  bool is_full() const override { return false; }

  bool store(std::vector<weir::Packet> packets, weir::FunctionRef<bool()> /*goes_on*/) override {
    for (const auto& [attributes, content] : packets) {
      if (!attributes.contains(weir::uuid_attribute) || !attributes.contains("filename")) continue;
      std::uint64_t number = 0;
      std::from_chars(content.data(), content.data() + content.size(), number);
      ++count;
      bytes += content.size();
      sum += number;
    }
    return true;
  }

  std::atomic<std::size_t> count = 0;
  std::atomic<std::size_t> bytes = 0;
  std::atomic<std::size_t> sum = 0;
};

void fail(const weir::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  std::_Exit(1);
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::fputs("usage: counting-port HOST:PORT\n", stderr);
    return 2;
  }
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  const auto intake = std::make_shared<CountingIntake>();
  const auto port = weir::site_to_site::serve_input({.listen = arguments[1], .port = "in"}, intake, {.fail = fail});
  int number = 0;
  sigwait(&stop, &number);
  std::printf("%zu %zu %zu\n", intake->count.load(), intake->bytes.load(), intake->sum.load());
}
