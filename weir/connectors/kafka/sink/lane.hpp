// A lane carries the shipments of one subtask of one attempt, each in one transaction. Its name is both a transactional
// id and a consumer group, whose offset is the marker: the checkpoint of the last shipment that has arrived.
//
// Whoever delivers first fences the id and then reads the marker, so two who try at once cannot both succeed. Since no
// attempt writes new output to an older lane, no restore can make that look delivered.
#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>

#include "weir/connectors/kafka/sink/transactions.hpp"
#include "weir/operators/shipment.hpp"

namespace weir::kafka {

std::string lane_name(const std::string& prefix, const std::string& writer, const std::string& attempt,
                      std::uint32_t subtask);

/// Its members block. After a transient error they can be called again.
class Lane {
 public:
  /// `is_new` says that it is this attempt's own, so that nothing has been sent on it.
  Lane(const Destination& destination, const SinkContext& context, std::string name, bool is_new, std::stop_token stop)
      : destination_(destination),
        context_(context),
        name_(std::move(name)),
        stop_(std::move(stop)),
        is_in_doubt_(!is_new) {}

  /// Writes the marker as it stands. While that is done often enough, only expiry explains a missing one.
  void refresh();
  void deliver(const Shipment& shipment);
  /// Fences the lanes of the last other run that wrote to the topic, and notes this attempt for the next. Nothing else
  /// would end the transactions of a run that was killed and not resumed, until they time out.
  void succeed_other_run();

 private:
  void run(FunctionRef<void(Transactions&)> work);
  void open();
  void on_marker_expired();
  void commit_marker(Transactions& transactions, const std::string& group, std::int64_t offset) const;
  Marker marker_at(std::int64_t offset) const;

  const Destination& destination_;
  const SinkContext& context_;
  std::string name_;
  std::stop_token stop_;
  bool is_in_doubt_;  // more may have arrived than `delivered_` says
  std::int64_t delivered_ = 0;
  const Shipment* pending_ = nullptr;  // on its way; there is one whenever there is doubt
  std::unique_ptr<Transactions> transactions_;
};

}  // namespace weir::kafka
