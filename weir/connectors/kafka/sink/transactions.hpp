// The transactions of one transactional id. Members block, and throw a transient error once a stop is requested.
#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "weir/connectors/kafka/sink/admin.hpp"
#include "weir/connectors/kafka/sink/producer.hpp"

namespace weir::kafka {

/// After an error it is of no more use.
class Transactions {
 public:
  /// Fences whoever had the id before. What they left open is then aborted, or committed if they had got that far.
  Transactions(const Destination& destination, const std::string& id, const std::stop_token& stop);
  Transactions(const Transactions&) = delete;
  Transactions& operator=(const Transactions&) = delete;
  /// Tries briefly to abort what is open, which would hold up the topic's readers.
  ~Transactions();

  Producer& producer() { return producer_; }

  void begin();
  /// The producer must have been flushed.
  void write_marker(const std::string& group, const Marker& marker);
  /// If this throws, the transaction may yet be committed.
  void commit();

 private:
  using Call = std::function<rd_kafka_error_t*(rd_kafka_t*)>;

  void await(const std::string& action, Call call, Duration patience = Duration::max());

  std::string id_;
  std::stop_token stop_;
  Producer producer_;
  bool can_abort_ = false;
};

}  // namespace weir::kafka
