// The job of the site-to-site tests. With --listen it receives, and with --url it sends.
#include <cstdlib>
#include <thread>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

namespace {

struct Arrival {
  std::int64_t number = 0;
  std::string node;
};
WEIR_RECORD(Arrival, number, node)

/// The test names each node in its environment.
std::string node_name() {
  const char* name = std::getenv("TEST_NODE");  // NOLINT(concurrency-mt-unsafe)
  return name == nullptr ? "" : name;
}

void receive(weir::Job& job, const std::string& listen) {
  job.read(weir::served_port({.listen = listen, .port = "numbers"}).json<std::int64_t>())
      .map([](std::int64_t number) {
        Arrival arrival{number, node_name()};
        if (arrival.node == "slow") std::this_thread::sleep_for(4ms);
        return arrival;
      })
      .blocking()
      .write(weir::json_files(job.arg("output")));
}

void send(weir::Job& job) {
  weir::site_to_site::ClientOptions client{.urls = {job.arg("url")}, .port = "numbers"};
  if (job.optional_arg("http")) client.transport = weir::site_to_site::Transport::http;
  client.penalty = client.refresh_interval = 100ms;
  client.transactions = static_cast<std::uint32_t>(job.integer_arg("transactions", 1));
  client.batch.count = 5;
  const auto numbers = weir::generator([](std::int64_t index) { return index; })
                           .count(job.integer_arg("count"))
                           .per_second(static_cast<double>(job.integer_arg("rate")));
  job.read(numbers).write(weir::remote_port(client).packet_size(32).json());
}

/// Makes two packets of each, which start with the same uuid.
void echo(weir::Job& job, const std::string& listen) {
  job.read(weir::served_port({.listen = listen, .port = "in"}).packets())
      .flat_map([](const weir::Packet& packet, weir::Collector<weir::Packet>& out) {
        out.emit(packet);
        out.emit(packet);
      })
      .write(weir::served_port({.listen = listen, .port = "out"}).attributes({{"echoed", "yes"}}).packets());
}

}  // namespace

WEIR_JOB(job) {
  if (const auto listen = job.optional_arg("echo")) return echo(job, *listen);
  const auto listen = job.optional_arg("listen");
  listen ? receive(job, *listen) : send(job);
}
