#include "weir/connectors/site_to_site/server/http_api.hpp"

#include <array>
#include <ranges>

#include "weir/connectors/site_to_site/server/http_documents.hpp"

namespace weir::site_to_site::server {
namespace {

constexpr std::string_view transfer_path = "/nifi-api/data-transfer/";
constexpr const char* packets_type = "application/octet-stream";

std::string protocol_header(std::string_view name) { return std::string("x-nifi-site-to-site-").append(name); }

WebReply result_reply(int status, Code code, std::size_t packets = 0, const std::string& message = {}) {
  return {.status = status, .body = result_document(code, packets, message)};
}

int status_of(const Refused& refusal) {
  switch (refusal.code) {
    case Code::unknown_port: return 404;
    case Code::unauthorized: return 403;
    case Code::destination_full: return 503;
    default: return 400;
  }
}

class ApiCall {
 public:
  ApiCall(Site& site, HttpTransactions& transactions, Caller& caller, const WebRequest& request)
      : site_(site), transactions_(transactions), caller_(caller), request_(request) {}

  WebReply answer() {
    try {
      check_sender();
      if (request_.path.starts_with(transfer_path)) return answer_transfer();
      return answer_discovery();
    } catch (const UnknownTransaction& refusal) {
      return result_reply(404, refusal.code, 0, refusal.what());
    } catch (const Refused& refusal) {
      if (refusal.code != Code::destination_full)
        site_.report("refused " + caller_.address.text() + ": " + refusal.what());
      return result_reply(status_of(refusal), refusal.code, 0, refusal.what());
    }
  }

 private:
  void check_sender() {
    // The server has no pages, so any page is of another origin. "none" is an address that the user typed.
    if (request_.header("Origin") || request_.header("Sec-Fetch-Site").value_or("none") != "none") {
      throw Refused(Code::unauthorized, "web pages may not use site-to-site");
    }
    if (!caller_.note_dialled(request_.header("Host").value_or("")))
      throw Refused(Code::abort, "a Host header is needed");
    // A page whose DNS name has been rebound to a loopback address still sends that name.
    if (!site_.settings.tls && !caller_.dialled.is_loopback() &&
        caller_.dialled.host != site_.settings.advertised_host) {
      throw Refused(Code::unauthorized,
                    "without TLS, the Host header must name a loopback address or the advertised host");
    }
  }

  void check_version() const {
    const std::string version = request_.header(protocol_header("protocol-version")).value_or("");
    if (version.find_first_not_of("0123456789") != std::string::npos ||
        version.find_first_not_of('0') == std::string::npos) {
      throw Refused(Code::abort, "the header " + protocol_header("protocol-version") + " must be 1 or more");
    }
  }

  void check_no_body() const {
    if (!request_.body.is_at_end()) throw Refused(Code::abort, "this request takes no body");
  }

  WebReply no_such_resource() const {
    return result_reply(404, Code::abort, 0,
                        "site-to-site has no such request; it begins with GET /nifi-api/site-to-site");
  }

  WebReply answer_discovery() {
    const bool wants_peers = request_.path == "/nifi-api/site-to-site/peers";
    if (request_.method != "GET" || (!wants_peers && request_.path != "/nifi-api/site-to-site"))
      return no_such_resource();
    check_no_body();
    if (wants_peers) check_version();
    WebReply reply;
    reply.body =
        wants_peers ? peers_document(site_.peers(caller_.subject, caller_.dialled.host), site_.settings.tls.has_value())
                    : controller_document(site_.settings, site_.listings(caller_.subject), caller_.dialled.port);
    caller_.begin_work();
    return reply;
  }

  /// {input-ports,output-ports}/PORT/transactions[/TRANSACTION[/flow-files]]
  WebReply answer_transfer() {
    std::vector<std::string> parts;
    for (const auto part : std::views::split(std::string_view(request_.path).substr(transfer_path.size()), '/')) {
      parts.emplace_back(part.begin(), part.end());
    }
    if (parts.size() < 3 || parts.size() > 5 || parts[2] != "transactions") return no_such_resource();
    check_version();
    const bool is_for_packets = parts.size() == 5 && parts[4] == "flow-files";
    const bool is_upload = is_for_packets && request_.method == "POST";
    if (!is_upload) check_no_body();
    const std::shared_ptr<const Port> port = site_.port(parts[1], caller_.subject);
    const bool is_input = port->listing.is_input;
    if (parts[0] != (is_input ? "input-ports" : "output-ports")) {
      throw Refused(Code::unknown_port, "that id belongs to the " + port->listing.title());
    }
    caller_.begin_work();
    if (parts.size() == 3) return request_.method == "POST" ? create(port) : no_such_resource();

    key_ = {parts[3], parts[1], caller_.subject};
    if (is_upload && is_input) return take_turn(&ApiCall::take_in);
    if (is_for_packets && !is_input && request_.method == "GET") return take_turn(&ApiCall::hand_out);
    if (parts.size() == 4 && request_.method == "DELETE") return end(is_input);
    if (parts.size() != 4 || request_.method != "PUT") return no_such_resource();
    transactions_.extend(key_);
    return result_reply(200, Code::continue_transaction);
  }

