// Keeps a task's inputs near each other in event time while history is replayed. Otherwise the input that reads faster
// runs ahead, and all its rows pile up in state until the watermark gets there. Live input is never held up.
#pragma once

#include "weir/core/time.hpp"

namespace weir {

class Lockstep {
 public:
  /// `is_holding` says whether an input has been waiting because of limit().
  void update(Timestamp watermark, Instant now, bool is_holding);
  /// An input whose own watermark is beyond this should wait.
  Timestamp limit() const;
  /// When update() will lift the limit, unless the watermark moves on meanwhile.
  Instant next_check() const { return period_began_ + period; }

 private:
  static constexpr Duration period{20};

  Timestamp watermark_ = start_of_time;
  Instant period_began_;
  Timestamp watermark_then_ = start_of_time;
  int quick_periods_ = 0;  // in a row
  Duration stride_{0};     // of the watermark in the last of those
  Duration least_lead_{0};
};

}  // namespace weir
