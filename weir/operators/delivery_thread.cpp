#include "weir/operators/delivery_thread.hpp"

#include "weir/core/backoff.hpp"

namespace weir {

DeliveryThread::DeliveryThread(const CourierContext& context, std::string subject,
                               std::function<void(const std::stop_token&)> prepare, Deliver deliver, Upkeep upkeep)
    : thread_([this, &context, subject = std::move(subject), prepare = std::move(prepare), deliver = std::move(deliver),
               upkeep = std::move(upkeep)](const std::stop_token& stop) {
        try {
          if (!keep_trying(subject, context.monitor, stop, [&] { prepare(stop); })) return;
          while (true) {
            const std::shared_ptr<Shipment> shipment = next(upkeep, stop);
            const auto work = [&] { shipment ? deliver(*shipment, stop) : upkeep.work(); };
            if (!keep_trying(subject, context.monitor, stop, work)) return;
            if (shipment) shipment->confirm_all();
          }
        } catch (...) {
          context.fail(current_error());
        }
      }) {}

void DeliveryThread::add(std::shared_ptr<Shipment> shipment) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(shipment));
  has_more_.notify_one();
}

std::shared_ptr<Shipment> DeliveryThread::next(const Upkeep& upkeep, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto has_more = [this] { return !waiting_.empty(); };
  upkeep.work ? has_more_.wait_for(lock, stop, upkeep.interval, has_more) : has_more_.wait(lock, stop, has_more);
  if (waiting_.empty()) return nullptr;
  std::shared_ptr<Shipment> shipment = std::move(waiting_.front());
  waiting_.pop_front();
  return shipment;
}

}  // namespace weir
