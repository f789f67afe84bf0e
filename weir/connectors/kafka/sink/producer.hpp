// Sends the messages of pieces. Its members block, and throw a transient error once a stop is requested.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "weir/connectors/kafka/client.hpp"
#include "weir/connectors/kafka/sink/piece.hpp"
#include "weir/connectors/kafka/sink/sink_options.hpp"

namespace weir::kafka {

/// What the producers of one subtask share.
struct Destination {
  Destination(SinkOptions sink_options, Monitor sink_monitor);

  /// Waits for a broker, checks that the topics exist, and fits the batches to them.
  void survey(const std::stop_token& stop);
  std::string subject() const;

  SinkOptions options;
  Monitor monitor;
  ClientSetup setup;
};

/// One thread uses it. After an error it is of no more use, and what it had been given may or may not arrive.
class Producer {
 public:
  /// With an empty id it has no transactions.
  Producer(const Destination& destination, const std::string& transactional_id, std::stop_token stop);

  /// Returns once the messages are queued. `subtask` is the one that made them.
  void send(std::string_view piece, std::uint32_t subtask);
  /// Returns once the brokers have all that was sent.
  void flush();

  const std::shared_ptr<Client>& client() const { return client_; }
  /// Throws for an error of the library's: a permanent one only if no other try could succeed.
  [[noreturn]] void fail(rd_kafka_resp_err_t code, const std::string& action, const std::string& reason) const;

 private:
  struct Topic {
    Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle;
    std::int32_t partitions = 0;
  };
  /// The first error that a delivery report has given, and the largest message that it hit.
  struct Refusal {
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    std::string topic;
    std::size_t bytes = 0;
  };

  static void on_report(rd_kafka_t* handle, const rd_kafka_message_t* message, void* client);

  const Topic& topic_of(const MessageView& message);
  void enqueue(const MessageView& message, std::uint32_t subtask);
  void poll(int timeout_ms);

  const Destination& destination_;
  std::stop_token stop_;
  Refusal refusal_;
  std::shared_ptr<Client> client_;
  std::map<std::string, Topic, std::less<>> topics_;
  const Topic* usual_topic_ = nullptr;
  bool has_sent_ = false;  // since the last flush
};

}  // namespace weir::kafka
