// The table `weir_deliveries`, beside the one that a sink writes. It has the last checkpoint that each subtask has
// delivered, and changes in the same transaction as the rows. So a shipment lands once, whoever sends it, and however
// late.
#pragma once

#include <string>

#include "weir/connectors/postgres/connection.hpp"
#include "weir/operators/shipment.hpp"

namespace weir::postgres {

class DeliveryLog {
 public:
  /// Makes the table if need be, and removes the entries that have expired. `schema` is quoted.
  DeliveryLog(Connection& connection, const std::string& schema);

  /// Within a transaction. Returns false if the shipment has been delivered; if another session is doing so, it waits
  /// for the outcome. Throws if the shipment is so old that its entry may have expired.
  bool record(const ShipmentId& id, Timestamp begun);

 private:
  void create_and_prune();

  Connection& connection_;
  std::string table_;
};

/// Names the session after the attempt, and ends those of the writer's earlier ones: a frozen process keeps its locks.
void take_over_sessions(Connection& connection, const std::string& writer, const std::string& attempt);

}  // namespace weir::postgres