  WebReply create(const std::shared_ptr<const Port>& port) {
    if (port->listing.is_input && site_.is_full(*port)) throw Refused(Code::destination_full, "the port is full");
    WebReply reply = result_reply(201, Code::properties_ok);
    reply.headers["Location"] = (site_.settings.tls ? "https://" : "http://") + *request_.header("Host") +
                                request_.path + "/" + transactions_.open(port, caller_);
    reply.headers["x-location-uri-intent"] = "transaction-url";
    return reply;
  }

  WebReply end(bool is_input) {
    const std::string code = parameter("responseCode");
    if (code == "12") return take_turn(is_input ? &ApiCall::commit : &ApiCall::settle);
    transactions_.cancel(key_, code == "19" ? "the sender's CRC differs" : "the client cancelled it");
    if (code != "15" && code != "19") throw Refused(Code::abort, "responseCode must be 12, 15 or 19");
    return result_reply(200, Code::cancel_transaction);
  }

  /// A step that throws ends the transaction.
  WebReply take_turn(WebReply (ApiCall::*step)(const HttpTransactions::Turn&)) {
    const HttpTransactions::Turn turn = transactions_.take_turn(key_);
    try {
      return (this->*step)(turn);
    } catch (const Closing&) {
      throw;
    } catch (const Error& error) {
      site_.report_failure(*turn->port, turn->caller, error.what());
      const auto* refusal = dynamic_cast<const Refused*>(&error);
      return result_reply(400, refusal != nullptr ? refusal->code : Code::abort, 0, error.what());
    }
  }

  WebReply take_in(const HttpTransactions::Turn& turn) {
    check_travelled(*turn, false);
    const std::stop_callback on_cancel(turn->cancellation.get_token(), [this] { caller_.connection.abort(); });
    Arrival& arrival = turn->arrival.emplace(site_, turn->port);
    arrival.wait_for_room(caller_, turn->cancellation.get_token());
    PacketReader reader(request_.body, wishes().compresses, turn->port->limits, arrival.claim());
    while (!request_.body.is_at_end()) arrival.packets.push_back(reader.read());
    if (arrival.packets.empty()) throw Refused(Code::abort, "the body holds no packet");
    turn->crc = reader.crc();
    transactions_.keep(key_.id);
    return {202, "text/plain", reader.crc()};
  }

  WebReply commit(const HttpTransactions::Turn& turn) {
    check_travelled(*turn, true);
    const std::size_t count = turn->arrival->packets.size();
    WebReply reply = result_reply(200, turn->arrival->store(caller_, turn->cancellation.get_token()), count);
    reply.kept = turn;
    return reply;
  }

  WebReply hand_out(const HttpTransactions::Turn& turn) {
    check_travelled(*turn, false);
    const Handshake wished = wishes();
    turn->departure = Departure::borrow(*turn->port, wished.batch);
    if (!turn->departure) return {200, packets_type};
    const auto stream = [turn, wished, id = key_.id, &site = site_, &transactions = transactions_,
                         &connection = caller_.connection](Output& out) {
      const auto abort = [&] { connection.abort(); };
      const std::stop_callback on_cancel(turn->cancellation.get_token(), abort);
      const std::stop_callback on_closing(turn->departure->closing(), abort);
      PacketWriter writer(out, wished.compresses);
      try {
        for (const std::string_view packet : turn->departure->packets()) writer.write(packet);
      } catch (const Error& error) {
        site.report_failure(*turn->port, turn->caller, error.what());
        throw Closing();
      }
      turn->crc = writer.crc();
      transactions.keep(id);
    };
    return {.status = 202, .type = packets_type, .stream = stream};
  }

  WebReply settle(const HttpTransactions::Turn& turn) {
    check_travelled(*turn, true);
    if (parameter("checksum") != turn->crc) {
      throw Refused(Code::bad_checksum, "the receiver's CRC differs from that of the packets");
    }
    const std::size_t count = turn->departure->packets().size();
    turn->departure->settle();
    return result_reply(200, Code::confirm_transaction, count);
  }

  static void check_travelled(const HttpTransaction& transaction, bool is_expected) {
    if (transaction.crc.empty() != is_expected) return;
    throw Refused(Code::abort,
                  is_expected ? "the transaction has no packets to confirm" : "a transaction has one batch only");
  }

  Handshake wishes() const {
    constexpr std::array<std::pair<const char*, const char*>, 3> properties{
        {{"use-compression", "GZIP"}, {"batch-count", "BATCH_COUNT"}, {"batch-size", "BATCH_SIZE"}}};
    Handshake wished;
    for (const auto& [header, property] : properties) {
      if (const auto value = request_.header(protocol_header(header))) wished.set(property, *value);
    }
    return wished;
  }

  std::string parameter(const std::string& name) const {
    const auto found = request_.query.find(name);
    return found == request_.query.end() ? "" : found->second;
  }

  Site& site_;
  HttpTransactions& transactions_;
  Caller& caller_;
  const WebRequest& request_;
  HttpTransactions::Key key_;
};

}  // namespace

WebReply answer_request(Site& site, HttpTransactions& transactions, Caller& caller, const WebRequest& request) {
  WebReply reply = ApiCall(site, transactions, caller, request).answer();
  reply.headers[protocol_header("protocol-version")] = "1";
  reply.headers[protocol_header("server-transaction-ttl")] = std::to_string(transactions.time_to_live().count());
  return reply;
}

}  // namespace weir::site_to_site::server
