#include "weir/connectors/kafka/sink/producer.hpp"

#include <algorithm>
#include <array>

#include "weir/connectors/kafka/sink/admin.hpp"
#include "weir/core/error.hpp"
#include "weir/core/option_values.hpp"
#include "weir/core/text.hpp"

namespace weir::kafka {
namespace {

// librdkafka's limit counts a message's framing too, and has these bounds.
constexpr std::uint64_t framing_allowance = 4096;
constexpr std::uint64_t largest_request = 1'000'000'000;
constexpr std::uint64_t usual_batch_bytes = 1'000'000;

/// Any other error may come of an outage or of being fenced, which a new producer gets over.
bool would_repeat(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_INVALID_REQUIRED_ACKS:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INVALID_GROUP_ID:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE: return true;
    default: return false;
  }
}

std::string remedy_for(rd_kafka_resp_err_t code, std::size_t largest) {
  if (code == RD_KAFKA_RESP_ERR_INVALID_RECORD) return "; a compacted topic, for one, needs a key in each message";
  if (code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP) return "; see the topic's 'message.timestamp.*' settings";
  if (code != RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) return "";
  return "; the largest in its batch has " + format_count(largest, "byte") +
         ". Raise the topic's 'max.message.bytes', or leave such messages out with 'sink.drop-messages-over'. If they "
         "are too large only together, lower the property 'batch.size'";
}

/// Null stands for an absent part, so an empty one needs an address.
char* address_of(const std::optional<std::string_view>& part) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the library copies it
  return part ? const_cast<char*>(part->empty() ? "" : part->data()) : nullptr;
}

rd_kafka_headers_t* make_headers(const MessageView& message) {
  if (message.headers.empty()) return nullptr;
  rd_kafka_headers_t* headers = rd_kafka_headers_new(message.headers.size());
  for (const auto& [name, value] : message.headers) {
    rd_kafka_header_add(headers, name.data(), std::ssize(name), address_of(value), std::ssize(value.value_or("")));
  }
  return headers;
}

}  // namespace

std::uint64_t SinkOptions::largest_message() const {
  const Properties native = translate(properties, Role::producer).values;
  std::uint64_t bytes = std::uint64_t{1} << 20U;  // as in Java
  if (const auto given = native.find("message.max.bytes"); given != native.end()) {
    option::read_value("max.request.size", given->second, [&] { bytes = option::size(given->second, 1, INT32_MAX); });
  }
  return std::min(bytes, largest_request - framing_allowance);
}

Destination::Destination(SinkOptions sink_options, Monitor sink_monitor)
    : options(std::move(sink_options)),
      monitor(std::move(sink_monitor)),
      setup{.role = Role::producer,
            .given = options.properties,
            .defaults = {{"partitioner", "murmur2_random"}, {"retry.backoff.ms", "10"}},
            .fixed = {{"delivery.report.only.error", "true"},
                      {"message.max.bytes", std::to_string(options.largest_message() + framing_allowance)}}} {
  Properties given = translate(options.properties, Role::producer).values;
  if (options.is_exactly_once) {
    // A job from Flink, whose default is at-least-once, may ask for less than transactions need.
    const std::string timeout = given.try_emplace("transaction.timeout.ms", "60000").first->second;
    setup.fixed.insert({{"acks", "all"},
                        {"enable.idempotence", "true"},
                        {"max.in.flight.requests.per.connection", "5"},
                        {"delivery.timeout.ms", timeout}});
    return;
  }
  // At 0 the client's threads take a third of a core for 10,000 messages a second, and the slowest arrive later.
  setup.defaults.insert({{"linger.ms", "0.5"}, {"delivery.timeout.ms", "0"}});
  // Either keeps a partition's order through retries, but idempotence needs the word of all replicas.
  const bool trusts_leader = given["acks"] == "1";
  trusts_leader ? setup.defaults.emplace("max.in.flight.requests.per.connection", "1")
                : setup.defaults.emplace("enable.idempotence", "true");
}

std::string Destination::subject() const {
  return "Kafka at " + translate(options.properties, Role::producer).values["bootstrap.servers"];
}

void Destination::survey(const std::stop_token& stop) {
  Client client({.role = Role::producer, .given = options.properties}, monitor);
  // Unlike Java's client, librdkafka does not split a batch that turns out too large.
  std::uint64_t batch_bytes = usual_batch_bytes;
  for (const std::string& topic : options.topics) {
    client.partition_count(topic, stop);
    throw_if_stopped(stop);
    batch_bytes = std::min(batch_bytes, largest_batch(client, topic, stop).value_or(batch_bytes));
  }
  setup.defaults["batch.size"] = std::to_string(std::max<std::uint64_t>(batch_bytes, 1));
}

Producer::Producer(const Destination& destination, const std::string& transactional_id, std::stop_token stop)
    : destination_(destination), stop_(std::move(stop)) {
  ClientSetup setup = destination.setup;
  if (!transactional_id.empty()) setup.fixed["transactional.id"] = transactional_id;
  setup.adjust = [](rd_kafka_conf_t* conf) { rd_kafka_conf_set_dr_msg_cb(conf, on_report); };
  client_ = std::make_shared<Client>(setup, destination.monitor);
  usual_topic_ = &topic_of({.topic = destination.options.topics.front()});
}

