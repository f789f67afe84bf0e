// Holds the messages that have been taken from librdkafka, side by side, until they are decoded.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weir/connectors/kafka/kafka_source.hpp"
#include "weir/connectors/kafka/library.hpp"

namespace weir::kafka {

Envelope envelope_of(const rd_kafka_message_t& message);

class MessageBuffer {
 public:
  explicit MessageBuffer(const Decoding& decoding)
      : needs_keys_(decoding.needs_keys), needs_headers_(decoding.needs_headers) {}

  bool empty() const { return taken_ == envelopes_.size(); }

  // It is filled by clear() and then add(), and emptied by take().
  void clear();
  void add(const rd_kafka_message_t& message);
  /// Up to `limit` messages, which last until the next call.
  Messages take(const PartitionName& partition, std::size_t limit);

 private:
  class Parts {
   public:
    void clear();
    void add(const void* data, std::size_t size);
    std::span<const std::string_view> view(std::size_t first, std::size_t count);

   private:
    std::vector<char> bytes_;  // longer than what is used, by a decoder's slack at least
    std::vector<std::size_t> starts_{0};
    std::vector<std::string_view> views_;
  };

  bool needs_keys_;
  bool needs_headers_;
  std::vector<Envelope> envelopes_;
  Parts keys_;
  Parts values_;
  std::vector<std::vector<KafkaHeader>> headers_;
  std::size_t taken_ = 0;
};

}  // namespace weir::kafka
