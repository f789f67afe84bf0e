// For systems that cannot hide what is written to them. The sink makes finished messages, which stay in checkpoints
// until they are delivered; none leaves before its checkpoint is complete. A delivery may be repeated after a crash, so
// each message, or its shipment, has an id by which the other side can tell.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "weir/core/failure_relay.hpp"
#include "weir/operators/operator.hpp"
#include "weir/operators/shipment.hpp"

namespace weir {

struct CourierContext : SinkContext {
  const Settings& settings;
  std::string node_host;  // as in ReaderContext
  FailureRelay fail;      // for what no retry can cure
  std::function<void()> wake;
};

/// One subtask's side of the other system. No member may wait for that, and the destructor breaks off deliveries.
class Courier {
 public:
  virtual ~Courier() = default;
  /// Adds to the pieces of the next shipment. The last of them may be continued.
  virtual void pack(Batch& batch, std::vector<std::string>& pieces) = 0;
  /// That shipment ends here.
  virtual void seal(std::vector<std::string>& /*pieces*/) {}
  /// Sends it in the background, and confirms what has arrived. Shipments come in the order of their checkpoints.
  virtual void deliver(std::shared_ptr<Shipment> shipment) = 0;
  /// False holds back checkpoints, until the courier calls its context's wake().
  virtual bool is_ready() const { return true; }
  /// As SplitReader's.
  virtual void set_transmitting(bool /*is_on*/) {}
};

struct OutboxTraits {
  /// After a restore, perhaps at another parallelism, nothing new leaves before all that is old has arrived.
  bool keeps_order = false;
  /// The other system fetches when it likes. So a stop or a savepoint takes the queue along, and does not wait for it.
  bool is_fetched = false;
  /// It obeys set_transmitting(), and the same goes for it while that is off.
  bool can_pause = false;
};

class OutboxSink : public Sink {
 public:
  virtual OutboxTraits outbox_traits() const = 0;
  /// The context outlives the courier.
  virtual std::unique_ptr<Courier> open_courier(const CourierContext& context) const = 0;

 private:
  std::unique_ptr<SinkWriter> open(const SinkContext& /*context*/) const final {
    throw_usage("the sink '" + traits().name + "' has an outbox, so it cannot be wrapped in another sink");
  }
};

std::unique_ptr<Operator> make_outbox(OperatorContext& context, const OutboxSink& sink);

}  // namespace weir
