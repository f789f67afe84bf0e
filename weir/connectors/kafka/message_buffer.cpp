#include "weir/connectors/kafka/message_buffer.hpp"

#include <algorithm>

namespace weir::kafka {
namespace {

std::vector<KafkaHeader> headers_of(const rd_kafka_message_t& message) {
  std::vector<KafkaHeader> all;
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return all;
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  while (rd_kafka_header_get_all(headers, all.size(), &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    all.push_back({.name = name});
    if (value != nullptr) all.back().value.emplace(static_cast<const char*>(value), size);
  }
  return all;
}

}  // namespace

Envelope envelope_of(const rd_kafka_message_t& message) {
  rd_kafka_timestamp_type_t type{};
  const std::int64_t timestamp = rd_kafka_message_timestamp(&message, &type);
  return {message.offset, timestamp, message.key != nullptr, message.payload != nullptr,
          type == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME};
}

void MessageBuffer::Parts::clear() {
  // A partition that has caught up does not keep the memory of its backlog.
  constexpr std::size_t always_kept = 64 << 10;
  if (bytes_.size() > always_kept + 8 * starts_.back()) *this = {};
  starts_.resize(1);
}

void MessageBuffer::Parts::add(const void* data, std::size_t size) {
  const std::size_t start = starts_.back();
  const std::size_t needed = start + size + 1 + reader_slack;
  if (needed > bytes_.size()) bytes_.resize(needed + needed / 2);
  *std::copy_n(static_cast<const char*>(data), size, &bytes_[start]) = '\n';
  starts_.push_back(start + size + 1);
}

std::span<const std::string_view> MessageBuffer::Parts::view(std::size_t first, std::size_t count) {
  views_.resize(count);
  for (std::size_t at = first; at < first + count; ++at)
    views_[at - first] = {&bytes_[starts_[at]], starts_[at + 1] - starts_[at] - 1};
  return views_;
}

void MessageBuffer::clear() {
  envelopes_.clear();
  keys_.clear();
  values_.clear();
  headers_.clear();
  taken_ = 0;
}

void MessageBuffer::add(const rd_kafka_message_t& message) {
  envelopes_.push_back(envelope_of(message));
  values_.add(message.payload, message.len);
  if (needs_keys_) keys_.add(message.key, message.key_len);
  if (needs_headers_) headers_.push_back(headers_of(message));
}

Messages MessageBuffer::take(const PartitionName& partition, std::size_t limit) {
  const std::size_t count = std::min(limit, envelopes_.size() - taken_);
  const std::size_t first = std::exchange(taken_, taken_ + count);
  Messages messages{partition, std::span(envelopes_).subspan(first, count), values_.view(first, count)};
  if (needs_keys_) messages.keys = keys_.view(first, count);
  if (needs_headers_) messages.headers = std::span(headers_).subspan(first, count);
  return messages;
}

}  // namespace weir::kafka
