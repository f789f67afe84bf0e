// A server on loopback that says what a test tells it to, and a client at work that a test can watch.
#pragma once

#include <functional>
#include <thread>

#include "tests/site_to_site_server/fixtures.hpp"
#include "weir/connectors/site_to_site/client/transmission.hpp"

namespace weir::test {

class ScriptedPeer {
 public:
  /// `script` runs on a thread of its own for each connection, which closes when it returns or throws.
  explicit ScriptedPeer(std::function<void(Connection&)> script);

  HostPort address;

 private:
  std::jthread acceptor_;
};

struct HeardRequest {
  std::string line;
  std::vector<std::string> headers;
  std::string body;

  bool has(const std::string& header) const;
};

/// Throws at the end of the stream.
HeardRequest hear_request(Connection& connection);
void say(Connection& connection, std::string_view bytes);
std::string http_reply(int status, const std::string& body, const std::string& headers = {});

ClientOptions options_for(const HostPort& server, Transport transport = Transport::raw, std::string port = "in");
Environment& real_world();

class WatchedClient {
 public:
  enum Role : std::uint8_t { sender, receiver };

  WatchedClient(Role role, const ClientOptions& options);

  void offer(const std::vector<Packet>& packets) const;
  /// All events so far, and the troubles of now.
  std::string news();
  bool hears(const std::string& phrase);
  std::string failure() const;

  std::shared_ptr<PacketQueue> supply = std::make_shared<PacketQueue>();
  std::shared_ptr<TestIntake> intake = std::make_shared<TestIntake>();

 private:
  Monitor monitor_;
  std::string events_;
  mutable std::mutex mutex_;
  std::string failure_;

 public:
  std::unique_ptr<Transmission> transmission;
};

}  // namespace weir::test
