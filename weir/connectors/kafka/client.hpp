// One librdkafka client. It turns the library's complaints into troubles, which pass, and permanent errors.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "weir/connectors/kafka/library.hpp"
#include "weir/connectors/kafka/properties.hpp"
#include "weir/core/function_ref.hpp"
#include "weir/core/monitor.hpp"

namespace weir::kafka {

struct ClientSetup {
  Role role = Role::consumer;
  Properties given;     // by the job, in either spelling
  Properties defaults;  // in the names that translate() gives, for what the job leaves open
  Properties fixed;     // likewise, whatever the job says
  /// For callbacks. The opaque pointer, and the callbacks for logs and errors, are the client's own.
  std::function<void(rd_kafka_conf_t*)> adjust;
};

/// Whether asking again can help.
bool may_pass(rd_kafka_resp_err_t code);

/// Any thread may use it. Making one does not wait for a broker.
class Client {
 public:
  /// Throws a permanent error for a property, key or certificate that librdkafka refuses.
  Client(const ClientSetup& setup, Monitor monitor);

  rd_kafka_t* get() const { return handle_.get(); }
  /// "Kafka at host:9092", for errors and troubles.
  const std::string& subject() const { return subject_; }

  /// Runs the callbacks that are due. Throws a permanent error once a broker has refused the client's credentials, or
  /// either side the other's certificate. A broker that cannot be reached becomes a trouble.
  void poll(int timeout_ms = 0);
  bool is_troubled() const { return is_troubled_; }
  /// Takes the trouble back, since a broker has answered.
  void note_success();

  /// Throws for a `code` that is an error: "cannot ACTION", transient if it may pass.
  void check(rd_kafka_resp_err_t code, const std::string& action);
  /// Repeats `call` while it gives errors that may pass, and throws for others. Its timeouts are short unless the
  /// broker proves slow. Returns false if `stop` came first.
  bool request(const std::string& action, const std::stop_token& stop,
               FunctionRef<rd_kafka_resp_err_t(int timeout_ms)> call);

  /// The number of a topic's partitions. A missing topic is a permanent error, unless the broker creates it.
  std::optional<std::int32_t> partition_count(const std::string& topic, const std::stop_token& stop);

 private:
  static void on_error(rd_kafka_t* handle, int code, const char* reason, void* self);

  struct Closer {
    void operator()(rd_kafka_t* handle) const { rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE); }
  };

  Monitor monitor_;
  std::string subject_;
  bool creates_topics_ = false;
  std::mutex mutex_;  // for the next two
  std::string refusal_;
  std::string connection_failure_;
  std::atomic<bool> is_troubled_ = false;
  std::unique_ptr<rd_kafka_t, Closer> handle_;
};

}  // namespace weir::kafka
