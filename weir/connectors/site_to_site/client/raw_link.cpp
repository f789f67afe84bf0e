#include "weir/connectors/site_to_site/client/raw_link.hpp"

#include <algorithm>
#include <utility>

#include "weir/core/text.hpp"

namespace weir::site_to_site {
namespace {

class RawLink final : public PeerLink {
 public:
  RawLink(const Route& route, const HostPort& peer, const RemotePort& port)
      : route_(route), session_(route, peer, port.id) {}

  Transfer send(const std::vector<std::string_view>& packets) override {
    Connection& connection = session_.connection();
    session_.request("SEND_FLOWFILES");
    const std::string crc = write_raw_packets(connection, packets, route_.options.compresses);
    if (session_.expect({Code::confirm_transaction}).message != crc) {
      session_.respond(Code::bad_checksum);
      throw_response(connection.peer(), {Code::bad_checksum});
    }
    session_.respond(Code::confirm_transaction);
    const Code end = session_.expect({Code::transaction_finished, Code::finished_but_destination_full}).code;
    Transfer transfer = Transfer::of(packets);
    transfer.is_peer_full = end == Code::finished_but_destination_full;
    return transfer;
  }

  Transfer receive(Intake& intake) override {
    Connection& connection = session_.connection();
    session_.request("RECEIVE_FLOWFILES");
    if (session_.expect({Code::more_data, Code::no_more_data}).code == Code::no_more_data) return {};
    std::vector<Packet> packets;
    session_.respond(Code::confirm_transaction,
                     read_raw_packets(connection, route_.options.compresses, route_.options.limits, packets));
    session_.expect({Code::confirm_transaction});
    const Transfer transfer = Transfer::of(packets);
    if (!intake.store(std::move(packets), [&] { return !route_.stop.stop_requested() && !is_closed(); })) {
      if (is_closed()) throw_failure(connection.peer() + " left before its packets were stored");
      session_.respond(Code::cancel_transaction, "the packets were not stored");
      throw_failure("the packets of " + connection.peer() + " were not stored");
    }
    session_.respond(Code::transaction_finished);
    return transfer;
  }

  void probe() override {}  // the handshake has shown it
  bool is_closed() const override { return session_.connection().is_closed(); }

 private:
  const Route& route_;
  RawSession session_;
};

std::vector<std::pair<const char*, std::string>> handshake_properties(const ClientOptions& options,
                                                                      const std::string& port_id) {
  std::vector<std::pair<const char*, std::string>> properties{{"GZIP", options.compresses ? "true" : "false"}};
  const auto add_limit = [&](const char* name, auto limit) {
    if (limit > 0) properties.emplace_back(name, std::to_string(limit));
  };
  add_limit("BATCH_SIZE", options.batch.bytes);
  add_limit("BATCH_COUNT", options.batch.count);
  add_limit("BATCH_DURATION", options.batch.duration.count());
  add_limit("REQUEST_EXPIRATION_MILLIS", options.timeout.count());
  if (!port_id.empty()) properties.emplace_back("PORT_IDENTIFIER", port_id);
  return properties;
}

}  // namespace

RawSession::RawSession(const Route& route, const HostPort& peer, const std::string& port_id)
    : connection_(Connection::dial(peer, route.options.timeout, route.stop)) {
  noting_tls_refusals([&] {
    if (route.tls) connection_->secure_as_client(route.tls, peer.host);
    connection_->write(magic);
    negotiate(protocol_name, 6, 5);
  });
  try {
    shake_hands(route, port_id);
  } catch (...) {
    take_leave();
    throw;
  }
}

RawSession::~RawSession() { take_leave(); }

void RawSession::request(std::string_view name) {
  std::string bytes;
  put_utf(bytes, name);
  connection_->write(bytes);
}

void RawSession::respond(Code code, std::string_view message) {
  write_response(*connection_, code, message);
  connection_->flush();
}

Response RawSession::expect(std::initializer_list<Code> codes) {
  connection_->flush();
  if (connection_->is_at_end()) throw_failure(connection_->peer() + " closed the connection");
  Response response = read_response(*connection_);
  if (std::ranges::find(codes, response.code) == codes.end()) throw_response(connection_->peer(), response);
  return response;
}

void RawSession::negotiate(std::string_view resource, std::int32_t newest, std::int32_t oldest) {
  const std::string& peer = connection_->peer();
  for (std::int32_t offered = newest; offered >= oldest; offered = std::min(offered - 1, connection_->i32())) {
    std::string offer;
    put_utf(offer, resource);
    put_i32(offer, offered);
    connection_->write(offer);
    connection_->flush();
    if (connection_->is_at_end()) throw_failure(peer + " closed the connection without an answer");
    const std::uint8_t answer = connection_->u8();
    if (answer == resource_accepted) return;
    if (answer == resource_refused) {
      const std::string reason = connection_->is_at_end() ? "" : ": " + excerpt(connection_->utf());
      throw Rejection(Rejection::Cause::other,
                      peer + " refuses " + std::string(resource) + reason + "; try the HTTP transport");
    }
    if (answer != other_version) throw_failure(peer + " does not speak RAW site-to-site; try the HTTP transport");
  }
  throw Rejection(Rejection::Cause::other, peer + " has no version of " + std::string(resource) + " from " +
                                               std::to_string(oldest) + " on; upgrade it");
}

void RawSession::shake_hands(const Route& route, const std::string& port_id) {
  std::string greeting;
  put_utf(greeting, format_uuid(route.environment.random(), route.environment.random()));
  put_utf(greeting, "nifi://" + connection_->peer());
  const auto properties = handshake_properties(route.options, port_id);
  put_i32(greeting, static_cast<std::int32_t>(properties.size()));
  for (const auto& [name, value] : properties) {
    put_utf(greeting, name);
    put_utf(greeting, value);
  }
  connection_->write(greeting);
  expect({Code::properties_ok});
  if (port_id.empty()) return;
  request("NEGOTIATE_FLOWFILE_CODEC");
  negotiate(codec_name, 1, 1);
}

void RawSession::take_leave() noexcept {
  try {
    connection_->set_timeout(Duration::zero());
    request("SHUTDOWN");
    connection_->flush();
  } catch (const std::exception&) {
    // It only spares the peer a line in its log.
  }
}

std::unique_ptr<PeerLink> open_raw_link(const Route& route, const HostPort& peer, const RemotePort& port) {
  return std::make_unique<RawLink>(route, peer, port);
}

std::vector<PeerStatus> ask_for_raw_peers(const Route& route, const HostPort& peer) {
  RawSession session(route, peer, {});
  Connection& connection = session.connection();
  session.request("REQUEST_PEER_LIST");
  connection.flush();
  const std::int32_t count = connection.i32();
  if (count < 0 || std::cmp_greater(count, max_peers)) {
    throw_failure(peer.text() + " lists " + std::to_string(count) + " peers; the limit is " +
                  std::to_string(max_peers));
  }
  std::vector<PeerStatus> peers;
  for (std::int32_t i = 0; i < count; ++i) {
    std::string host = connection.utf();
    const std::int32_t port = connection.i32();
    connection.u8();  // whether it is secure, which over RAW holds for all peers or for none
    peers.push_back(PeerStatus::checked(std::move(host), port, connection.i32()));
  }
  return peers;
}

}  // namespace weir::site_to_site
