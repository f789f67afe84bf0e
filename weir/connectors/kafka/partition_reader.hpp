// Reads one partition, and makes sure that no message is passed over.
#pragma once

#include <atomic>
#include <optional>

#include "weir/connectors/kafka/consumer.hpp"
#include "weir/connectors/kafka/message_buffer.hpp"
#include "weir/core/error.hpp"

namespace weir::kafka {

/// What the readers of a subtask have in common.
struct Subscription {
  Subscription(const KafkaSourceOptions& source_options, const Decoding& source_decoding, const ReaderContext& context)
      : options(source_options),
        decoding(source_decoding),
        decoder(decoding.make_decoder(context.settings)),
        consumer(options, context) {}

  const KafkaSourceOptions& options;
  const Decoding& decoding;
  std::unique_ptr<MessageDecoder> decoder;
  Consumer consumer;
};

class PartitionReader final : public SplitReader {
 public:
  PartitionReader(PartitionSplit split, PartitionPosition position, Subscription& subscription,
                  const ReaderContext& context);
  PartitionReader(const PartitionReader&) = delete;
  PartitionReader& operator=(const PartitionReader&) = delete;
  ~PartitionReader() override { stop_fetching(); }

  ReadStatus read(SourceOutput& out) override;
  std::string position() const override { return position_.text(); }

 private:
  /// Why the library has stopped, or why what it gives is of no use.
  struct Setback {
    rd_kafka_resp_err_t code;
    std::string text;
  };

  bool is_at_end() const { return split_.end != no_offset && position_.next >= split_.end; }
  void start_fetching(std::int64_t offset);
  void stop_fetching();
  /// Moves all that the library holds into the buffer, which is empty.
  void refill();
  void receive(const rd_kafka_message_t& message);
  void check_witness(const rd_kafka_message_t& message);
  /// Once the buffer is empty: acts on what came after its messages.
  void settle();
  void recover(const Setback& setback);

  PartitionSplit split_;
  PartitionPosition position_;
  Subscription& subscription_;
  const ReaderContext& context_;
  Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
  Queue queue_;
  bool is_fetching_ = false;
  bool awaits_witness_ = false;
  std::atomic<bool> has_news_ = false;

  MessageBuffer buffer_;
  std::size_t refilled_messages_ = 0;
  std::size_t refilled_bytes_ = 0;
  std::int64_t fetched_to_ = 0;  // beyond the buffer's messages, if markers or aborted messages follow them
  bool is_caught_up_ = false;
  std::optional<Setback> setback_;
};

}  // namespace weir::kafka