void Producer::on_report(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* /*client*/) {
  Refusal& refusal = *static_cast<Refusal*>(message->_private);
  // The cause of an abort may be reported after the messages that it has purged.
  if (refusal.code == RD_KAFKA_RESP_ERR_NO_ERROR || (would_repeat(message->err) && !would_repeat(refusal.code)))
    refusal = {message->err, rd_kafka_topic_name(message->rkt)};
  if (refusal.code == message->err) refusal.bytes = std::max(refusal.bytes, message->len + message->key_len);
}

const Producer::Topic& Producer::topic_of(const MessageView& message) {
  const auto known = message.topic ? topics_.find(*message.topic) : topics_.end();
  const Topic* found = !message.topic ? usual_topic_ : known == topics_.end() ? nullptr : &known->second;
  if (found != nullptr && message.partition.value_or(0) < found->partitions) return *found;

  const std::string name(message.topic.value_or(destination_.options.topics.front()));
  const std::int32_t partitions = client_->partition_count(name, stop_).value_or(0);
  throw_if_stopped(stop_);
  if (message.partition.value_or(0) >= partitions) {
    throw_permanent("a message is for the partition " + std::to_string(message.partition.value_or(0)) +
                    " of the topic '" + name + "', which has only " + std::to_string(partitions) + "; add partitions");
  }
  Topic& topic = topics_[name];
  topic.handle.reset(rd_kafka_topic_new(client_->get(), name.c_str(), nullptr));
  topic.partitions = partitions;
  return topic;
}

void Producer::send(std::string_view piece, std::uint32_t subtask) {
  has_sent_ = true;
  MessageView message;
  for (PieceReader reader(piece); reader.next(message);) {
    if (message.size() <= destination_.options.drops_messages_over) {
      enqueue(message, subtask);
      continue;
    }
    destination_.monitor.counter("kafka_dropped_messages").add();
    destination_.monitor.event("dropped a message of " + format_count(message.size(), "byte"));
  }
  poll(0);
}

void Producer::enqueue(const MessageView& message, std::uint32_t subtask) {
  const Topic& topic = topic_of(message);
  const std::int32_t partition = message.partition.value_or(destination_.options.has_fixed_partitions
                                                                ? static_cast<std::int32_t>(subtask) % topic.partitions
                                                                : RD_KAFKA_PARTITION_UA);
  // The library takes 0 for the present moment.
  const std::int64_t time = message.timestamp ? std::max<std::int64_t>(to_millis(*message.timestamp), 1) : 0;
  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers(make_headers(message));
  for (bool was_empty = false;; was_empty = rd_kafka_outq_len(client_->get()) == 0) {
    const rd_kafka_resp_err_t code =
        rd_kafka_producev(client_->get(), RD_KAFKA_VTYPE_RKT, topic.handle.get(), RD_KAFKA_VTYPE_PARTITION, partition,
                          RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, address_of(message.key),
                          message.key.value_or("").size(), RD_KAFKA_VTYPE_VALUE, address_of(message.value),
                          message.value.value_or("").size(), RD_KAFKA_VTYPE_TIMESTAMP, time, RD_KAFKA_VTYPE_OPAQUE,
                          &refusal_, RD_KAFKA_VTYPE_HEADERS, headers.get(), RD_KAFKA_VTYPE_END);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
    poll(code == RD_KAFKA_RESP_ERR__QUEUE_FULL ? 1 : 0);
    if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL)
      fail(code, "send a message of " + format_count(message.size(), "byte"), rd_kafka_err2str(code));
    if (was_empty)
      throw_permanent("a message of " + format_count(message.size(), "byte") + " needs a larger 'buffer.memory'");
  }
  std::ignore = headers.release();  // the message has taken them
}

void Producer::flush() {
  if (!std::exchange(has_sent_, false)) return;
  while (rd_kafka_flush(client_->get(), poll_slice_ms) == RD_KAFKA_RESP_ERR__TIMED_OUT) poll(0);
  poll(0);
  client_->note_success();
}

void Producer::poll(int timeout_ms) {
  client_->poll(timeout_ms);
  throw_if_stopped(stop_);
  if (refusal_.code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  fail(refusal_.code, "write to the topic '" + refusal_.topic + "'",
       rd_kafka_err2str(refusal_.code) + remedy_for(refusal_.code, refusal_.bytes));
}

void Producer::fail(rd_kafka_resp_err_t code, const std::string& action, const std::string& reason) const {
  std::array<char, 512> cause{};
  const rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(client_->get(), cause.data(), cause.size());
  if (would_repeat(code) || would_repeat(fatal)) {
    throw_permanent("cannot " + action + " in " + client_->subject() + ": " +
                    (would_repeat(code) ? reason : cause.data()));
  }
  throw Error(ErrorKind::transient, "cannot " + action + ": " + reason);
}

}  // namespace weir::kafka
