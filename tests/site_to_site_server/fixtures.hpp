// A real server on loopback with queues that a test controls, and a client that speaks byte by byte.
#pragma once

#include <condition_variable>
#include <mutex>

#include "tests/core/fixtures.hpp"
#include "tests/fuzz/site_to_site_streams.hpp"
#include "weir/connectors/site_to_site/packet_queue.hpp"
#include "weir/connectors/site_to_site/server/site.hpp"
#include "weir/connectors/site_to_site/wire/connection.hpp"

namespace weir::test {

using namespace site_to_site;
using Catch::Contains;

/// Only a failing test waits this long.
inline constexpr std::chrono::seconds patience{60};

bool eventually(FunctionRef<bool()> holds);
std::string from_hex(std::string_view hex);
std::string text_of_file(const std::string& path);
std::string encoded(const Packet& packet);
std::string utf(std::string_view text);
/// Of a packet with no attributes, up to where its content begins.
std::string packet_head(std::int64_t content_size);
std::string input_id(const std::string& name = "in");
std::string output_id(const std::string& name = "out");

class TestIntake final : public Intake {
 public:
  std::uint64_t backlog() const override { return reported_backlog; }
  bool is_full() const override {
    ++looks;
    return is_filled;
  }
  bool store(std::vector<Packet> packets, FunctionRef<bool()> goes_on) override;
  std::vector<Packet> stored() const;

  std::atomic<std::uint64_t> reported_backlog = 0;
  std::atomic<bool> is_filled = false;
  std::atomic<bool> is_slow = false;             // store() waits while this is set
  std::atomic<bool> succeeds_anyway = false;     // store() succeeds just when it is told to give up
  std::atomic<int> waiting = 0;                  // calls of store()
  mutable std::atomic<std::uint64_t> looks = 0;  // calls of is_full()

 private:
  mutable std::mutex mutex_;
  std::vector<Packet> stored_;
};

/// A subtask that serves a port. Those whose options have the same `listen` share a server.
class Subtask {
 public:
  enum Direction : std::uint8_t { input, output };

  explicit Subtask(Direction direction, ServerOptions options = {}, const std::string& node_host = {});

  void offer(const std::vector<Packet>& packets) const;
  void close() { port_.reset(); }

  /// Only the first subtask of a server has these two.
  server::Notice notice() const;
  HostPort address() const { return {"127.0.0.1", notice().endpoint.port}; }
  double metric(const std::string& name) const;
  /// All so far, a line each.
  std::string events() const;
  std::optional<Error> failure() const;
  Board posts() const { return observe().posts; }

  Monitor monitor;
  std::shared_ptr<TestIntake> intake = std::make_shared<TestIntake>();
  std::shared_ptr<PacketQueue> supply = std::make_shared<PacketQueue>();

 private:
  Observations observe() const;

  mutable std::mutex mutex_;
  mutable std::string events_;
  std::optional<Error> failure_;
  std::unique_ptr<ServedPort> port_;
};

struct HttpAnswerSeen {
  int status = 0;
  std::map<std::string, std::string> headers;
  std::string body;

  /// The path in Location.
  std::string transaction() const;
  int code() const;
};

class TestClient {
 public:
  using Properties = std::vector<std::pair<std::string, std::string>>;

  explicit TestClient(const HostPort& server, const TlsSetup& tls = nullptr);

  void say(std::string_view bytes);
  void say(Code code, std::string_view message = {});
  std::string hear(std::size_t size);
  Response hear() { return read_response(*wire); }
  /// Waits for the next byte.
  bool is_closed();

  Response shake_hands(const Properties& properties);
  /// The handshake, and the codec if that succeeds.
  Code open(const std::string& port_id, Properties more = {});
  /// Up to and including the confirmation, after which the server stores.
  void begin_sending(const std::vector<Packet>& packets);
  Code send(const std::vector<Packet>& packets);
  /// Up to the last packet. `crc` is then theirs.
  std::vector<Packet> begin_receiving();
  std::vector<Packet> receive();
  /// "HOST:PORT=BACKLOG" for each.
  std::vector<std::string> peers();

  /// `headers` are whole lines. It adds Host unless they have it, the version, and the body's length.
  void ask(const std::string& method, const std::string& path, const std::string& body = {},
           const std::string& headers = {});
  HttpAnswerSeen answer();
  HttpAnswerSeen call(const std::string& method, const std::string& path, const std::string& body = {},
                      const std::string& headers = {});
  HttpAnswerSeen create_input(const std::string& name = "in");
  HttpAnswerSeen create_output(const std::string& name = "out");
  /// Creates a transaction, uploads the packet, and returns the transaction's path.
  std::string upload(const Packet& packet);

  std::unique_ptr<Connection> wire;
  std::string crc;

 private:
  std::string line();

  HostPort server_;
};

}  // namespace weir::test
