#include "weir/connectors/site_to_site/client/http_link.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <deque>
#include <thread>

#include "weir/core/backoff.hpp"
#include "weir/core/text.hpp"

namespace weir::site_to_site {
namespace {

std::string header(const char* name) { return std::string("x-nifi-site-to-site-") + name; }

HttpCall json_call(std::string method, std::string target) {
  return {std::move(method), std::move(target), {{"Accept", "application/json"}, {header("protocol-version"), "1"}}};
}

HttpCall transaction_call(const ClientOptions& options, std::string method, std::string target) {
  HttpCall call = json_call(std::move(method), std::move(target));
  const auto add_limit = [&](const char* name, auto limit) {
    if (limit > 0) call.headers[header(name)] = std::to_string(limit);
  };
  if (options.compresses) call.headers[header("use-compression")] = "true";
  add_limit("request-expiration", options.timeout.count());
  add_limit("batch-count", options.batch.count);
  add_limit("batch-size", options.batch.bytes);
  add_limit("batch-duration", options.batch.duration.count());
  return call;
}

/// NiFi's access check, and a proxy, answer in plain text.
Response response_in(const HttpAnswer& answer) {
  if (std::optional<Response> result = parse_result(answer.body)) return std::move(*result);
  const Code code = answer.status == 401 || answer.status == 403 ? Code::unauthorized
                    : answer.status == 404                       ? Code::unknown_port
                                                                 : Code::abort;
  return {code, "HTTP status " + std::to_string(answer.status) + (answer.body.empty() ? "" : ", " + answer.body)};
}

/// A reply's body, which gives its memory back as it is read.
class SpooledBody final : public Input {
 public:
  void add(std::string_view bytes) {
    constexpr std::size_t block_size = std::size_t{96} << 10U;
    if (blocks_.empty() || blocks_.back().size() + bytes.size() > block_size)
      blocks_.emplace_back().reserve(block_size);
    blocks_.back() += bytes;
    size_ += bytes.size();
  }
  std::uint64_t size() const { return size_; }

 private:
  std::string_view refill() override {
    if (blocks_.empty()) return {};
    current_ = std::move(blocks_.front());
    blocks_.pop_front();
    return current_;
  }

  std::deque<std::string> blocks_;
  std::string current_;
  std::uint64_t size_ = 0;
};

/// A transaction at a peer, which a thread keeps from expiring for as long as this lives.
class HttpTransaction {
 public:
  HttpTransaction(const Route& route, HttpChannel& channel, const RemotePort& port) : route_(route), channel_(channel) {
    path_ = std::string(api_path) + "/data-transfer/" + (port.direction == Direction::send ? "input" : "output") +
            "-ports/" + port.id + "/transactions";
    const HttpAnswer answer = channel_.exchange(transaction_call(route_.options, "POST", path_));
    if (answer.status != 201) throw_response(peer(), response_in(answer));
    // Only the id is taken from the location, so no peer can send the client and its credentials to another host.
    const std::string id = answer.location.substr(answer.location.rfind('/') + 1);
    if (!is_plain_id(id)) throw_failure(peer() + " gave '" + excerpt(answer.location) + "' as a transaction's URL");
    path_ += "/" + id;

    std::uint16_t ttl_seconds = 30;
    std::from_chars(answer.transaction_ttl.data(), answer.transaction_ttl.data() + answer.transaction_ttl.size(),
                    ttl_seconds);
    const Duration interval = Duration{500} * std::max<int>(ttl_seconds, 1);
    extender_ = std::jthread([this, interval](const std::stop_token& stop) { keep_extending(interval, stop); });
  }

  std::string peer() const { return channel_.server().text(); }
  bool has_expired() const { return has_expired_; }
  HttpCall flow_files(std::string method) const {
    return transaction_call(route_.options, std::move(method), path_ + "/flow-files");
  }

  Response end(Code code, const std::string& checksum = {}) {
    const std::string query =
        "?responseCode=" + std::to_string(static_cast<int>(code)) + (checksum.empty() ? "" : "&checksum=" + checksum);
    return response_in(channel_.exchange(transaction_call(route_.options, "DELETE", path_ + query)));
  }

 private:
  void keep_extending(Duration interval, const std::stop_token& stop) {
    HttpChannel channel(route_, channel_.server(), stop);
    while (!has_expired_ && pause_for(interval, stop)) {
      try {
        has_expired_ = channel.exchange(transaction_call(route_.options, "PUT", path_)).status == 404;
      } catch (const std::exception&) {
        // The next one may be in time, and if it is not, the transaction's end says so.
      }
    }
  }

  const Route& route_;
  HttpChannel& channel_;
  std::string path_;
  std::atomic<bool> has_expired_ = false;
  std::jthread extender_;
};

class HttpLink final : public PeerLink {
 public:
  HttpLink(const Route& route, const HostPort& peer, RemotePort port)
      : route_(route), port_(std::move(port)), channel_(route, peer, route.stop) {}

