// Measures how fast rows are dealt with, to size reads and credits in time instead of rows. That keeps little data
// ahead of a barrier, however slow the job.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

namespace weir {

class Pace {
 public:
  Pace(std::chrono::nanoseconds target, std::size_t most)
      : target_(target), most_(most), rows_(std::min(most, start)) {}

  /// About as many rows as take the target time. It starts small and at most doubles with each measurement.
  std::size_t rows() const { return rows_; }

  void measure(std::size_t rows, std::chrono::nanoseconds elapsed) {
    if (rows == 0) return;
    recent_rows_ = memory * recent_rows_ + static_cast<double>(rows);
    recent_nanos_ = memory * recent_nanos_ + static_cast<double>(elapsed.count()) + 1;
    const double fitting = recent_rows_ * static_cast<double>(target_.count()) / recent_nanos_;
    rows_ = static_cast<std::size_t>(std::clamp(fitting, 1.0, static_cast<double>(std::min(most_, 2 * rows_))));
  }

 private:
  static constexpr std::size_t start = 8;
  static constexpr double memory = 0.75;

  std::chrono::nanoseconds target_;
  std::size_t most_;
  std::size_t rows_;
  double recent_rows_ = 0;
  double recent_nanos_ = 0;
};

}  // namespace weir
