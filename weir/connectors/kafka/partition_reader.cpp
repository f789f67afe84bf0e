#include "weir/connectors/kafka/partition_reader.hpp"

#include <algorithm>

#include "weir/core/encoding.hpp"

namespace weir::kafka {
namespace {

constexpr rd_kafka_resp_err_t out_of_range = RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET;
constexpr rd_kafka_resp_err_t other_log = RD_KAFKA_RESP_ERR__CONFLICT;

std::uint64_t fingerprint_of(const Envelope& envelope, std::string_view value) {
  return checksum(value, static_cast<std::uint64_t>(envelope.timestamp));
}

}  // namespace

PartitionReader::PartitionReader(PartitionSplit split, PartitionPosition position, Subscription& subscription,
                                 const ReaderContext& context)
    : split_(std::move(split)),
      position_(position),
      subscription_(subscription),
      context_(context),
      topic_(rd_kafka_topic_new(subscription.consumer.client().get(), split_.name.topic.c_str(), nullptr)),
      buffer_(subscription.decoding) {
  awaits_witness_ = position_.witness != no_offset;
  if (!is_at_end()) start_fetching(awaits_witness_ ? position_.witness : position_.next);
}

void PartitionReader::start_fetching(std::int64_t offset) {
  stop_fetching();
  is_caught_up_ = false;
  fetched_to_ = position_.next;
  queue_.reset(rd_kafka_queue_new(subscription_.consumer.client().get()));
  const auto on_news = [](rd_kafka_t* /*handle*/, void* self) {
    PartitionReader& reader = *static_cast<PartitionReader*>(self);
    reader.has_news_ = true;
    reader.context_.wake();
  };
  rd_kafka_queue_cb_event_enable(queue_.get(), on_news, this);
  is_fetching_ = rd_kafka_consume_start_queue(topic_.get(), split_.name.number, offset, queue_.get()) == 0;
  if (!is_fetching_)
    throw_permanent("cannot read " + split_.name.text() + ": " + rd_kafka_err2str(rd_kafka_last_error()));
}

void PartitionReader::stop_fetching() {
  if (queue_) rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
  if (std::exchange(is_fetching_, false)) rd_kafka_consume_stop(topic_.get(), split_.name.number);
}

ReadStatus PartitionReader::read(SourceOutput& out) {
  if (buffer_.empty() && has_news_.exchange(false)) refill();
  if (!buffer_.empty()) {
    const Messages messages = buffer_.take(split_.name, out.limit());
    subscription_.decoder->decode(messages, out);
    const Envelope& last = messages.envelopes.back();
    position_ = {last.offset + 1, last.offset, fingerprint_of(last, messages.values.back())};
    // What it has read goes out before any error that follows it.
    if (!buffer_.empty() || setback_) return ReadStatus::more();
  }
  settle();
  if (is_at_end()) return ReadStatus::finished();
  if (has_news_) return ReadStatus::more();
  return is_caught_up_ && !subscription_.consumer.client().is_troubled() ? ReadStatus::caught_up()
                                                                         : ReadStatus::fetching();
}

void PartitionReader::refill() {
  buffer_.clear();
  refilled_messages_ = refilled_bytes_ = 0;
  const auto on_message = [](rd_kafka_message_t* message, void* self) {
    static_cast<PartitionReader*>(self)->receive(*message);
  };
  rd_kafka_consume_callback_queue(queue_.get(), 0, on_message, this);
  // Half, since the library also counts markers, which it does not show.
  if (refilled_messages_ >= prefetched_messages / 2 || refilled_bytes_ >= prefetched_bytes / 2)
    subscription_.consumer.resume_fetching(split_.name);
}

void PartitionReader::receive(const rd_kafka_message_t& message) {
  ++refilled_messages_;
  refilled_bytes_ += message.len;
  if (setback_) return;
  is_caught_up_ = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_caught_up_) [[unlikely]] {
    if (!may_pass(message.err)) setback_ = {message.err, rd_kafka_message_errstr(&message)};
    return;
  }
  if (awaits_witness_) [[unlikely]] {
    check_witness(message);
    if (setback_ || message.offset < position_.next) return;
  }
  const bool is_wanted = !is_caught_up_ && (split_.end == no_offset || message.offset < split_.end);
  if (is_wanted) buffer_.add(message);
  fetched_to_ = is_wanted ? message.offset + 1 : message.offset;
}

// If what comes first is at `next` or beyond, compaction has removed the witness and there is no telling.
void PartitionReader::check_witness(const rd_kafka_message_t& message) {
  awaits_witness_ = false;
  if (message.offset >= position_.next) return;
  const std::string_view value(static_cast<const char*>(message.payload), message.len);
  if (is_caught_up_ || message.offset != position_.witness ||
      fingerprint_of(envelope_of(message), value) != position_.fingerprint) {
    setback_ = {other_log};
  }
}

void PartitionReader::settle() {
  position_.next = std::max(position_.next, split_.end == no_offset ? fetched_to_ : std::min(fetched_to_, split_.end));
  if (const std::optional<Setback> setback = std::exchange(setback_, std::nullopt); setback && !is_at_end())
    recover(*setback);
}

void PartitionReader::recover(const Setback& setback) {
  const std::string place = split_.name.text() + " at offset " + std::to_string(position_.next);
  if (setback.code == out_of_range && std::exchange(awaits_witness_, false)) return start_fetching(position_.next);
  if (setback.code != out_of_range && setback.code != other_log) {
    // The next attempt finds out whether the topic is gone for good.
    const bool is_gone = setback.code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION ||
                         setback.code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
                         setback.code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    throw Error(is_gone ? ErrorKind::transient : ErrorKind::permanent, "cannot read " + place + ": " + setback.text);
  }
  const std::string cause =
      setback.code == other_log
          ? "the message before it is not the one that was read, so the topic was recreated or its log truncated"
          : "that offset is out of range, so retention has removed it, or the topic was recreated or its log truncated";
  if (!subscription_.options.skips_missing_offsets) {
    throw_permanent("cannot read " + place + ": " + cause +
                    ". To go on from the earliest offset, set 'scan.missing-offsets' = 'skip' (in C++, "
                    "skips_missing_offsets); to start over, use --fresh");
  }
  context_.monitor.event("going on from the earliest offset in place of " + place + ": " + cause);
  position_ = {};
  start_fetching(RD_KAFKA_OFFSET_BEGINNING);
}

}  // namespace weir::kafka
