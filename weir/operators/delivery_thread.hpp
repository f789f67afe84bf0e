// For a courier that delivers whole shipments with calls that block: one after another, each until it has arrived.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "weir/operators/outbox.hpp"

namespace weir {

class DeliveryThread {
 public:
  /// It returns once the other system has the whole shipment. After a transient error it is called again, so it must
  /// find out whether the last try has landed after all. Any other error fails the job.
  using Deliver = std::function<void(const Shipment&, const std::stop_token&)>;

  /// Work that is done, and retried in the same way, whenever no shipment has come for a while.
  struct Upkeep {
    Duration interval;
    std::function<void()> work;
  };

  /// `subject` names the other system, as for keep_trying(). `prepare` runs first, and is retried in the same way.
  DeliveryThread(const CourierContext& context, std::string subject,
                 std::function<void(const std::stop_token&)> prepare, Deliver deliver, Upkeep upkeep = {});

  void add(std::shared_ptr<Shipment> shipment);

 private:
  /// Null once `stop` is requested, or upkeep is due.
  std::shared_ptr<Shipment> next(const Upkeep& upkeep, const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any has_more_;
  std::deque<std::shared_ptr<Shipment>> waiting_;
  std::jthread thread_;
};

}  // namespace weir