  Transfer send(const std::vector<std::string_view>& packets) override {
    HttpTransaction transaction(route_, channel_, port_);
    std::string crc;
    HttpCall upload = transaction.flow_files("POST");
    upload.headers["Accept"] = "text/plain";
    upload.headers["Content-Type"] = "application/octet-stream";
    upload.write_body = [&](Output& body) {
      PacketWriter writer(body, route_.options.compresses);
      for (const std::string_view packet : packets) writer.write(packet);
      crc = writer.crc();
    };
    const HttpAnswer answer = channel_.exchange(upload);
    if (answer.status != 202) throw_response(transaction.peer(), response_in(answer));
    if (answer.body != crc) {
      transaction.end(Code::bad_checksum);
      throw_response(transaction.peer(), {Code::bad_checksum});
    }
    const Response end = transaction.end(Code::confirm_transaction);
    Transfer transfer = Transfer::of(packets);
    transfer.is_peer_full = end.code == Code::finished_but_destination_full;
    if (end.code != Code::transaction_finished && !transfer.is_peer_full) throw_response(transaction.peer(), end);
    return transfer;
  }

  Transfer receive(Intake& intake) override {
    HttpTransaction transaction(route_, channel_, port_);
    SpooledBody body;
    if (!download(transaction, body)) return {};
    PacketReader reader(body, route_.options.compresses, route_.options.limits);
    std::vector<Packet> packets;
    while (!body.is_at_end()) packets.push_back(reader.read());
    const Transfer transfer = Transfer::of(packets);

    // The one request that compares the CRC also makes the peer drop its copy, so it must come last.
    if (!intake.store(std::move(packets),
                      [&] { return !route_.stop.stop_requested() && !transaction.has_expired(); })) {
      transaction.end(Code::cancel_transaction);
      throw_failure("the packets of " + transaction.peer() + " were not stored");
    }
    const Response end = transaction.end(Code::confirm_transaction, reader.crc());
    if (end.code == Code::bad_checksum) {
      throw_permanent(format_count(transfer.packets, "packet") + " from " + transaction.peer() +
                      " failed the CRC after they were stored, and may be damaged; it keeps its copy. Use TLS, or the "
                      "RAW transport, which compares the CRC first");
    }
    if (end.code != Code::confirm_transaction) throw_response(transaction.peer(), end);
    return transfer;
  }

  void probe() override { HttpTransaction(route_, channel_, port_).end(Code::cancel_transaction); }
  bool is_closed() const override { return false; }  // the channel connects again

 private:
  /// Returns whether there is anything.
  bool download(const HttpTransaction& transaction, SpooledBody& body) {
    struct TooLarge {};
    const std::uint64_t limit = route_.options.limits.transaction_bytes;
    HttpCall call = transaction.flow_files("GET");
    call.headers.erase("Accept");
    call.take_body = [&](std::string_view bytes) {
      body.add(bytes);
      if (body.size() > limit) throw TooLarge();
    };
    try {
      const HttpAnswer answer = channel_.exchange(call);
      if (answer.status != 200 && answer.status != 202) throw_response(transaction.peer(), response_in(answer));
    } catch (const TooLarge&) {
      throw_permanent(transaction.peer() + " sends a transaction past the limit of " + format_bytes(limit) +
                      "; ask for smaller batches");
    }
    return body.size() > 0;
  }

  const Route& route_;
  RemotePort port_;
  HttpChannel channel_;
};

}  // namespace

std::unique_ptr<PeerLink> open_http_link(const Route& route, const HostPort& peer, const RemotePort& port) {
  return std::make_unique<HttpLink>(route, peer, port);
}

std::vector<PeerStatus> ask_for_http_peers(const Route& route, const HostPort& peer) {
  const HttpAnswer answer =
      HttpChannel(route, peer, route.stop).exchange(json_call("GET", std::string(api_path) + "/site-to-site/peers"));
  if (answer.status != 200) throw_response(peer.text(), response_in(answer));
  std::optional<std::vector<PeerStatus>> peers = parse_peers(answer.body, route.tls != nullptr);
  if (!peers)
    throw_failure(peer.text() + " sent no list of up to " + format_count(max_peers, "peer") + ": " +
                  excerpt(answer.body));
  return std::move(*peers);
}

Site ask_for_site(HttpChannel& channel, const Url& url) {
  const HttpAnswer answer = channel.exchange(json_call("GET", url.api + "/site-to-site"));
  if (std::optional<Site> site = answer.status == 200 ? parse_site(answer.body) : std::nullopt) return std::move(*site);
  const std::string status = " (HTTP status " + std::to_string(answer.status) + ")";
  // NiFi answers 409 while its flow is loading.
  if (answer.status >= 500 || answer.status == 409 || answer.status == 429)
    throw_failure(url.text() + " is not ready" + status);
  if (answer.status == 401 || answer.status == 403) throw_response(url.text(), response_in(answer));
  throw Rejection(Rejection::Cause::other,
                  url.text() + " does not describe a site-to-site server" + status +
                      "; give the address of NiFi's web interface, or the one that the Weir job listens on");
}

}  // namespace weir::site_to_site
