#include "weir/connectors/kafka/client.hpp"

#include <algorithm>
#include <array>

#include <spdlog/spdlog.h>

#include "weir/connectors/kafka/trust_store.hpp"
#include "weir/core/backoff.hpp"
#include "weir/core/error.hpp"

namespace weir::kafka {
namespace {

using ErrorText = std::array<char, 512>;

/// The library gives the same codes for a connection that breaks during a handshake, so only its text tells.
bool is_refusal(rd_kafka_resp_err_t code, std::string_view reason) {
  const auto says = [&](std::string_view words) { return reason.find(words) != std::string_view::npos; };
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION) return !says("Local: ") && !says("Disconnected");
  return says("certificate verify failed") || says("SSL alert number") || says("wrong version number");
}

std::string remedy_for_refusal(std::string_view reason) {
  // Earlier versions repeat their nonce, which looks like a wrong password.
  constexpr int first_with_correct_scram = 0x02060100;
  const bool may_be_library = reason.find("SCRAM") != reason.npos && rd_kafka_version() < first_with_correct_scram;
  return std::string("; check the sasl.* and ssl.* properties") +
         (may_be_library ? ". With Kafka 4, SCRAM needs librdkafka 2.6.1 or later; put one on LD_LIBRARY_PATH" : "");
}

/// What matters also comes as an error, so this is for the property `debug`.
void log_line(const rd_kafka_t* /*handle*/, int level, const char* facility, const char* text) {
  constexpr int syslog_debug = 7;
  spdlog::log(level == syslog_debug ? spdlog::level::warn : spdlog::level::debug, "librdkafka {}: {}", facility, text);
}

Properties all_properties(const ClientSetup& setup) {
  NativeProperties native = translate(setup.given, setup.role);
  if (!native.trust_store.empty())
    native.values["ssl.ca.pem"] = read_trust_store(native.trust_store, native.trust_store_password);
  // insert() keeps what is there already.
  Properties all = setup.fixed;
  all.insert(native.values.begin(), native.values.end());
  all.insert(setup.defaults.begin(), setup.defaults.end());
  all.insert({{"client.id", "weir"},
              {"socket.nagle.disable", "true"},
              {"socket.keepalive.enable", "true"},
              {"reconnect.backoff.max.ms", "1000"},
              {"allow.auto.create.topics", "false"}});
  return all;
}

}  // namespace

bool may_pass(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__RESOLVE:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT:
    case RD_KAFKA_RESP_ERR__WAIT_COORD:
    case RD_KAFKA_RESP_ERR__WAIT_CACHE:
    case RD_KAFKA_RESP_ERR__SSL:             // poll() has thrown if it was a refusal
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:  // likewise
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
    case RD_KAFKA_RESP_ERR_CONCURRENT_TRANSACTIONS:
    case RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR:
    case RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT: return true;
    default: return false;
  }
}

Client::Client(const ClientSetup& setup, Monitor monitor) : monitor_(std::move(monitor)) {
  const Properties properties = all_properties(setup);
  subject_ = "Kafka at " + properties.at("bootstrap.servers");
  creates_topics_ = properties.at("allow.auto.create.topics") == "true";
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  ErrorText error{};
  for (const auto& [name, value] : properties) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), error.data(), error.size()) != RD_KAFKA_CONF_OK)
      throw_permanent("the Kafka property '" + name + "' cannot be used: " + error.data());
  }
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), log_line);
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  if (setup.adjust) setup.adjust(conf.get());
  const rd_kafka_type_t type = setup.role == Role::consumer ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER;
  handle_.reset(rd_kafka_new(type, conf.get(), error.data(), error.size()));
  if (!handle_) throw_permanent("cannot set up the client for " + subject_ + ": " + error.data());
  std::ignore = conf.release();  // the handle has taken it
}

void Client::on_error(rd_kafka_t* /*handle*/, int code, const char* reason, void* self) {
  Client& client = *static_cast<Client*>(self);
  const auto error = static_cast<rd_kafka_resp_err_t>(code);
  // The first says no more than the errors before it, and the calls that a fatal error ends report that.
  if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || error == RD_KAFKA_RESP_ERR__FATAL) return;
  const std::scoped_lock lock(client.mutex_);
  if (is_refusal(error, reason)) {
    client.refusal_ = reason;
    return;
  }
  client.connection_failure_ = reason;
  client.is_troubled_ = true;
  report_outage(client.monitor_, client.subject_, reason);
}

void Client::poll(int timeout_ms) {
  rd_kafka_poll(get(), timeout_ms);
  const std::scoped_lock lock(mutex_);
  if (!refusal_.empty())
    throw_permanent("cannot connect to " + subject_ + ": " + refusal_ + remedy_for_refusal(refusal_));
}

void Client::note_success() {
  if (!is_troubled_) return;
  const std::scoped_lock lock(mutex_);
  is_troubled_ = false;
  connection_failure_.clear();
  monitor_.set_trouble(subject_, "");
}

void Client::check(rd_kafka_resp_err_t code, const std::string& action) {
  poll();
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  if (!may_pass(code)) throw_permanent("cannot " + action + " in " + subject_ + ": " + rd_kafka_err2str(code));
  const std::scoped_lock lock(mutex_);
  throw Error(ErrorKind::transient,
              "cannot " + action + ": " + (connection_failure_.empty() ? rd_kafka_err2str(code) : connection_failure_));
}

bool Client::request(const std::string& action, const std::stop_token& stop,
                     FunctionRef<rd_kafka_resp_err_t(int timeout_ms)> call) {
  // A call cannot be interrupted, so its timeout is how long cancelling may take.
  int timeout_ms = 500;
  constexpr int longest_timeout_ms = 8000;
  return keep_trying(subject_, monitor_, stop, [&] {
    const rd_kafka_resp_err_t code = call(timeout_ms);
    if (code == RD_KAFKA_RESP_ERR__TIMED_OUT && !is_troubled_)
      timeout_ms = std::min(2 * timeout_ms, longest_timeout_ms);
    check(code, action);
    note_success();
  });
}

std::optional<std::int32_t> Client::partition_count(const std::string& topic, const std::stop_token& stop) {
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle(rd_kafka_topic_new(get(), topic.c_str(), nullptr));
  if (!handle) throw_permanent("'" + topic + "' is not the name of a Kafka topic");
  // A topic that has just been made, or one on a broker that has just started, is unknown for a moment.
  int doubts = creates_topics_ ? 6 : 2;
  std::optional<std::int32_t> count;
  request("look up the topic '" + topic + "'", stop, [&](int timeout_ms) {
    const rd_kafka_metadata_t* reply = nullptr;
    if (const auto code = rd_kafka_metadata(get(), 0, handle.get(), &reply, timeout_ms)) return code;
    const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> owner(reply);
    if (reply->topic_cnt != 1) return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    const rd_kafka_resp_err_t code = reply->topics->err;
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
      if (doubts-- > 0) return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
      throw_permanent(subject_ + " has no topic '" + topic + "'; create it, or correct the name");
    }
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) count = reply->topics->partition_cnt;
    return code;
  });
  return count;
}

}  // namespace weir::kafka
