// Finished messages on their way from an outbox to another system.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "weir/core/record.hpp"

namespace weir {

/// Names what one subtask wrote between two checkpoints. It stays the same through restores and rescales.
struct ShipmentId {
  std::string writer;  // as in SinkContext
  std::string attempt;
  std::uint32_t subtask = 0;
  std::uint64_t checkpoint = 0;  // rises from one of a writer's and subtask's shipments to the next
};
WEIR_RECORD(ShipmentId, writer, attempt, subtask, checkpoint)

/// Any thread may use it.
class Shipment {
 public:
  /// `on_confirmed` is called after each confirmation.
  Shipment(ShipmentId id, std::vector<std::string> pieces, bool is_restored, std::function<void()> on_confirmed)
      : id_(std::move(id)),
        pieces_(std::move(pieces)),
        is_restored_(is_restored),
        on_confirmed_(std::move(on_confirmed)),
        unconfirmed_(pieces_.size()) {}

  const ShipmentId& id() const { return id_; }
  /// In the order that they were made. After a restore, those that were confirmed are left out.
  const std::vector<std::string>& pieces() const { return pieces_; }
  /// An earlier attempt may have delivered it.
  bool is_restored() const { return is_restored_; }

  /// The other system has the pieces from `first` up to `end` for good. Each is confirmed once.
  void confirm(std::size_t first, std::size_t end) {
    {
      const std::lock_guard lock(mutex_);
      for (std::size_t piece = first; piece < end; ++piece) confirmed_.push_back(piece);
      unconfirmed_ -= end - first;
    }
    on_confirmed_();
  }
  void confirm_all() { confirm(0, pieces_.size()); }

  bool is_delivered() const {
    const std::lock_guard lock(mutex_);
    return unconfirmed_ == 0;
  }
  /// The pieces that were confirmed since the last call.
  std::vector<std::size_t> take_confirmed() {
    const std::lock_guard lock(mutex_);
    return std::exchange(confirmed_, {});
  }

 private:
  ShipmentId id_;
  std::vector<std::string> pieces_;
  bool is_restored_;
  std::function<void()> on_confirmed_;
  mutable std::mutex mutex_;
  std::size_t unconfirmed_;
  std::vector<std::size_t> confirmed_;
};

}  // namespace weir
