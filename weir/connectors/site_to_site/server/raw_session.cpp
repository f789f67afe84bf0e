#include "weir/connectors/site_to_site/server/raw_session.hpp"

#include "weir/connectors/site_to_site/server/transfers.hpp"

namespace weir::site_to_site::server {
namespace {

constexpr Duration longest_wished_timeout = std::chrono::minutes{10};

class RawSession {
 public:
  RawSession(Site& site, Caller& caller) : site_(site), caller_(caller), wire_(caller.connection) {}

  void run() {
    try {
      if (!shake_hands()) return caller_.see_off();
      while (caller_.waits_for_request(patience()) && serve(wire_.utf())) {
      }
    } catch (const Refused& refusal) {
      respond(refusal.code, refusal.what());
      site_.report("refused " + wire_.peer() + ": " + refusal.what());
      if (refusal.code == Code::unauthorized) caller_.see_off();
    }
  }

 private:
  bool shake_hands() {
    handshake_ = read_handshake(wire_, wire_);
    if (!handshake_.port_id) {
      site_.listings(caller_.subject);
    } else if (const auto port = own_port(); port->listing.is_input && site_.is_full(*port)) {
      respond(Code::destination_full);
      return false;
    }
    caller_.begin_work();
    respond(Code::properties_ok);
    return true;
  }

  /// Returns whether the connection goes on.
  bool serve(const std::string& request) {
    caller_.begin_work();
    if (request == "SEND_FLOWFILES") return transact(true);
    if (request == "RECEIVE_FLOWFILES") return transact(false);
    if (request == "SHUTDOWN") return false;
    if (request == "REQUEST_PEER_LIST") {
      send_peers();
    } else if (request == "NEGOTIATE_FLOWFILE_CODEC") {
      negotiate_codec(wire_, wire_, handshake_);
      has_codec_ = true;
    } else {
      throw Refused(Code::abort, "the request '" + request + "' is unknown");
    }
    return true;
  }

  void send_peers() {
    constexpr std::string_view scheme = "nifi://";
    if (handshake_.url.starts_with(scheme)) caller_.note_dialled(handshake_.url.substr(scheme.size()));
    const std::vector<PeerLoad> peers = site_.peers(caller_.subject, caller_.dialled.host);
    std::string bytes;
    put_i32(bytes, static_cast<std::int32_t>(peers.size()));
    for (const PeerLoad& peer : peers) {
      put_utf(bytes, peer.address.host);
      put_i32(bytes, peer.address.port);
      bytes += site_.settings.tls ? '\1' : '\0';
      put_i32(bytes, peer.backlog);
    }
    wire_.write(bytes);
    wire_.flush();
  }

  bool transact(bool is_input) {
    if (!has_codec_) throw Refused(Code::abort, "a transaction needs a port and a codec first");
    const std::shared_ptr<const Port> port = own_port();
    if (port->listing.is_input != is_input) {
      throw Refused(Code::abort,
                    std::string(is_input ? "cannot send to" : "cannot receive from") + " the " + port->listing.title());
    }
    try {
      is_input ? take_in(port) : hand_out(*port);
      return true;
    } catch (const Closing&) {
      return false;
    } catch (const Error& error) {
      site_.report_failure(*port, wire_.peer(), error.what());
      if (error.kind() != ErrorKind::permanent) return false;
      // A limit was passed. The sender reads this in place of the CRC.
      write_response(wire_, Code::abort, error.what());
      caller_.see_off();
      return false;
    }
  }

  void take_in(const std::shared_ptr<const Port>& port) {
    Arrival arrival(site_, port);
    arrival.wait_for_room(caller_, {});
    respond(Code::confirm_transaction,
            read_raw_packets(wire_, handshake_.compresses, port->limits, arrival.packets, arrival.claim()));
    expect(Code::confirm_transaction);
    respond(arrival.store(caller_, {}));
  }

  void hand_out(const Port& port) {
    std::optional<Departure> departure = Departure::borrow(port, handshake_.batch);
    if (!departure) return respond(Code::no_more_data);
    const std::stop_callback on_closing(departure->closing(), [this] { wire_.abort(); });
    write_response(wire_, Code::more_data);
    const std::string crc = write_raw_packets(wire_, departure->packets(), handshake_.compresses);
    wire_.flush();
    wire_.set_timeout(patience());  // the receiver is making the packets durable
    if (expect(Code::confirm_transaction).message != crc) {
      respond(Code::bad_checksum);
      throw Error(ErrorKind::transient, "the receiver's CRC differs from that of the packets");
    }
    respond(Code::confirm_transaction);
    expect(Code::transaction_finished, Code::finished_but_destination_full);
    departure->settle();
  }

  Response expect(Code code, std::optional<Code> or_else = {}) {
    Response response = read_response(wire_);
    if (response.code == code || response.code == or_else) return response;
    throw Error(ErrorKind::transient, "expected " + describe({code}) + ", and got " + describe(response));
  }

  void respond(Code code, std::string_view message = {}) {
    write_response(wire_, code, message);
    wire_.flush();
  }

  std::shared_ptr<const Port> own_port() const { return site_.port(*handshake_.port_id, caller_.subject); }

  /// A client reuses a connection for as long as its own timeout, so it must stay open for longer.
  Duration patience() const {
    return 2 * std::max(site_.settings.timeout, std::min(handshake_.timeout, longest_wished_timeout));
  }

  Site& site_;
  Caller& caller_;
  Connection& wire_;
  Handshake handshake_;
  bool has_codec_ = false;
};

}  // namespace

void serve_raw(Site& site, Caller& caller) { RawSession(site, caller).run(); }

}  // namespace weir::site_to_site::server
