// One connection of the sink: it checks the table, and writes each shipment in one transaction.
#pragma once

#include <optional>
#include <string>

#include "weir/connectors/postgres/catalog.hpp"
#include "weir/connectors/postgres/delivery_log.hpp"
#include "weir/connectors/postgres/piece.hpp"

namespace weir::postgres {

/// After an error it is of no more use.
class TableWriter {
 public:
  TableWriter(const TableAddress& address, std::span<const JobColumn> columns, const RowLayout& layout,
              const SinkContext& context, const std::stop_token& stop);

  /// Does nothing if the shipment has been delivered before. A broken foreign key is a transient error if
  /// `awaits_others`, since another sink or subtask may be about to mend it.
  void deliver(const Shipment& shipment, bool awaits_others);

 private:
  /// Makes the statements and the temporary tables, and has the server check them.
  void plan_for(const RowLayout& layout);
  std::vector<std::string> quoted_names(const std::vector<std::string>& columns) const;
  void write(std::span<const Piece> pieces);

  Environment& environment_;
  Connection connection_;
  FoundTable table_;
  std::optional<DeliveryLog> log_;

  RowLayout layout_;
  std::string target_;  // the table and its columns
  std::string insert_;  // from weir_rows; empty if COPY goes straight to the table
  std::string delete_;  // by weir_keys
};

}  // namespace weir::postgres
