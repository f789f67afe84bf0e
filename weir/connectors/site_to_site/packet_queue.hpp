// The supply of a sender: shipments whose pieces are encoded packets, each confirmed when its transaction is.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "weir/connectors/site_to_site/queues.hpp"
#include "weir/operators/shipment.hpp"

namespace weir::site_to_site {

/// Make it with std::make_shared: a loan keeps it alive.
class PacketQueue final : public Supply, public std::enable_shared_from_this<PacketQueue> {
 public:
  void add(std::shared_ptr<Shipment> shipment);

  std::uint64_t backlog() const override;
  std::unique_ptr<Loan> borrow(const BatchLimits& limits, Duration patience, const std::stop_token& stop) override;

 private:
  /// Some pieces of one shipment.
  struct Run {
    std::shared_ptr<Shipment> shipment;
    std::size_t first;
    std::size_t end;
  };
  using Runs = std::map<std::uint64_t, Run>;  // by the place of the first piece among all that were ever added
  class QueueLoan;

  mutable std::mutex mutex_;
  std::condition_variable_any has_more_;
  Runs waiting_;
  std::uint64_t added_ = 0;
  std::uint64_t settled_ = 0;
};

}  // namespace weir::site_to_site
